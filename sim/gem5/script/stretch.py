"""How a replay is timed."""

from typing import Any

import m5

from radixlab.sim.gem5.script.stepping import advance, time_until
from radixlab.sim.gem5.script.system import instantiate


def run(cpu: Any, machine: dict[str, Any], plan: dict[str, Any]) -> list[dict[str, int]]:
    """The program never ends. It is timed between two counts of committed instructions."""
    instantiate(cpu, machine)
    cpu.scheduleInstStop(0, plan["start"], "start")
    cpu.scheduleInstStop(0, plan["end"], "end")
    advance("start")
    figures = time_until("end", cpu, plan.get("traced", 0))
    m5.stats.dump()
    return [figures]
