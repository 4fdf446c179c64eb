"""A block's uops as operations that each have one result and one latency, as gem5's do.

A value is a number. Eliminated moves, zeroing and flags leave no operation: they only change which
value a register's name stands for. A value made a whole reorder buffer ago is ready, so no later
operation lists it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from radixlab.models.core import OutOfOrderCore
from radixlab.sim.gem5.replay.flow import Block
from radixlab.sim.interface.trace import X87_STACK, Instruction
from radixlab.sim.uops.fusion import SplitTrace
from radixlab.sim.uops.split import Uop, UopKind, is_vector, local_registers, register_lists


class Role(Enum):
    COMPUTE = auto()
    LOAD = auto()
    STORE = auto()
    HOLD = auto()  # only takes a turn on a port
    DECIDE = auto()  # the block's branch, which waits for its sources


class Operation(NamedTuple):
    """`sources` has the youngest first. `access` counts the block's loads and stores.

    With no `ports`, it takes none. `address` has the values that its address waits for.
    """

    role: Role
    instruction: int
    slot: int
    ports: tuple[str, ...] = ()
    latency: int = 1
    sources: tuple[int, ...] = ()
    result: int | None = None
    access: int | None = None
    address: tuple[int, ...] = ()


@dataclass
class Dataflow:
    """`inputs` and `outputs` name the values as the block starts and ends. `born` has each value's
    slot, and `first_slots` each instruction's. `late_reads` sums the cycles by which uops could
    have started before an input was ready.
    """

    operations: list[Operation] = field(default_factory=list)
    inputs: dict[int, str] = field(default_factory=dict)
    outputs: dict[str, int | None] = field(default_factory=dict)
    born: list[int] = field(default_factory=list)
    first_slots: list[int] = field(default_factory=list)
    slots: int = 0
    late_reads: int = 0

    @cached_property
    def last_uses(self) -> dict[int, int]:
        """For each value that is read, the place of the last operation that does."""
        numbered = enumerate(self.operations)
        return {value: k for k, each in numbered for value in each.sources + each.address}


def of_block(block: Block, trace: SplitTrace, core: OutOfOrderCore) -> Dataflow:
    builder = _Builder(core, block.top)
    for place, number in enumerate(block.instructions):
        uops = trace.splits[number].uops
        synced = [trace.stack_sync, *uops] if place in block.syncs else uops
        builder.add(number, trace.instructions[number], synced)
    return builder.finish()


class _Builder:
    def __init__(self, core: OutOfOrderCore, top: int) -> None:
        self._core, self._top = core, top
        self._flow = Dataflow()
        self._access = 0
        self._number = 0
        self._local: list[str] = []
        self._last_sources: tuple[int, ...] = ()

    def finish(self) -> Dataflow:
        self._emit(Role.DECIDE, sources=self._last_sources)
        return self._flow

    def add(self, number: int, instruction: Instruction, uops: list[Uop]) -> None:
        self._number, self._local = number, local_registers(*register_lists(instruction))[0]
        self._flow.first_slots.append(self._flow.slots + 1)
        for place, uop in enumerate(uops):
            self._flow.slots += uop.starts_slot
            names = [self._name(each) for each in uop.results]
            self._last_sources = sources = self._values(uop.sources)
            match uop.kind:
                case UopKind.LOAD:
                    self._load(uop, sources, names[0])
                case UopKind.STORE_ADDRESS:
                    self._store(instruction, uop, uops[place + 1], sources)
                case UopKind.EXCHANGE:
                    swapped = [self._value(name) for name in reversed(names)]
                    self._flow.outputs.update(zip(names, swapped, strict=True))
                    self._hold(uop.ports, 1)
                case UopKind.COMPUTE | UopKind.COPY:
                    self._compute(uop, sources, names)
        self._top = (self._top + instruction.x87_pops) % len(X87_STACK)

    def _name(self, operand: str) -> str:
        name = self._local[int(operand[1:])] if operand[0] in "xv" else operand
        if name in X87_STACK:
            return f"x87 {(self._top + X87_STACK.index(name)) % len(X87_STACK)}"
        return name

    def _value(self, name: str) -> int | None:
        flow = self._flow
        if name not in flow.outputs:
            flow.inputs[len(flow.born)] = name
            flow.outputs[name] = len(flow.born)
            flow.born.append(0)
        value = flow.outputs[name]
        window = self._core.retire.reorder_buffer
        return None if value is None or flow.slots - flow.born[value] >= window else value

    def _values(self, operands: Iterable[str]) -> tuple[int, ...]:
        found = {self._value(self._name(operand)) for operand in operands}
        waited = (value for value in found if value is not None)
        return tuple(sorted(waited, key=lambda each: (self._flow.born[each], each), reverse=True))

    def _new_value(self) -> int:
        self._flow.born.append(self._flow.slots)
        return len(self._flow.born) - 1

    def _emit(
        self,
        role: Role,
        ports: tuple[str, ...] = (),
        latency: int = 1,
        sources: tuple[int, ...] = (),
        result: int | None = None,
        address: tuple[int, ...] | None = None,
    ) -> None:
        access = None if address is None else self._access
        place = self._number, self._flow.slots
        self._flow.operations.append(
            Operation(
                role, *place, tuple(sorted(ports)), latency, sources, result, access, address or ()
            )
        )

    def _hold(self, ports: tuple[str, ...], cycles: int) -> None:
        for _ in range(cycles if ports else 0):
            self._emit(Role.HOLD, ports)

    def _load(self, uop: Uop, address: tuple[int, ...], name: str) -> None:
        self._flow.outputs[name] = loaded = self._new_value()
        self._emit(Role.LOAD, uop.ports, uop.latency, (), loaded, address)
        self._hold(uop.ports, uop.occupancy - 1)
        self._access += 1

    def _store(
        self, instruction: Instruction, where: Uop, what: Uop, address: tuple[int, ...]
    ) -> None:
        """gem5's store is one instruction. It takes the ports that all of a core's stores share."""
        memory = self._core.memory
        main, other = (what, where) if memory.store_data_ports else (where, what)
        self._flow.slots += what.starts_slot
        self._hold(other.ports, other.occupancy)
        forward = (
            memory.vector_forward_latency if is_vector(instruction) else memory.forward_latency
        )
        self._emit(Role.STORE, main.ports, forward, self._values(what.sources), None, address)
        self._hold(main.ports, main.occupancy - 1)
        self._flow.slots -= what.starts_slot
        self._access += 1

    def _compute(self, uop: Uop, sources: tuple[int, ...], names: list[str]) -> None:
        ready = list(uop.results.values())
        outputs = self._flow.outputs
        if not uop.ports and not (sources and any(ready)):
            outputs.update(dict.fromkeys(names, sources[0] if sources else None))
            return
        self._flow.late_reads += max(
            (late for name, late in uop.sources.items() if self._values([name])), default=0
        )
        latency = max(1, min(ready, default=uop.latency))
        value = self._new_value()
        self._emit(Role.COMPUTE, uop.ports, latency, sources, value)
        # The unit's first turn passes a later result on, if there is one.
        held = [uop.unit] * uop.occupancy if uop.unit else [uop.ports] * (uop.occupancy - 1)
        for cycles, name in sorted(zip(ready, names, strict=True)):
            while latency < cycles:
                ports = held.pop() if uop.unit_write and held else ()
                earlier, value, latency = value, self._new_value(), latency + 1
                self._emit(Role.COMPUTE, ports, 1, (earlier,), value)
            outputs[name] = value
        for ports in held:
            self._hold(ports, 1)
