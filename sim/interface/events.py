"""What a run shows to whoever can time it, as one word for each event.

A word has 4 bits of kind, 12 of size in bytes, and 48 of address, of value, or of an operand's
hash. The events of an instruction follow its own. Spike's observer.hpp writes the same words.
"""

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from radixlab.sim.interface.effects import Cells

Events = NDArray[np.uint64]

KIND_SHIFT, SIZE_SHIFT = 60, 48
VALUE_MASK = (1 << SIZE_SHIFT) - 1
LARGEST_SIZE = (1 << KIND_SHIFT - SIZE_SHIFT) - 1


class Kind(enum.IntEnum):
    INSTRUCTION = 0
    LOAD = 1
    STORE = 2
    # A mask or an index that chooses the bytes of an access.
    SELECTOR = 3
    # Of a variable-latency instruction.
    OPERAND = 4
    # RISC-V's `vl`, after an instruction that sets it.
    LENGTH = 5
    # What the tracker needs to know besides, such as a `cmov`'s condition. It is not compared.
    CONTEXT = 6


@dataclass(frozen=True)
class Run:
    events: Events
    output: bytes


class Observer(Protocol):
    """Runs one program, each time from the same state."""

    def run(self, secret: bytes) -> Run: ...

    def effect(self, address: int, context: tuple[int, ...]) -> bytes:
        """The `Effect` of an instruction that ran with these selectors and this context."""

    def scratch_registers(self) -> Mapping[str, Cells]:
        """Those that a function which wipes must leave without a secret."""

    def first_return(self, events: Events) -> tuple[int, range]:
        """Where the first call of `bench` has returned, and the addresses of its dead stack."""

    def text(self, address: int) -> str:
        """The disassembly of an instruction that ran."""

    def library_at(self, address: int) -> tuple[str, int] | None:
        """The path of the shared library that lies there, and where it starts."""


def event(kind: Kind, value: int = 0, size: int = 0) -> int:
    return kind << KIND_SHIFT | min(size, LARGEST_SIZE) << SIZE_SHIFT | value


def parts(word: int | np.uint64) -> tuple[Kind, int, int]:
    """Its kind, value and size."""
    word = int(word)
    return Kind(word >> KIND_SHIFT), word & VALUE_MASK, word >> SIZE_SHIFT & LARGEST_SIZE


def hashed(values: Events) -> Events:
    return values * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - SIZE_SHIFT)


def kinds(events: Events) -> NDArray[np.uint8]:
    return events.view(np.uint8)[7::8] >> np.uint8(4)


def places_of(kind: Kind, events: Events) -> NDArray[np.intp]:
    return np.flatnonzero(kinds(events) == kind)


def find(word: int, events: Events, start: int = 0) -> int:
    """The first place from `start` on that has this event."""
    place = start + int(np.argmax(events[start:] == word))
    assert events[place] == word
    return place


def differences(one: Events, other: Events) -> NDArray[np.intp]:
    """Where two runs differ, as far as the first place at which they are out of step."""
    common = min(len(one), len(other))
    places = np.flatnonzero(one[:common] != other[:common])
    context = (kinds(one[places]) == Kind.CONTEXT) & (kinds(other[places]) == Kind.CONTEXT)
    places = np.delete(places, context)
    ours, theirs = kinds(one[places]), kinds(other[places])
    parted = np.flatnonzero((ours == Kind.INSTRUCTION) | (ours != theirs))
    # Every run ends at the same instruction, so one cannot be a mere prefix of another.
    assert len(parted) or len(one) == len(other)
    return places[: parted[0] + 1] if len(parted) else places


def bytes_read(events: Events, start: int, size: int) -> int:
    """How many of these bytes the run loads before it stores to them."""
    offsets = (events & np.uint64(VALUE_MASK)) - np.uint64(start - LARGEST_SIZE)
    near, first = np.unique(events[offsets < size + LARGEST_SIZE], return_index=True)
    first_access = np.zeros(size, np.uint8)
    for kind, address, length in map(parts, near[np.argsort(first)][::-1]):
        if kind in (Kind.LOAD, Kind.STORE):
            first_access[max(address - start, 0) : max(address - start + length, 0)] = kind
    return int(np.count_nonzero(first_access == Kind.LOAD))


def last_stores(events: Events, addresses: range) -> NDArray[np.intp]:
    """For each of these bytes, the place of the last store to it, or -1."""
    offsets = (events & np.uint64(VALUE_MASK)) - np.uint64(addresses.start - LARGEST_SIZE)
    near = np.flatnonzero((offsets < len(addresses) + LARGEST_SIZE) & (kinds(events) == Kind.STORE))
    _, from_the_end = np.unique(events[near][::-1], return_index=True)
    last = np.full(len(addresses), -1, np.intp)
    for place in np.sort(near[::-1][from_the_end]):
        _, address, size = parts(events[place])
        offset = address - addresses.start
        last[max(offset, 0) : max(offset + size, 0)] = place
    return last
