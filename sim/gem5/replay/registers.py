"""Giving each value a register, and so making the versions of each node.

Which register holds a name as a node starts depends on the way there, through eliminated moves and
flags. A node gets a version for each such state, so that every dependence is exact and no copy is
added. Names have homes, to which they return, so the states of a loop soon repeat.
"""

from dataclasses import dataclass, field

from radixlab.models.errors import UsageError
from radixlab.sim.gem5.replay.dataflow import Dataflow, Operation, Role
from radixlab.sim.gem5.replay.flow import Block, Node

REGISTERS = 30
MAX_OPERATIONS = 1_000_000

State = frozenset[tuple[str, int]]


@dataclass(frozen=True)
class Placed:
    """A block's operations with registers for values. `lost` counts the dependences left out."""

    operations: list[Operation]
    after: State
    lost: int


@dataclass(eq=False)
class Version:
    node: Node
    flow: Dataflow
    placed: Placed
    successors: dict[Node, "Version"] = field(default_factory=dict, repr=False)


def versions(
    path: list[Node], flows: dict[Block, Dataflow], window: int, turns: int
) -> list[Version]:
    """The versions that so many turns of `path` run, in order."""
    live = _live_after(list(dict.fromkeys(path)), flows, window)
    homes: dict[str, int] = {}
    placings: dict[tuple[Block, frozenset[str], State], Placed] = {}
    made: dict[tuple[Node, State], Version] = {}
    size = 0

    def version(node: Node, before: State) -> Version:
        nonlocal size
        flow = flows[node.block]
        needed = _live_before(flow, live[node], window)
        state = frozenset(each for each in before if each[0] in needed)
        if (node, state) not in made:
            if (size := size + len(flow.operations)) > MAX_OPERATIONS:
                raise UsageError(
                    f"With each call written out, the replay has over {MAX_OPERATIONS:,} "
                    "operations. Time a part of the program, or use --engine pipeline."
                )
            if (key := (node.block, live[node], state)) not in placings:
                placings[key] = _place(flow, dict(state), live[node], homes, window)
            made[node, state] = Version(node, flow, placings[key])
        return made[node, state]

    run = [version(path[0], frozenset())]
    for node in (path * turns)[1:]:
        last = run[-1]
        if node not in last.successors:
            last.successors[node] = version(node, last.placed.after)
        run.append(last.successors[node])
    return run


def _kept(flow: Dataflow, live: frozenset[str], window: int) -> dict[str, int]:
    """The values that the block names, and that a later one may still have to wait for."""
    named = ((name, flow.outputs.get(name)) for name in sorted(live))
    return {
        name: value
        for name, value in named
        if value is not None and flow.slots - flow.born[value] < window
    }


def _untouched(flow: Dataflow, live: frozenset[str], window: int) -> frozenset[str]:
    return live.difference(flow.outputs) if flow.slots < window else frozenset()


def _live_before(flow: Dataflow, live: frozenset[str], window: int) -> frozenset[str]:
    used = {*flow.last_uses, *_kept(flow, live, window).values()}
    return _untouched(flow, live, window).union(flow.inputs[v] for v in flow.inputs.keys() & used)


def _live_after(
    nodes: list[Node], flows: dict[Block, Dataflow], window: int
) -> dict[Node, frozenset[str]]:
    predecessors: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in nodes:
        for successor in node.successors:
            predecessors[successor].append(node)
    live = dict.fromkeys(nodes, frozenset[str]())
    pending = list(nodes)
    while pending:
        node = pending.pop()
        needed = _live_before(flows[node.block], live[node], window)
        for earlier in predecessors[node]:
            if not needed <= live[earlier]:
                live[earlier] |= needed
                pending.append(earlier)
    return live


def _place(
    flow: Dataflow, before: dict[str, int], live: frozenset[str], homes: dict[str, int], window: int
) -> Placed:
    """If registers run out, the oldest value gives up its own: it is the likeliest to be ready."""
    kept, end = _kept(flow, live, window), len(flow.operations)
    last_use = flow.last_uses | dict.fromkeys(kept.values(), end)
    home_of = {v: homes.setdefault(name, len(homes) % REGISTERS) for name, v in kept.items()}
    spares = sorted(range(REGISTERS), key=lambda each: (each in home_of.values(), -each))
    after = {name: before[name] for name in _untouched(flow, live, window) & before.keys()}
    register_of = {value: before[name] for value, name in flow.inputs.items() if name in before}
    busy_until, born = [-1] * REGISTERS, [0] * REGISTERS
    for value, register in register_of.items():
        busy_until[register] = max(busy_until[register], last_use.get(value, -1))
    for register in after.values():
        busy_until[register] = end
    evicted: set[int] = set()
    lost = 0

    def placed(values: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(dict.fromkeys(register_of[each] for each in values if each in register_of))

    def take(value: int, now: int) -> int:
        nonlocal lost, after
        choices = [home_of[value], *spares] if value in home_of else spares
        register = next((each for each in choices if busy_until[each] <= now), None)
        if register is None:
            register = min(spares, key=born.__getitem__)
            lost += register in after.values()
            after = {name: each for name, each in after.items() if each != register}
            evicted.update(other for other, each in register_of.items() if each == register)
            for other in evicted & register_of.keys():
                del register_of[other]
        register_of[value] = register
        busy_until[register], born[register] = last_use[value], flow.born[value]
        return register

    operations = []
    for now, each in enumerate(flow.operations):
        lost += len(evicted.intersection(each.sources + each.address))
        sources, address = placed(each.sources), placed(each.address)
        made = each.result
        result = take(made, now) if made is not None and made in last_use else None
        idle = each.role == Role.COMPUTE and result is None and not sources and each.latency == 1
        role = Role.HOLD if idle else each.role
        operations.append(each._replace(role=role, sources=sources, address=address, result=result))
    lost += len(evicted.intersection(kept.values()))
    after |= {name: register_of[value] for name, value in kept.items() if value in register_of}
    return Placed(operations, frozenset(after.items()), lost)
