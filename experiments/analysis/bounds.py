"""Lower bounds on cycles, from instruction counts and a core file."""

from collections import Counter
from collections.abc import Mapping

from radixlab.models.core import Core


def port_bound(counts: Mapping[str, int], core: Core, width: int) -> float:
    """The fewest cycles in which the ports can start these instructions on `width`-bit registers.

    Any set of ports must serve all the uops that can go nowhere else; the busiest set decides.
    """
    load: Counter[frozenset[str]] = Counter()
    for mnemonic, count in counts.items():
        timing = core.timing(mnemonic, width)
        for ports in timing.uops:
            load[frozenset(ports)] += count * timing.occupancy
    unions: set[frozenset[str]] = set()
    for choice in load:
        unions |= {choice, *(choice | other for other in unions)}
    pressures = (sum(load[each] for each in load if each <= union) / len(union) for union in unions)
    return max(pressures, default=0.0)
