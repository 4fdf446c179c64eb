"""Products of elements that are spread over several lanes, with few shuffles.

Each multiplication takes one limb of f in every lane, and a window of neighbouring limbs of g.
A window is made once and serves every limb of f that lines up with it.
"""

import math
from collections import defaultdict
from functools import cache

from radixlab.sw.fields.lanes import Limb, gather
from radixlab.sw.fields.products.grid import Grid
from radixlab.sw.fields.products.terms import Plan
from radixlab.sw.ir.facts import Value
from radixlab.sw.ir.routine import Phase

# So many vectors of columns are summed at a time, which leaves registers for the windows.
_BLOCK = 8
# The factor of f[i]'s term in a column, by (column, i).
Weights = dict[tuple[int, int], int]


def weights_of(plan: Plan) -> Weights:
    return {(k, term.i): term.f_scale * term.g_scale for k in plan for term in plan[k]}


def wrapped_product(f: Grid, g: Grid, plan: Plan) -> Grid:
    """For a plan whose upper terms come round: they read a multiple of g that lies below g."""
    n, weights = len(g.columns), weights_of(plan)
    wrapped = [(k, term.i) for k in plan for term in plan[k] if term.i + term.j != k]
    factor = math.gcd(*(weights[each] for each in wrapped))
    weights |= {each: weights[each] // factor for each in wrapped}
    both, below = g.part(0, n), g.part(1, n, 1 - n)
    with g.ir.phase(Phase.REDUCTION):
        for row in below.rows(below.columns):
            both.update(row, g.ir.scale(below.vector(row), factor))
    return convolve(f, both, weights)


def convolve(f: Grid, g: Grid, weights: Weights) -> Grid:
    """Column k is the sum of weights[k, i] · f[i] · g[k − i]."""
    ir, spread, product = f.ir, f.spread, Grid(f.field, f.names, [])

    @cache
    def window(start: int) -> Value:
        if not (shift := start % spread):
            return g.vector(g.rows(range(start, start + spread))[0])
        # A shuffle between 128-bit units can only move whole units, so odd shifts take two steps.
        step = 2 if ir.datapath.split_units else spread
        if shift % step:
            first = start - shift % step
            sides = window(first), window(first + step)
        else:
            first, step = start - shift, spread
            sides = window(first), window(first + spread)
        places = (divmod(lane % step + start - first, step) for lane in range(f.field.lanes))
        return gather(
            ir,
            [
                fact and Limb.of(sides[side], lane - lane % step + at)
                for lane, (fact, (side, at)) in enumerate(zip(sides[0].facts, places, strict=True))
            ],
        )

    steps = defaultdict(set)
    for column, i in weights:
        steps[column // spread].add(i)
    rows = product.rows(column for column, _ in weights)
    blocks = -(-len(rows) // _BLOCK)
    order = sorted((r * blocks // len(rows), i % spread, i, r) for r in steps for i in steps[r])
    sums: dict[int, Value] = {}
    for *_, i, r in order:
        limbs = window(r * spread - i)
        # A lane that is unused, or that meets a zero of g, may have any factor.
        factors = [
            weights.get((cell.limb, i), 0) if cell and fact and fact.poly.terms else None
            for cell, fact in zip(rows[r], limbs.facts, strict=True)
        ]
        used = tuple(cell and fact for cell, fact in zip(rows[r], limbs.facts, strict=True))
        sums[r] = ir.mul(
            _weighted(f, i, factors), limbs._replace(facts=used), sums.get(r), f.labels(rows[r])
        )
    for r, total in sums.items():
        product.update(rows[r], total)
    return product


def _weighted(f: Grid, limb: int, factors: list[int | None]) -> Value:
    """Factors that differ, or are zero, take one multiplication, where blends would take more."""
    broadcast, given = f.broadcast(limb), {factor for factor in factors if factor is not None}
    if len(given) <= 1:
        return f.ir.scale(broadcast, max(given, default=1)) if 0 not in given else f.ir.constant(0)
    # An uneven radix repeats its twos every other lane, so this filling is often shared.
    choices = ((factor, factors[lane - 2], max(given)) for lane, factor in enumerate(factors))
    filled = [next(each for each in choice if each is not None) for choice in choices]
    return f.ir.mul(broadcast, f.ir.constant(filled))
