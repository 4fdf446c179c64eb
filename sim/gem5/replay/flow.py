"""A trace as a walk through a graph of blocks, so that a loop's code is written once."""

from dataclasses import dataclass, field

import numpy as np

from radixlab.sim.interface.trace import X87_STACK, Branch
from radixlab.sim.uops.fusion import SplitTrace
from radixlab.sim.uops.split import STACK_POINTER, reads_stack_pointer

_CALLS = (Branch.CALL, Branch.INDIRECT_CALL)


@dataclass(frozen=True, eq=False)
class Block:
    """Instructions that run straight through, and what the renamer knows as they start.

    `top` is that of x87's stack. A stack engine updates the stack pointer before the instructions
    at the places in `syncs`.
    """

    instructions: tuple[int, ...]
    top: int
    syncs: frozenset[int]
    accesses: int
    top_after: int
    stack_moved_after: bool


@dataclass(eq=False)
class Node:
    """A block under one chain of calls, since gem5 predicts a load's store by its address.

    `first_accesses` has, for each time it ran, its first index into the trace's addresses.
    """

    block: Block
    first_accesses: list[int] = field(default_factory=list)
    successors: dict["Node", None] = field(default_factory=dict, repr=False)


def walk(trace: SplitTrace, stack_engine: bool) -> list[Node]:
    """The nodes of one turn, in the order in which they run."""
    blocks: dict[tuple[int, int, int, bool], Block] = {}
    nodes: dict[tuple[Block, int], Node] = {}
    contexts: dict[tuple[int, int], int] = {}
    path: list[Node] = []
    calls = [0]
    # A turn follows a return, which has moved the stack.
    start, access, top, stack_moved = 0, 0, 0, stack_engine
    for end in _ends(trace):
        key = int(trace.sequence[start]), end - start, top, stack_moved
        if (block := blocks.get(key)) is None:
            members = tuple(trace.sequence[start:end].tolist())
            block = blocks[key] = _block(trace, members, top, stack_moved, stack_engine)
        if (node := nodes.get((block, calls[-1]))) is None:
            node = nodes[block, calls[-1]] = Node(block)
        node.first_accesses.append(access)
        path.append(node)
        last = block.instructions[-1]
        if (branch := trace.instructions[last].branch) in _CALLS:
            calls.append(contexts.setdefault((calls[-1], last), len(contexts) + 1))
        elif branch == Branch.RETURN and len(calls) > 1:
            calls.pop()
        start, access = end, access + block.accesses
        top, stack_moved = block.top_after, block.stack_moved_after
    for node, following in zip(path, [*path[1:], path[0]], strict=True):
        node.successors[following] = None
    return path


def _ends(trace: SplitTrace) -> list[int]:
    """A block ends with a branch, or with a round of an instruction that repeats itself."""
    sequence = trace.sequence
    closes = np.array([bool(each.branch) for each in trace.instructions])
    closes[sequence[1:][sequence[1:] == sequence[:-1]]] = True
    ends: list[int] = (np.flatnonzero(closes[sequence[:-1]]) + 1).tolist()
    return [*ends, len(sequence)]


def _block(
    trace: SplitTrace, members: tuple[int, ...], top: int, moved: bool, stack_engine: bool
) -> Block:
    instructions = [trace.instructions[number] for number in members]
    syncs = set()
    for place, each in enumerate(instructions):
        if moved and reads_stack_pointer(each):
            syncs.add(place)
        moved &= place not in syncs and STACK_POINTER not in each.writes
        moved |= stack_engine and bool(each.stack_change)
    top_after = (top + sum(each.x87_pops for each in instructions)) % len(X87_STACK)
    accesses = sum(each.accesses for each in instructions)
    return Block(members, top, frozenset(syncs), accesses, top_after, moved)
