"""Where a replay's loads and stores go, and which of them one pointer can serve.

Each byte of the program's memory becomes a cell of eight, and the caches grow alike, so lines and
sets stay as they were. Lines that long also let gem5 fetch at its full width. A store of any width
writes two bytes of its first cell. A load that a recent store overlaps goes to that store's cell:
it reads the two bytes if the store covers it, and else four, which gem5 cannot forward either.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radixlab.models.errors import UsageError
from radixlab.sim.gem5.replay.flow import Node
from radixlab.sim.interface.trace import Branch, Trace

CELL = 8
START = 0x4000_0000
MAX_BYTES = 32 << 20
_PAGE = 4096
_REACH = 4096  # of an instruction's offset


@dataclass(frozen=True)
class Memory:
    """For each access of the trace: its cell, and whether it is either end of a forward.

    `sources` has the store that a load follows, or else the access itself. A load `straddles` if
    that store does not cover it.
    """

    cells: NDArray[np.int64]
    sources: NDArray[np.intp]
    forwarded: NDArray[np.bool_]
    straddles: NDArray[np.bool_]
    size: int


class Access(NamedTuple):
    pointer: int
    offset: int
    straddles: bool
    forwarded: int  # times in a turn
    stores: frozenset[int]  # the accesses of the same block that it ever follows
    misjudged: int  # times that it was forwarded, or not, unlike most


@dataclass(frozen=True)
class Accesses:
    """A node's. A pointer is a constant, or has a value for each time that the node runs."""

    accesses: list[Access]
    pointers: list[int | list[int]]


def lay_out(trace: Trace, store_buffer: int) -> Memory:
    widths = np.array(
        [(each.load_bytes, each.store_bytes) for each in trace.instructions], np.int16
    )
    ran = widths[trace.sequence].ravel()
    is_store = (np.flatnonzero(ran) & 1).astype(np.bool_)
    start, size = _compacted(trace.addresses)
    if size > MAX_BYTES:
        raise UsageError(
            f"A replay has room for {MAX_BYTES >> 20} MiB of data, and this program touches "
            f"{size >> 20}. Use --engine native."
        )
    end = start + ran[ran != 0]
    stores, loads = np.flatnonzero(is_store), np.flatnonzero(~is_store)
    source = np.arange(len(start))
    latest = np.searchsorted(stores, loads) - 1
    load_start, load_end = start[loads], end[loads]
    # The youngest store comes last. An index below zero is a store of the turn before.
    for back in reversed(range(min(store_buffer, len(stores)))):
        store = stores[latest - back]
        overlaps = (start[store] < load_end) & (load_start < end[store])
        source[loads[overlaps]] = store[overlaps]
    straddles = (start < start[source]) | (end[source] < end)
    # Only a branch that is predicted waits for a return address.
    returns = np.array([each.branch == Branch.RETURN for each in trace.instructions])
    of_return = returns[trace.sequence[np.flatnonzero(ran) >> 1]]
    forwarded = (source != np.arange(len(start))) & ~of_return
    forwarded[source[forwarded]] = True
    return Memory(START + CELL * start[source], source, forwarded, straddles, CELL * size)


def _compacted(addresses: NDArray[np.uint64]) -> tuple[NDArray[np.int64], int]:
    """Without the pages that are not touched, and how many bytes are left."""
    pages, places = np.unique(addresses // _PAGE, return_inverse=True)
    return places * _PAGE + (addresses % _PAGE).astype(np.int64), _PAGE * (len(pages) + 1)


def of_node(node: Node, memory: Memory) -> Accesses:
    """Accesses that always stay the same distance apart, and near enough, share a pointer."""
    places = np.add.outer(np.arange(node.block.accesses), node.first_accesses)
    cells = memory.cells[places]
    motions = cells - cells[:, :1]
    straddled = memory.straddles[places].sum(axis=1).tolist()
    forwarded = memory.forwarded[places].sum(axis=1).tolist()
    sources = memory.sources[places] - places[:1]
    known: dict[tuple[bytes, int], int] = {}
    found = Accesses([], [])
    for k, first in enumerate(cells[:, 0].tolist()):
        base = (first + _REACH // 2) // _REACH * _REACH
        pointer = known.setdefault((motions[k].tobytes(), base), len(known))
        if pointer == len(found.pointers):
            found.pointers.append((base + motions[k]).tolist() if motions[k].any() else base)
        mostly = 2 * straddled[k] > forwarded[k]
        misjudged = forwarded[k] - straddled[k] if mostly else straddled[k]
        stores = frozenset(each for each in sources[k].tolist() if 0 <= each < k)
        found.accesses.append(
            Access(pointer, first - base, mostly, forwarded[k], stores, misjudged)
        )
    return found
