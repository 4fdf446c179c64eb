"""The schoolbook product as a plan: which limb products go into which column, times what."""

import math
from collections import defaultdict
from typing import NamedTuple

from radixlab.models.radix import Radix


class Term(NamedTuple):
    """(f_scale · f[i]) · (g_scale · g[j]), or one half of it, shifted right, times `late`."""

    i: int
    j: int
    f_scale: int
    g_scale: int
    late: int = 1
    half: str | None = None
    shift: int = 0
    scale: int = 1  # like `late`, but applied by the multiplier itself

    @property
    def treatment(self) -> tuple[int, str | None, int, int]:
        """Terms can share a vector multiplication only if this is equal."""
        return self.late, self.half, self.shift, self.scale


Plan = dict[int, list[Term]]


def schoolbook(
    radix: Radix, shape: tuple[int, int], square: bool, wrap: int | None, factors: str
) -> Plan:
    """The columns of f · g. With `wrap`, those past the top come round times that constant.

    If it is negative they are multiplied by its size, but stay where they are, to be subtracted.

    `factors` says what takes the twos that squaring and an uneven radix bring: "f", "g" or "late".
    """
    n, (f_limbs, g_limbs) = radix.limbs, shape
    twos = {
        (i, j): radix.excess(i, j) * (2 if square and i != j else 1)
        for i in range(f_limbs)
        for j in range(i if square else 0, g_limbs)
    }
    # A two that all wrapped terms of g[j] share joins the constant: 38·f9 saves a doubling.
    shared = {
        j: math.gcd(*(twos[i, j] for i in range(n - j, n) if (i, j) in twos))
        for j in range(g_limbs)
    }
    plan: Plan = defaultdict(list)
    for (i, j), factor in twos.items():
        column, g_scale = i + j, 1
        if wrap is not None and column >= n:
            column, g_scale = column - n * (wrap > 0), abs(wrap)
        if factors == "late":
            term = Term(i, j, 1, g_scale, factor)
        elif factors == "g":
            term = Term(i, j, 1, g_scale * factor)
        else:
            on_g = shared[j] if g_scale != 1 else max(factor // 2, 1)
            term = Term(i, j, factor // on_g, g_scale * on_g)
        plan[column].append(term)
    return plan


def in_halves(plan: Plan, radix: Radix, bits: int, wrap: int | None, preshift: int | None) -> Plan:
    """The plan for a multiplier that returns the low and the high `bits` of a product apart.

    Pornin's form shifts f left by `preshift` and g by enough more that the halves part exactly
    at the next limb's weight. Without it, the high half outweighs the next column.
    """
    halves: Plan = defaultdict(list)
    for column, terms in plan.items():
        gap = bits - radix.width(column)
        above, factor = column + 1, 1
        if wrap and above == radix.limbs:
            above, factor = above * (wrap < 0), abs(wrap)
        for term in terms:
            if preshift is None:
                low, high = term, term._replace(late=term.late * factor << gap)
            else:
                on_f = min(preshift, gap)
                term = term._replace(
                    f_scale=term.f_scale << on_f, g_scale=term.g_scale << gap - on_f
                )
                low, high = term._replace(shift=gap), term._replace(late=term.late * factor)
            halves[column].append(low._replace(half="low"))
            halves[above].append(high._replace(half="high"))
    return halves


def with_scaled_products(plan: Plan, limit: int) -> Plan:
    """Hands the multiplier as many of the late twos as it can take."""

    def scaled(term: Term) -> Term:
        scale = math.gcd(term.late, limit)
        return term._replace(late=term.late // scale, scale=scale)

    return {column: list(map(scaled, terms)) for column, terms in plan.items()}
