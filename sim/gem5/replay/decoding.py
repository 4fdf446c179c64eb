"""Where the decoders end a cycle, in code that the uop cache does not hold.

gem5 knows nothing of instruction lengths or of decoders. But it ends a cycle of fetching at each
taken jump, so the replay has one at each of these places.
"""

from collections import Counter, OrderedDict, defaultdict

from radixlab.models.core import OutOfOrderCore
from radixlab.sim.gem5.replay.flow import Block, Node
from radixlab.sim.uops.caching import window_lines
from radixlab.sim.uops.fusion import SplitTrace

# For each window that a block runs through: its number, its lines, and its first place there.
_Windows = list[tuple[int, int, int]]


def pauses(path: list[Node], trace: SplitTrace, core: OutOfOrderCore) -> dict[Node, Counter[int]]:
    """For each node, how many cycles end before the instruction at each place."""
    misses = _first_misses(path, trace, core)
    return {node: _cycles(node.block, first, trace, core) for node, first in misses.items()}


def _first_misses(path: list[Node], trace: SplitTrace, core: OutOfOrderCore) -> dict[Node, int]:
    """The place at which the decoders most often take over. They go on to the next branch."""
    if (cache := core.uop_cache) is None:
        return dict.fromkeys(path, 0)
    lines = window_lines(core, trace.instructions, trace.splits)
    windows: dict[Block, _Windows] = {}
    for block in {node.block for node in path}:
        seen: dict[int, tuple[int, int, int]] = {}
        for place, number in enumerate(block.instructions):
            window = trace.instructions[number].address // cache.window_bytes
            seen.setdefault(window, (window, lines[number], place))
        windows[block] = list(seen.values())
    sets: dict[int, OrderedDict[int, int]] = defaultdict(OrderedDict)
    misses: dict[Node, Counter[int]] = defaultdict(Counter)
    for step, node in enumerate(path * 2):
        first = len(node.block.instructions)
        for window, needed, place in windows[node.block]:
            held = sets[window % cache.sets]
            if window in held:
                held.move_to_end(window)
                continue
            first = min(first, place)
            if needed:
                held[window] = needed
                while sum(held.values()) > cache.ways:
                    held.popitem(last=False)
        misses[node][first] += step >= len(path)  # The first turn fills the cache.
    return {node: counts.most_common(1)[0][0] for node, counts in misses.items()}


def _cycles(block: Block, first: int, trace: SplitTrace, core: OutOfOrderCore) -> Counter[int]:
    """Predecoding takes the bytes in aligned pieces, and may run ahead of decoding."""
    front, ends = core.front_end, Counter[int]()
    piece, predecoded, in_piece = None, -1, 0
    cycle = slots = decoded = 0
    for place, number in enumerate(block.instructions[first:], first):
        instruction, size = trace.instructions[number], trace.splits[number].decoded_slots
        last_piece = (instruction.address + instruction.length - 1) // front.fetch_bytes
        if last_piece != piece or in_piece == front.predecode_width:
            piece, predecoded, in_piece = last_piece, predecoded + 1, 0
        in_piece += 1
        full = slots + size > front.decode_width or decoded == front.decoders
        waits = bool(decoded and size) and (full or (front.one_complex_decoder and size > 1))
        if (ready := max(predecoded, cycle + waits)) > cycle:
            ends[place], cycle, slots, decoded = ready - cycle, ready, 0, 0
        slots, decoded = slots + size, decoded + bool(size)
    return ends
