"""The x-only references against chords and tangents."""

from itertools import product

import pytest
from chords import Curve, shown
from hypothesis import given
from hypothesis import strategies as st

from radixlab.models.prime import P448, P751, P25519
from radixlab.models.reference import x_only

NO_POINT = "no point"
# Between them: cyclic and split two-torsion, points of order 3, and a twist.
TINY = [Curve(23, 3), Curve(23, 12), Curve(29, 7), Curve(29, 7, b=2)]


def read(point, p):
    x, z = point
    return hex(x_only.affine(point, p)) if z % p else "infinity" if x % p else NO_POINT


def is_exceptional(difference):
    return difference is None or difference[0] == 0


@given(st.data(), st.sampled_from([P25519.value, P448.value, P751.value]))
def test_ladders_and_tripling_on_any_large_curve(data, p):
    a24, x, c = (data.draw(st.integers(2, p - 2)) for _ in range(3))
    k = data.draw(st.sampled_from([0, 1, 2**64 - 1]) | st.integers(0, 2**64 - 1))
    curve, q = Curve.through(p, a24, x)
    behind = curve.times(data.draw(st.integers(2**64, 2**65)), q)
    start = curve.add(behind, q)
    wanted, known = shown(curve.add(start, curve.times(k, q))), (start[0], x, behind[0], a24, p)
    assert x_only.is_difference(*known)
    assert read(x_only.three_point(k, *known), p) == wanted
    assert read(x_only.three_point_classical(k, 64, *known), p) == wanted
    assert read(x_only.multiple(k, x, a24, p), p) == shown(curve.times(k, q))
    mu = x_only.affine((x + 1, x - 1), p)
    ahead = x_only.add_precomputed((start[0] * c, c), mu, (behind[0], 1), p)
    assert read(ahead, p) == shown(curve.add(start, q))
    thrice = shown(curve.times(3, q))
    assert read(x_only.triple((x * c, c), 2 * (a24 - 1) * c, c, p), p) == thrice
    assert read(x_only.triple_classical((x * c, c), a24 * c, c, p), p) == thrice


@pytest.mark.parametrize("curve", TINY)
def test_a_ladder_is_right_unless_it_meets_an_exceptional_difference(curve):
    p, outcomes = curve.p, set()
    for start, q, k in product(curve.points(), curve.points(), range(8)):
        if not (behind := curve.add(start, curve.minus(q))):
            continue
        known = (start[0], q[0], behind[0], curve.a24, p)
        wanted = shown(curve.add(start, curve.times(k, q)))
        met = []
        for i in range(k.bit_length()):
            total = curve.add(start, curve.times(k % 2**i, q))
            met.append(curve.add(total, curve.minus(curve.times(2**i, q))) if k >> i & 1 else total)
        found = read(x_only.three_point(k, *known), p)
        assert found == (NO_POINT if any(map(is_exceptional, met)) else wanted)
        classical = read(x_only.three_point_classical(k, 3, *known), p)
        assert classical == wanted or (classical == NO_POINT and 0 in known[:3])
        outcomes.add(found)
    assert {NO_POINT, "infinity", "0x0"} < outcomes


@pytest.mark.parametrize("curve", TINY)
def test_only_the_classical_tripling_has_exceptions(curve):
    for point in (None, *curve.points()):
        at, wanted = (point[0], 1) if point else (1, 0), shown(curve.times(3, point))
        assert read(x_only.triple(at, 2 * (curve.a24 - 1), 1, curve.p), curve.p) == wanted
        classical = read(x_only.triple_classical(at, curve.a24, 1, curve.p), curve.p)
        assert classical == (NO_POINT if is_exceptional(point) else wanted)


@pytest.mark.parametrize("curve", TINY)
def test_only_a_sum_or_a_difference_passes_for_one(curve):
    for first, second in product(curve.points(), repeat=2):
        both = (curve.add(first, each) for each in (second, curve.minus(second)))
        known = first[0], second[0]
        passing = {x for x in range(curve.p) if x_only.is_difference(*known, x, curve.a24, curve.p)}
        assert passing == {each[0] for each in both if each}
