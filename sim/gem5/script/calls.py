"""How a program that gem5 executes itself is timed. direct/start.c is the other side."""

import shutil
import struct
from pathlib import Path
from typing import Any

import m5

from radixlab.sim.gem5.script.stepping import advance, time_until
from radixlab.sim.gem5.script.system import HERE, instantiate

MARK = "m5_exit instruction encountered"
# A call of so many instructions dwarfs the filling and draining of the pipeline.
LONG_CALL = 50_000
SHORTEST_RUN = 8_000


def run(cpu: Any, machine: dict[str, Any], plan: dict[str, Any]) -> list[dict[str, int]]:
    """A call costs the difference between the two runs, over the difference in their calls.

    The program reads its buffers, and then how often to call `bench`, again and again. It stops
    the simulation before and after each run of calls.
    """
    orders = Path(m5.options.outdir, "orders").absolute()
    shutil.copyfile(HERE / "input", orders)
    instantiate(cpu, machine, input=str(orders), output="output")
    limit = plan["limit"]
    cpu.scheduleInstStop(0, limit, f"it reached the limit of {limit:,} instructions")

    def repeat(calls: int, traced: int = 0) -> dict[str, int]:
        with orders.open("ab") as file:
            file.write(struct.pack("<Q", calls))
        advance(MARK)
        return {"calls": calls, **time_until(MARK, cpu, traced)}

    def timed(calls: int, traced: int = 0) -> dict[str, int]:
        figures = repeat(calls, traced)
        m5.stats.dump()
        return figures

    first = repeat(1)["instructions"]
    if not plan["timed"]:
        repeat(0)
        return []
    if first >= LONG_CALL:
        return [timed(0), timed(1, plan.get("traced", 0))]
    calls = -(-SHORTEST_RUN // first)
    repeat(2 * calls)
    return [timed(calls), timed(3 * calls, plan.get("traced", 0))]
