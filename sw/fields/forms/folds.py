"""Plans for reducing modulo 2^k − c by moving bits, where c is a few powers of two."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from radixlab.models.prime import Prime, signed_powers
from radixlab.sw.ir.routine import WORD_BITS

# Where a complete fold has more pieces than this, repeated simple ones are cheaper.
_MAX_PIECES = 100


class Piece(NamedTuple):
    """Bits `start` up to `end` of a number, added (or subtracted) at bit `to`."""

    sign: int
    start: int
    end: int
    to: int

    @property
    def reach(self) -> int:
        return self.to + self.end - self.start


Row = list[Piece]


@cache
def plan(prime: Prime, length: int) -> list[Row]:
    """Rows that stand for bits k up to `length` of a number. The cheaper of two ways."""
    simple, complete = _rows(_times_c(prime, length)), _complete(prime, length)
    if complete is None:
        return simple
    shorter = prime.bits - prime.c.bit_length()
    lengths = range(length, prime.bits + WORD_BITS // 8, -shorter)
    repeated = sum(_cost(_rows(_times_c(prime, each)), prime) for each in lengths)
    return _rows(complete) if _cost(_rows(complete), prime) < repeated else simple


def weights(rows: Sequence[Row]) -> dict[tuple[int, int], int]:
    """What the rows multiply each stretch of bits by."""
    pieces = [piece for row in rows for piece in row]
    cuts = sorted({cut for piece in pieces for cut in (piece.start, piece.end)})
    return {
        (start, end): sum(
            p.sign << p.to + start - p.start for p in pieces if p.start <= start < p.end
        )
        for start, end in pairwise(cuts)
    }


def _times_c(prime: Prime, length: int) -> list[Piece]:
    return [Piece(sign, prime.bits, length, at) for sign, at in signed_powers(prime.c)]


def _complete(prime: Prime, length: int) -> list[Piece] | None:
    """Solinas's way: what would land above 2^k is folded again in the plan, not in the code."""
    # For each distance that bits move: where the count of their copies changes, and by how much.
    changes: dict[int, Counter[int]] = defaultdict(Counter)
    changes[0].update({prime.bits: 1, length: -1})
    pieces: list[Piece] = []
    while changes and len(pieces) + len(changes) <= _MAX_PIECES:
        moved = changes.pop(shift := max(changes))
        cuts, edge = sorted(cut for cut in moved if moved[cut]), prime.bits - shift
        for (start, end), copies in zip(
            pairwise(cuts), accumulate(map(moved.__getitem__, cuts)), strict=False
        ):
            if start < edge:
                piece = Piece(1 if copies > 0 else -1, start, min(end, edge), start + shift)
                pieces += [piece] * abs(copies)
            for sign, at in signed_powers(prime.c) if end > edge else ():
                count = sign * copies
                changes[shift - prime.bits + at].update({max(start, edge): count, end: -count})
    return None if changes else pieces


def _rows(pieces: Sequence[Piece]) -> list[Row]:
    """Pieces of one sign that do not overlap share a row, and so a chain of carries."""
    rows: list[Row] = []
    for piece in sorted(pieces, key=lambda piece: piece.start - piece.end):
        for row in rows:
            apart = (piece.reach <= other.to or other.reach <= piece.to for other in row)
            if row[0].sign == piece.sign and all(apart):
                row.append(piece)
                break
        else:
            rows.append([piece])
    return sorted(rows, key=lambda row: (-row[0].sign, max(piece.reach for piece in row)))


def _cost(rows: Sequence[Row], prime: Prime) -> int:
    """In bits: each row's chain, and each piece's own shifts and masks."""
    top = max(prime.bits, *(piece.reach for row in rows for piece in row))
    chains = sum(top - min(piece.to for piece in row) + WORD_BITS for row in rows)
    return chains + WORD_BITS * sum(map(len, rows))
