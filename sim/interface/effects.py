"""What one instruction does with secrets, as steps for audit/cpp/tracker.cpp.

The tracker has a cell for each byte of a register, set if that byte depends on the secret. An
instruction set numbers its registers' cells from 0, and describes each instruction with `Effect`.
"""

import enum
from array import array
from typing import Literal, NamedTuple, get_args

Leak = Literal["branch", "address", "operand", "vector length"]
LEAKS: tuple[Leak, ...] = get_args(Leak)

# Above the registers lie cells that are never set, and then an instruction's temporaries.
_NEVER_SET, _TEMPORARIES, _END = 1 << 15, 1 << 16, 1 << 17


class Cells(NamedTuple):
    start: int
    size: int

    def part(self, offset: int, size: int) -> "Cells":
        assert 0 <= offset <= offset + size <= self.size
        return Cells(self.start + offset, size)

    def low(self, size: int) -> "Cells":
        return Cells(self.start, min(size, self.size))

    def above(self, offset: int) -> "Cells":
        return self.part(offset, self.size - offset)

    def split(self, size: int) -> list["Cells"]:
        return [self.part(offset, size) for offset in range(0, self.size, size)]


def public(size: int) -> Cells:
    return Cells(_NEVER_SET, size)


class Layout:
    """Hands out the cells of an instruction set's registers."""

    def __init__(self) -> None:
        self._used = 0

    def take(self, size: int) -> Cells:
        self._used += size
        assert self._used <= _NEVER_SET
        return Cells(self._used - size, size)


class _Op(enum.IntEnum):
    """A step is one of these, the cells that it works on, and two numbers `a` and `b`."""

    COPY = 0  # from the cells at a
    MERGE = enum.auto()  # sets each whose counterpart at a is set
    FILL = enum.auto()  # all become whether any of the b cells at a is set
    MIX = enum.auto()  # sets all if any of the b cells at a is set
    SPREAD = enum.auto()  # sets each element of a cells in which any is set
    CARRY = enum.auto()  # sets all above the lowest that is set
    LOAD = enum.auto()  # from b bytes past the address of the instruction's access a
    STORE = enum.auto()  # likewise
    CHECK = enum.auto()  # reports the leak a if any is set
    PUBLISH = enum.auto()  # clears them at the program's wish
    PUBLISH_MEMORY = enum.auto()  # likewise, for b bytes at the address a
    NOTE_ZERO = enum.auto()  # their bytes are zero, until they are next written
    CLEAR_BY_ZERO = enum.auto()  # clears each whose counterpart at a is noted to be zero


class Effect:
    """The methods that return cells change nothing else, and their results stay as they are."""

    def __init__(self) -> None:
        self._steps = array("q")
        self._free = _TEMPORARIES

    def __bytes__(self) -> bytes:
        return self._steps.tobytes()

    def join(self, *pieces: Cells) -> Cells:
        """The pieces side by side, the first lowest."""
        result, offset = self._temporary(sum(piece.size for piece in pieces)), 0
        for piece in pieces:
            self._add(_Op.COPY, result.part(offset, piece.size), piece.start)
            offset += piece.size
        return result

    def any(self, size: int, *sources: Cells) -> Cells:
        """A value each of whose bytes depends on all of the sources."""
        if not sources:
            return public(size)
        result = self._temporary(size)
        for number, source in enumerate(sources):
            self._add(_Op.MIX if number else _Op.FILL, result, *source)
        return result

    def bytewise(self, first: Cells, *others: Cells) -> Cells:
        """Each byte depends on that byte of each source that is long enough."""
        result = self.join(first)
        for other in others:
            self._add(_Op.MERGE, result.low(other.size), other.start)
        return result

    def conjunction(self, *sources: Cells) -> Cells:
        """A bitwise and. Compilers use one to drop stale bytes from a wide load of a boolean."""
        result = self.bytewise(*sources)
        for source in sources:
            self._add(_Op.CLEAR_BY_ZERO, result.low(source.size), source.start)
        return result

    def elementwise(self, element: int, *sources: Cells) -> Cells:
        result = self.bytewise(*sources)
        assert result.size % element == 0
        self._add(_Op.SPREAD, result, element)
        return result

    def carried(self, *sources: Cells) -> Cells:
        """As in a sum or a product, each byte depends on those at and below its place."""
        result = self.bytewise(*sources)
        self._add(_Op.CARRY, result)
        return result

    def sign_extended(self, value: Cells, size: int) -> Cells:
        return self.join(value, self.any(size - value.size, value.above(value.size - 1)))

    def window(self, value: Cells, bit: int, size: int) -> Cells:
        """`size` bytes from that bit on: a shift or a rotation, if `value` has the padding."""
        parts = [value.part(bit // 8 + extra, size) for extra in range(1 + (bit % 8 > 0))]
        return self.bytewise(*parts)

    def shifted(self, value: Cells, bits: int, way: str) -> Cells:
        """`way` is "left", "right", "signed right", "rotate left" or "rotate right"."""
        size = value.size
        if way.startswith("rotate"):
            start = (-bits if way == "rotate left" else bits) % (8 * size)
            return self.window(self.join(value, value), start, size)
        bits = min(bits, 8 * size)
        if way == "left":
            return self.window(self.join(public(size), value), 8 * size - bits, size)
        if way == "right":
            return self.window(self.join(value, public(size)), bits, size)
        return self.window(self.sign_extended(value, 2 * size), bits, size)

    def masked(self, value: Cells, kept: int) -> Cells:
        """Only the bytes in which the constant `kept` has a bit still depend on anything."""
        cells = enumerate(value.split(1))
        return self.join(*(cell if kept >> 8 * n & 255 else public(1) for n, cell in cells))

    def load(self, access: int, size: int, offset: int = 0) -> Cells:
        result = self._temporary(size)
        self._add(_Op.LOAD, result, access, offset)
        return result

    def store(self, access: int, value: Cells, offset: int = 0) -> None:
        self._add(_Op.STORE, value, access, offset)

    def assign(self, target: Cells, value: Cells) -> None:
        """What `value` is too short for becomes public."""
        self._add(_Op.COPY, target.low(value.size), value.start)
        if value.size < target.size:
            self._add(_Op.COPY, target.above(value.size), _NEVER_SET)

    def note_zero(self, register: Cells) -> None:
        """For `conjunction`."""
        self._add(_Op.NOTE_ZERO, register)

    def fill(self, target: Cells, source: Cells) -> None:
        """All of `target` depends on all of `source`, and on nothing else."""
        self._add(_Op.FILL, target, *source)

    def mix(self, target: Cells, *sources: Cells) -> None:
        """All of `target` also depends on all of the sources."""
        for source in sources:
            self._add(_Op.MIX, target, *source)

    def require_public(self, leak: Leak, *values: Cells) -> None:
        for value in values:
            self._add(_Op.CHECK, value, LEAKS.index(leak))

    def publish(self, register: Cells) -> None:
        self._add(_Op.PUBLISH, register)

    def publish_memory(self, address: int, size: int) -> None:
        self._add(_Op.PUBLISH_MEMORY, public(0), address, size)

    def _temporary(self, size: int) -> Cells:
        self._free += size
        assert self._free <= _END
        return Cells(self._free - size, size)

    def _add(self, op: _Op, cells: Cells, a: int = 0, b: int = 0) -> None:
        self._steps.extend((op, *cells, a, b))
