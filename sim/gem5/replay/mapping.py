"""A core file as the O3 CPU that runs its replays. The constants are gem5's own delays."""

from fractions import Fraction
from typing import Any

from radixlab.models.core import OutOfOrderCore
from radixlab.sim.gem5.replay.addresses import CELL
from radixlab.sim.gem5.replay.body import WAIT_CYCLES
from radixlab.sim.gem5.replay.classes import DELAY, LOAD, STORE, Classes, Timing
from radixlab.sim.interface.isa import isa_named

Parameters = dict[str, Any]

ISA = "rv64"
WIDEST = 12  # MaxWidth in gem5 24.0's cpu/o3/limits.hh.
# What a load takes beyond its functional unit, with a cache that answers in one cycle.
_CACHE_CYCLES = 1
# What a misprediction costs beyond the delay from fetch to decode.
_REFILL_CYCLES = 8
# How long an instruction that waits for nothing counts against the scheduler's size.
_PASSING_CYCLES = 3
_SHORTEST_HISTORY = 8
# Padding, pointers and branches, and the tape's loads.
_BOOKKEEPING = ("IntAlu", "MemRead")


def width(core: OutOfOrderCore) -> int:
    """gem5's, in instructions. A slot may hold two uops, so it is twice the core's if it can be."""
    return min(WIDEST, 2 * core.rename.width)


def per_slot(core: OutOfOrderCore) -> Fraction:
    return Fraction(width(core), core.rename.width)


def access_latencies(classes: Classes) -> tuple[int, int]:
    """Of the units for loads and for stores.

    A load's is short by what waiting for its address takes, and a store's makes up the time to
    forward. A store that took much longer than a load would be overtaken by it.
    """
    load, forward = classes.timings[LOAD].latency, classes.timings[STORE].latency
    loading = max(1, load - WAIT_CYCLES - _CACHE_CYCLES, (forward - _CACHE_CYCLES) // 2)
    return loading, max(1, forward - _CACHE_CYCLES - loading)


def address_delay(classes: Classes) -> int:
    """From an address to its data, in gem5."""
    return WAIT_CYCLES + access_latencies(classes)[0] + _CACHE_CYCLES


def describe(core: OutOfOrderCore, classes: Classes, instructions: int) -> Parameters:
    """`instructions` is the size of the replay, all of which fits in the instruction cache."""
    code_kilobytes = max(64, 1 << (4 * instructions >> 10).bit_length())
    history = max(core.branches.history, core.branches.long_history, _SHORTEST_HISTORY)
    return {
        "prefix": isa_named(ISA).gem5.prefix,
        "isa": {},
        "model": "O3",
        "cpu": _cpu(core, classes, instructions),
        "units": _units(core, classes),
        "return_stack": core.branches.return_stack,
        "predictor": {"history": history},
        "btb_entries": code_kilobytes << 8,
        "line_bytes": CELL * core.l1d.line_bytes,
        "l1d": {
            "size": f"{CELL * core.l1d.kilobytes}KiB",
            "assoc": core.l1d.ways,
            "response_latency": max(1, core.l1d.miss_penalty),
        },
        "l1i": {"size": f"{2 * code_kilobytes}KiB", "assoc": 4, "response_latency": 1},
    }


def _cpu(core: OutOfOrderCore, classes: Classes, instructions: int) -> Parameters:
    scale, wide = per_slot(core), width(core)
    window = int(scale * core.retire.reorder_buffer)
    front_delay = max(1, core.branches.mispredict_penalty - _REFILL_CYCLES - WAIT_CYCLES)
    waiting = sum(each.size + each.waiting_room for each in core.schedulers.values())
    waiting += _PASSING_CYCLES * (wide - core.rename.width)
    # A load leaves a real scheduler when it starts, and gem5's only when it has its data.
    waiting += len(classes.timings[LOAD].ports) * (access_latencies(classes)[0] + _CACHE_CYCLES)
    store_sets = max(1 << 12, 1 << instructions.bit_length())
    return {
        "fetchWidth": WIDEST,
        "fetchBufferSize": CELL * core.l1d.line_bytes,
        "fetchQueueSize": int(scale * core.front_end.queue),
        "fetchToDecodeDelay": front_delay,
        # How far back a stage can read the one before it. Past that, it silently gets nothing.
        "backComSize": max(5, front_delay),
        # Results that find no room to be written back wait in a buffer of so many cycles.
        "forwardComSize": 32,
        "decodeWidth": wide,
        "renameWidth": wide,
        "renameToIEWDelay": 1,
        "dispatchWidth": wide,
        "issueWidth": WIDEST,
        "wbWidth": WIDEST,
        "commitWidth": min(WIDEST, int(scale * core.retire.width)),
        "squashWidth": window,
        "numROBEntries": window,
        "numIQEntries": waiting,
        "LQEntries": core.memory.load_buffer,
        "SQEntries": core.memory.store_buffer,
        # Values of every kind share one register file, which therefore must not run out.
        "numPhysIntRegs": window + 64,
        "numPhysFloatRegs": window + 64,
        # By default, accesses within 16 bytes of each other conflict.
        "LSQDepCheckShift": 0,
        # Each load and store has an entry of its own, and is never forgotten.
        "SSITSize": store_sets,
        "LFSTSize": 4 * store_sets,
        "store_set_clear_period": 1 << 31,
        "needsTSO": False,
    }


def _units(core: OutOfOrderCore, classes: Classes) -> list[Parameters]:
    """A pipelined unit for each port, and as many as can issue for what takes none."""
    timings = {carrier.name: timing for carrier, timing in classes.timings.items()}
    for carrier, latency in zip((LOAD, STORE), access_latencies(classes), strict=True):
        timings[carrier.name] = Timing(timings[carrier.name].ports, latency)
    timings |= dict.fromkeys(_BOOKKEEPING, timings[DELAY.name])

    def unit(port: str | None, count: int) -> Parameters:
        operations = [
            {"opClass": name, "opLat": timing.latency, "pipelined": True}
            for name, timing in timings.items()
            if port in (timing.ports or [None])
        ]
        return {"port": port or "no port", "count": count, "operations": operations}

    units = [*(unit(port, 1) for port in core.ports), unit(None, WIDEST)]
    return [each for each in units if each["operations"]]
