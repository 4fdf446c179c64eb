"""The RISC-V instructions of one version of a node, up to its branch.

Values live in the floating-point registers, and are all NaNs. Converting one gives all ones, so an
`and` with that makes a pointer, or a branch's direction, wait for the value and stay what it was.
What changes from one run of a block to the next is read from a tape.
"""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from radixlab.sim.gem5.replay.addresses import Accesses
from radixlab.sim.gem5.replay.classes import DELAY, Classes, Need
from radixlab.sim.gem5.replay.dataflow import Operation, Role
from radixlab.sim.gem5.replay.registers import REGISTERS, Version

UNREAD, READY = f"f{REGISTERS}", f"f{REGISTERS + 1}"
TAPE, FAR = "x30", "x31"
# gem5 would take a jump through x1 or x5 for a return.
_POINTERS = tuple(f"x{number}" for number in range(6, 30))
_TAPE_REACH = 500
# What an address or a direction adds to the latency of the value that it waits for.
WAIT_CYCLES = 2
# Padding is left out to make up for crowded slots, but no more of it than this in a row.
_MOST_OWED = 16


class Line(NamedTuple):
    """`instruction` is the one whose uop this is, or None for padding and bookkeeping."""

    text: str
    instruction: int | None = None
    slot: int = 0


PAUSE = Line("the decoders end a cycle")


@dataclass
class Body:
    """`reads` are the pointers that it takes from the tape. Its `direction` is read last."""

    lines: list[Line] = field(default_factory=list)
    reads: list[int] = field(default_factory=list)
    direction: str = ""


def write(
    version: Version,
    accesses: Accesses,
    pauses: Counter[int],
    classes: Classes,
    per_slot: Fraction,
) -> Body:
    writer = _Writer(accesses, classes)
    *operations, decision = version.placed.operations
    for operation in operations:
        writer.add(operation)
    body, straight = writer.body, len(writer.body.lines)
    branches = len(version.successors) > 1
    writer.finish(decision if branches else None)
    ending = body.lines[straight:]
    owed = len(ending) + branches
    by_slot: dict[int, list[Line]] = defaultdict(list)
    for place, cycles in pauses.items():
        by_slot[min(version.flow.first_slots[place], version.flow.slots)] += [PAUSE] * cycles
    for line in body.lines[:straight]:
        by_slot[line.slot].append(line)
    body.lines = _padded(by_slot, version.flow.slots, per_slot, owed) + ending
    return body


def _padded(
    by_slot: dict[int, list[Line]], slots: int, per_slot: Fraction, owed: int
) -> list[Line]:
    """So that gem5, which counts instructions, renames, holds and retires them by the slot."""
    padded = by_slot[0]
    room, (many, few) = 0, per_slot.as_integer_ratio()
    for slot in range(1, slots + 1):
        own, before, room = by_slot[slot], room, (2 * slot * many + few) // (2 * few)
        owed = min(_MOST_OWED, owed + len(own) - (room - before))
        padded += [*own, *[Line("nop")] * -owed]
        owed = max(0, owed)
    return padded


class _Writer:
    def __init__(self, accesses: Accesses, classes: Classes) -> None:
        self.body = Body()
        self._accesses, self._classes = accesses, classes
        self._held: OrderedDict[Hashable, str] = OrderedDict((each, each) for each in _POINTERS)
        self._writes = [0] * REGISTERS
        self._slot = 0
        self._tape_offset = 0

    def add(self, operation: Operation) -> None:
        self._slot = operation.slot
        need = Need.of(operation)
        carrier = self._classes.carriers[need]
        sources = [*(f"f{each}" for each in operation.sources), *[READY] * carrier.sources]
        target = UNREAD if operation.result is None else f"f{operation.result}"
        delays = self._classes.delays(need)
        if operation.access is not None:
            access = self._accesses.accesses[operation.access]
            pointer = self._pointer(access.pointer, operation.address)
            mnemonic = "flw" if access.straddles else carrier.mnemonic
            data = sources[0] if operation.role == Role.STORE else target
            text = f"{mnemonic} {data}, {access.offset}({pointer})"
        elif carrier.sources:
            text = f"{carrier.mnemonic} {target}, {', '.join(sources[: carrier.sources])}"
        else:
            text = f"{carrier.mnemonic} x0, x0, x0"
        self.body.lines.append(Line(text, operation.instruction, self._slot))
        for _ in range(delays):
            self._say(f"{DELAY.mnemonic} {target}, {target}")
        if operation.result is not None:
            self._writes[operation.result] += 1

    def finish(self, decision: Operation | None) -> None:
        if decision:
            direction = self._register("direction", self._from_tape)
            self.body.direction = self._after(direction, "direction", decision.sources)
        self._advance_tape()

    def _say(self, text: str) -> None:
        self.body.lines.append(Line(text, None, self._slot))

    def _register(self, key: Hashable, make: Callable[[str], str]) -> str:
        """The register that holds `key`. If none does, the one longest unused is made to."""
        if key not in self._held:
            self._held[key] = self._held.popitem(last=False)[1]
            self._say(make(self._held[key]))
        self._held.move_to_end(key)
        return self._held[key]

    def _pointer(self, pointer: int, waits: tuple[int, ...]) -> str:
        def make(register: str) -> str:
            if isinstance(value := self._accesses.pointers[pointer], int):
                return f"lui {register}, {value >> 12:#x}"
            self.body.reads.append(pointer)
            return self._from_tape(register)

        return self._after(self._register(pointer, make), pointer, waits)

    def _after(self, register: str, key: Hashable, waits: tuple[int, ...]) -> str:
        """A register with the same content, which is ready only after those values."""
        for source in reversed(waits):
            value = "value", source, self._writes[source]
            ones = self._register(value, f"fcvt.lu.d {{}}, f{source}".format)
            key = key, value
            register = self._register(key, f"and {{}}, {register}, {ones}".format)
        return register

    def _from_tape(self, register: str) -> str:
        if self._tape_offset == _TAPE_REACH:
            self._advance_tape()
        self._tape_offset += 1
        return f"lwu {register}, {4 * (self._tape_offset - 1)}({TAPE})"

    def _advance_tape(self) -> None:
        if self._tape_offset:
            self._say(f"addi {TAPE}, {TAPE}, {4 * self._tape_offset}")
        self._tape_offset = 0
