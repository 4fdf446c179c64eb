"""The latencies of gem5's units for loads and for stores.

A load's data comes a cycle after its unit is done. It may have waited for its address, which takes
cycles of its own, or for a store's unit. So the two latencies together give both a core's time to
load and its time to forward, except that a load would overtake a store that took longer.
"""

from typing import NamedTuple

from radixlab.sim.gem5.replay.body import WAIT_CYCLES
from radixlab.sim.gem5.replay.classes import LOAD, STORE, Classes

_CACHE_CYCLES = 1


class MemoryUnits(NamedTuple):
    load: int
    store: int

    @property
    def loading(self) -> int:
        return self.load + _CACHE_CYCLES

    @property
    def from_address(self) -> int:
        return WAIT_CYCLES + self.loading

    @property
    def from_store(self) -> int:
        return self.store + self.loading


def choices(classes: Classes) -> list[MemoryUnits]:
    """From the one that has the time to load right, to the one that has the time to forward."""
    both = classes.timings[STORE].latency - _CACHE_CYCLES
    least = max(1, classes.timings[LOAD].latency - WAIT_CYCLES - _CACHE_CYCLES)
    loads = range(least, max(least, -(-both // 2)) + 1)
    return [MemoryUnits(load, max(1, min(load, both - load))) for load in loads]
