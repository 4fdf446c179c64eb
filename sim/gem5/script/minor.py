"""The in-order CPU."""

from typing import Any

from m5 import objects

from radixlab.sim.gem5.script.system import unserved_classes


def make_cpu(machine: dict[str, Any]) -> Any:
    classes = objects.minorMakeOpClassSet

    def timing(operation: dict[str, Any]) -> Any:
        figures = {key: value for key, value in operation.items() if key != "opClass"}
        return objects.MinorFUTiming(opClasses=classes([operation["opClass"]]), **figures)

    units = [
        objects.MinorFU(
            opClasses=classes([each["opClass"] for each in unit["operations"]]),
            timings=[timing(each) for each in unit["operations"]],
            opLat=unit["opLat"],
            issueLat=unit["issueLat"],
        )
        for unit in machine["units"]
        for _ in range(unit.get("count", 1))
    ]
    spare = objects.MinorFU(opClasses=classes(unserved_classes(machine)))
    pool = objects.MinorFUPool(funcUnits=[*units, spare])
    kind = getattr(objects, f"{machine['prefix']}MinorCPU")
    return kind(executeFuncUnits=pool, **machine["cpu"])
