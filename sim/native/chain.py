"""The latency of `imul` on a CPU, by which its chains tell the time.

It is 3 on most cores, and up to 6 on small or old ones. A sum of two registers takes one cycle on
all of them, so a chain of sums is the measure. Sums would make a poor clock themselves: any
sibling thread delays them.
"""

import numpy as np

from radixlab.models.program import Program, Source
from radixlab.sim.native.samples import Samples

SUMS = 1000
# No core is quicker. A sibling that delays the sums makes `imul` seem so.
SHORTEST_LATENCY = 3
TOLERANCE = 0.01
FEWEST_AGREEING = 8

_TEXT = f""".globl bench
bench:
.rept {SUMS // 2}
add %rdx, %rax
add %rax, %rdx
.endr
ret
"""
PROGRAM = Program("the clock's check", (Source("sums.s", _TEXT),))


def imul_latency(samples: Samples) -> int | None:
    """The whole number on which most samples of `PROGRAM` agree, if enough of them do."""
    ticks = samples.ticks[samples.undisturbed()]
    per_imul = (ticks["chain_before"] + ticks["chain_after"]) / (2 * samples.imuls)
    ratios = per_imul / (ticks["bench"] / (samples.calls * SUMS))
    nearest = np.round(ratios).clip(min=SHORTEST_LATENCY)
    shown, counts = np.unique(nearest[abs(ratios / nearest - 1) <= TOLERANCE], return_counts=True)
    return int(shown[counts.argmax()]) if counts.max(initial=0) >= FEWEST_AGREEING else None
