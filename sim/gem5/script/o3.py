"""The out-of-order CPU."""

from typing import Any

from m5 import objects

from radixlab.sim.gem5.script.system import unserved_classes


def make_cpu(machine: dict[str, Any]) -> Any:
    def unit(operations: list[dict[str, Any]], count: int) -> Any:
        return objects.FUDesc(count=count, opList=[objects.OpDesc(**each) for each in operations])

    parameters = dict(machine["cpu"])
    units = [unit(each["operations"], each.get("count", 1)) for each in machine["units"]]
    spare = [{"opClass": name, "opLat": 1} for name in unserved_classes(machine)]
    pool = objects.FUPool(FUList=[*units, unit(spare, parameters.get("issueWidth", 8))])
    if hasattr(objects, "IQUnit"):  # From 25.1. A pool given to the CPU itself would be ignored.
        entries = parameters.pop("numIQEntries")
        parameters["instQueues"] = [objects.IQUnit(numEntries=entries, fuPool=pool)]
    else:
        parameters["fuPool"] = pool
    if "SSITSize" in parameters:  # From 25.0 it must be text, which earlier versions take too.
        parameters["SSITSize"] = str(parameters["SSITSize"])
    return getattr(objects, f"{machine['prefix']}O3CPU")(**parameters)
