"""Sharing gem5's operation classes among a program's uops.

gem5 gives ports and a latency to a class, and RISC-V's scalar instructions fall into few classes.
Each takes the timing that leaves the least error over the operations that the program runs.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from radixlab.sim.gem5.replay.dataflow import Operation, Role


class Carrier(NamedTuple):
    """An instruction of gem5's class `name`. With no `sources`, it passes no value on either."""

    name: str
    mnemonic: str
    sources: int


class Timing(NamedTuple):
    ports: tuple[str, ...]
    latency: int


class Need(NamedTuple):
    """All that decides which class suits an operation."""

    role: Role
    timing: Timing
    sources: int

    @classmethod
    def of(cls, operation: Operation) -> "Need":
        timing = Timing(operation.ports, operation.latency)
        return cls(operation.role, timing, len(operation.sources))


class Misfit(NamedTuple):
    """The cycles by which one operation could move a total, for each way in which it differs."""

    ports: float
    latency: int
    sources: int


# Every value is a NaN, which each of these turns into another.
CARRIERS = (
    Carrier("FloatMultAcc", "fmadd.d", 3),
    Carrier("FloatAdd", "fadd.d", 2),
    Carrier("FloatMult", "fmul.d", 2),
    Carrier("FloatMisc", "fsgnj.d", 2),
    Carrier("FloatCmp", "fmin.d", 2),
    Carrier("FloatDiv", "fdiv.d", 2),
    Carrier("FloatSqrt", "fsqrt.d", 1),
    Carrier("IntMult", "mul", 0),
    Carrier("IntDiv", "divu", 0),
)
LOAD, STORE = Carrier("FloatMemRead", "flh", 0), Carrier("FloatMemWrite", "fsh", 1)
# It takes no port, and a cycle. It also makes up what a class lacks of an operation's latency.
DELAY = Carrier("FloatCvt", "fcvt.d.s", 1)
NO_PORT = Timing((), 1)
# Only to prefer a class that needs no delays, which take room in the scheduler.
_DELAY_COST = 1 / 16


@dataclass(frozen=True)
class Classes:
    timings: dict[Carrier, Timing]
    carriers: dict[Need, Carrier]

    def delays(self, need: Need) -> int:
        given = self.timings[self.carriers[need]].latency
        return max(0, need.timing.latency - given) if need.role == Role.COMPUTE else 0

    def misfit(self, need: Need) -> Misfit:
        return _misfit(need, self.carriers[need], self.timings[self.carriers[need]])


def share(counts: Mapping[Need, float]) -> Classes:
    """`counts` says how often each need is met with in a call."""
    computed = {n: count for n, count in counts.items() if n.role in (Role.COMPUTE, Role.HOLD)}
    timings = _best_timings(computed)
    carriers = {n: min(timings, key=lambda each: _cost(n, each, timings[each])) for n in computed}
    timings = {each: timings[each] for each in timings if each in (*carriers.values(), DELAY)}
    for role, carrier in ((Role.LOAD, LOAD), (Role.STORE, STORE)):
        accesses = {need: count for need, count in counts.items() if need.role == role}
        carriers |= dict.fromkeys(accesses, carrier)
        timings[carrier] = _commonest(accesses.items())
    return Classes(timings, carriers)


def _commonest(counts: Iterable[tuple[Need, float]]) -> Timing:
    totals: Counter[Timing] = Counter()
    for need, count in counts:
        totals.update({need.timing: count})
    return max(totals, key=totals.__getitem__, default=NO_PORT)


def _misfit(need: Need, carrier: Carrier, timing: Timing) -> Misfit:
    """On other ports, an operation adds or takes away at most its share of one port's cycle."""
    wanted, given = {*need.timing.ports}, {*timing.ports}
    fewest = min((len(each) for each in (wanted, given) if each), default=1)
    ports = len(wanted ^ given) / max(1, len(wanted | given)) / fewest
    latency = max(0, timing.latency - need.timing.latency) * (need.role == Role.COMPUTE)
    return Misfit(ports, latency, max(0, need.sources - carrier.sources))


def _cost(need: Need, carrier: Carrier, timing: Timing) -> float:
    if need.role == Role.COMPUTE and not carrier.sources:
        return math.inf
    delays = max(0, need.timing.latency - timing.latency)
    misfit = _misfit(need, carrier, timing)
    return misfit.ports + misfit.latency + misfit.sources + _DELAY_COST * delays


def _best_timings(counts: Mapping[Need, float]) -> dict[Carrier, Timing]:
    """From a greedy start, classes are retimed or swapped for as long as that helps."""
    candidates = sorted({need.timing for need in counts} | {NO_PORT})
    costs = {
        (carrier, timing): [count * _cost(need, carrier, timing) for need, count in counts.items()]
        for carrier in (*CARRIERS, DELAY)
        for timing in candidates
    }

    def total(timings: dict[Carrier, Timing]) -> float:
        by_need = zip(*(costs[each] for each in timings.items()), strict=True)
        return math.fsum(map(min, by_need))

    best = {DELAY: NO_PORT}
    for carrier in CARRIERS:
        best = min((best | {carrier: each} for each in candidates), key=total)
    while True:
        changes = [{carrier: each} for carrier in CARRIERS for each in candidates]
        changes += [
            {one: best[other], other: each}
            for one in CARRIERS
            for other in CARRIERS
            for each in candidates
            if one.sources != other.sources
        ]
        better = min((best | change for change in changes), key=total)
        if total(better) >= total(best):
            return best
        best = better
