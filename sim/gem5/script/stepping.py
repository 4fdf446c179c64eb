"""Simulating from one stop to the next."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import _m5.core
import m5
import m5.debug
import m5.trace

TICKS_PER_CYCLE = 1000
TRACE_FULL = "the trace is long enough"


class StoppedError(Exception):
    """The simulation ended somewhere other than at the next stop."""


def advance(stop: str) -> None:
    cause = m5.simulate().getCause()
    if cause == TRACE_FULL:
        m5.debug.flags["O3PipeView"].disable()
        cause = m5.simulate().getCause()
    if cause != stop:
        raise StoppedError(cause)


def time_until(stop: str, cpu: Any, traced: int = 0) -> dict[str, int]:
    """The first `traced` instructions go to o3pipeview.txt, unless this is a gem5.fast."""
    if traced and _m5.core.TRACING_ON:
        m5.trace.output("o3pipeview.txt")
        m5.debug.flags["O3PipeView"].enable()
        cpu.scheduleInstStop(0, traced, TRACE_FULL)
    m5.stats.reset()
    ticks, instructions = m5.curTick(), cpu.totalInsts()
    advance(stop)
    cycles = round((m5.curTick() - ticks) / TICKS_PER_CYCLE)
    return {"cycles": cycles, "instructions": cpu.totalInsts() - instructions}


def report(run: Callable[[], list[dict[str, int]]]) -> None:
    """Prints result.json. Each of its runs has a block of stats.txt."""
    result = {"version": _m5.core.gem5Version}
    try:
        result["runs"] = run()
    except StoppedError as error:
        result["stopped"] = str(error)
    Path(m5.options.outdir, "result.json").write_text(json.dumps(result))
    print(json.dumps(result))
