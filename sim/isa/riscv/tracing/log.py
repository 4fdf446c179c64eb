"""Reading Spike's log of commits, many lines at a time. A line is, for example:

core   0: 0 0x0000000020000218 (0x02056087) e32 m1 l2 v1  0x... mem 0x0000000020003080 mem 0x...
"""

from typing import IO

import numpy as np
from numpy.typing import NDArray

_CHUNK_BYTES = 1 << 20
# Places in a line. Addresses and the CSRs of interest fit in their last 8 digits.
_PRIVILEGE, _PC, _BITS = 10, 22, 34
_DIGITS = np.zeros(256, np.uint8)
_DIGITS[list(b"0123456789abcdef")] = range(16)
_VECTOR_OPCODES = (0x07, 0x27, 0x57)

Words = NDArray[np.uint32]


class Log:
    """The instructions that ran in user mode. Each part is a table with a column for each.

    The rows are its address, its bits, vtype and vl (or 0 where they have no bearing), and the
    first address that it accessed (or 0).
    """

    def __init__(self) -> None:
        self._parts: list[Words] = [np.zeros((5, 0), np.uint32)]
        self._vtype = self._vl = 0

    def read(self, stream: IO[bytes]) -> None:
        while chunk := stream.read(_CHUNK_BYTES):
            # The padding lets a pattern be compared near the end.
            self._add(np.frombuffer(chunk + stream.readline() + bytes(64), np.uint8))

    def table(self) -> Words:
        return np.concatenate(self._parts, axis=1)

    def _add(self, text: NDArray[np.uint8]) -> None:
        ends = np.flatnonzero(text == ord("\n"))
        if not len(ends):
            return
        starts = np.concatenate([[0], ends[:-1] + 1])
        bits = _hexadecimal(text, starts + _BITS)
        bits[text[starts + _BITS + 4] == ord(")")] >>= 16

        def values(marker: bytes) -> tuple[NDArray[np.intp], Words]:
            """The lines with this marker, and the number after its first appearance in each."""
            places = np.flatnonzero(text[: ends[-1]] == marker[0])
            for offset, letter in enumerate(marker[1:], 1):
                places = places[text[places + offset] == letter]
            lines = np.searchsorted(ends, places)
            first = np.diff(lines, prepend=-1) != 0
            return lines[first], _hexadecimal(text, places[first] + len(marker) + 8)

        def in_force(marker: bytes, before: int) -> Words:
            lines, written = values(marker)
            settings = np.concatenate([np.array([before], np.uint32), written])
            return np.repeat(settings, np.diff(lines, prepend=0, append=len(ends)))

        vtype, vl = in_force(b"_vtype 0x", self._vtype), in_force(b"_vl 0x", self._vl)
        self._vtype, self._vl = int(vtype[-1]), int(vl[-1])
        vector = np.isin(bits & 0x7F, _VECTOR_OPCODES)
        accessed = np.zeros(len(ends), np.uint32)
        lines, addresses = values(b"mem 0x")
        accessed[lines] = addresses
        rows = [_hexadecimal(text, starts + _PC), bits, vtype * vector, vl * vector, accessed]
        self._parts.append(np.stack(rows)[:, text[starts + _PRIVILEGE] == ord("0")])


def _hexadecimal(text: NDArray[np.uint8], places: NDArray[np.intp]) -> Words:
    """The eight-digit numbers that start at these places."""
    digits = _DIGITS[np.lib.stride_tricks.sliding_window_view(text, 8)[places]]
    packed = np.ascontiguousarray(digits[:, ::2] << 4 | digits[:, 1::2])
    return packed.view(">u4")[:, 0].astype(np.uint32)
