"""gem5's stats.txt as data."""

import math
import re
from collections.abc import Mapping
from typing import Any

Block = Mapping[str, float]

_LINE = re.compile(r"^(system\.\S+) +(\S+)", re.MULTILINE)
_CLASSES = "system.cpu.commitStats0.committedInstType::"
_PER_CALL = {
    "instructions": "system.cpu.commitStats0.numInsts",
    "micro_ops": "system.cpu.commitStats0.numOps",
    # Of committed branches. `condIncorrect` counts wrong paths too in some versions.
    "mispredictions": "system.cpu.branchPred.mispredicted_0::total",
    "l1d_misses": "system.cpu.dcache.demandMisses::total",
    "l1i_misses": "system.cpu.icache.demandMisses::total",
}


def blocks(text: str) -> list[Block]:
    """Each dump's statistics of the simulated system, less those that are zero or undefined."""
    found: list[Block] = []
    for dump in text.split("Begin Simulation Statistics")[1:]:
        values = {name: float(value) for name, value in _LINE.findall(dump) if value != "|"}
        found.append({name: v for name, v in values.items() if v and math.isfinite(v)})
    return found


def classes(block: Block) -> set[str]:
    """The operation classes that were committed."""
    return {name.removeprefix(_CLASSES) for name in block if name.startswith(_CLASSES)} - {"total"}


def per_call(shorter: Block, longer: Block, calls: int) -> dict[str, Any]:
    """What each of the `calls` that `longer` has more adds."""

    def added(name: str) -> float:
        return round((longer.get(name, 0) - shorter.get(name, 0)) / calls, 3)

    by_class = {name: added(_CLASSES + name) for name in sorted(classes(longer))}
    return {key: added(name) for key, name in _PER_CALL.items()} | {
        "classes": {name: count for name, count in by_class.items() if count}
    }
