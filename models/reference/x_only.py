"""Montgomery curves by x coordinates alone, on Python integers: the reference for the ladders.

A point is (X : Z) on By² = x³ + Ax² + x, and a24 = (A + 2)/4. (X : 0) is the point at infinity.
(0 : 0) is no point: it is what a sum gives if its difference is infinity or has x = 0.
"""

Point = tuple[int, int]


def affine(point: Point, p: int) -> int:
    """0 if Z is."""
    return point[0] * pow(point[1], -1, p) % p if point[1] % p else 0


def double(point: Point, a24: int, p: int, c24: int = 1) -> Point:
    """The curve's constant is a24 / c24."""
    x, z = point
    return (
        c24 * (x * x - z * z) ** 2 % p,
        4 * x * z * (c24 * (x - z) ** 2 + a24 * 4 * x * z) % p,
    )


def add(first: Point, second: Point, difference: Point, p: int) -> Point:
    (x1, z1), (x2, z2), (x, z) = first, second, difference
    return 4 * z * (x1 * x2 - z1 * z2) ** 2 % p, 4 * x * (x1 * z2 - z1 * x2) ** 2 % p


def add_precomputed(point: Point, mu: int, difference: Point, p: int) -> Point:
    """The other point's x is given as mu = (x + 1)/(x − 1)."""
    x, z = add(point, (mu + 1, mu - 1), difference, p)
    quarter = pow(4, -1, p)
    return x * quarter % p, z * quarter % p


def triple(point: Point, a: int, c: int, p: int) -> Point:
    """By the third division polynomial. a / c is (A − 2)/2, which is 2·(a24 − 1)."""
    x, z = point
    shared, scaled = c * (x * x - z * z) ** 2, 4 * (c * (x + z) ** 2 + a * 2 * x * z)
    return x * (shared - scaled * z * z) ** 2 % p, z * (shared - scaled * x * x) ** 2 % p


def triple_classical(point: Point, a24: int, c24: int, p: int) -> Point:
    return add(double(point, a24, p, c24), point, point, p)


def multiple(k: int, x: int, a24: int, p: int) -> Point:
    """Montgomery's ladder."""
    low, high = (1, 0), (x, 1)
    for bit in f"{k:b}":
        total = add(low, high, (x, 1), p)
        low, high = (total, double(high, a24, p)) if bit == "1" else (double(low, a24, p), total)
    return low


def three_point(k: int, xp: int, xq: int, xd: int, a24: int, p: int) -> Point:
    """P + kQ from the lowest bit up, where xd is the x of P − Q."""
    power, total, behind = (xq, 1), (xp, 1), (xd, 1)
    for bit in reversed(f"{k:b}"):
        if bit == "1":
            total = add(total, power, behind, p)
        else:
            behind = add(behind, power, total, p)
        power = double(power, a24, p)
    return total


def three_point_classical(k: int, bits: int, xp: int, xq: int, xd: int, a24: int, p: int) -> Point:
    """The same from the top of so many bits down, beside Montgomery's ladder for kQ."""
    low, high, total = (1, 0), (xq, 1), (xp, 1)
    for bit in f"{k:0{bits}b}":
        between = add(low, high, (xq, 1), p)
        if bit == "1":
            low, high, total = between, double(high, a24, p), add(total, high, (xd, 1), p)
        else:
            low, high, total = double(low, a24, p), between, add(total, low, (xp, 1), p)
    return total


def is_difference(xp: int, xq: int, xd: int, a24: int, p: int) -> bool:
    """Whether xd is the x of P − Q or of P + Q, on the curve or its twist."""
    middle = (xp * xq + 1) * (xp + xq) + 2 * (4 * a24 - 2) * xp * xq
    return ((xp - xq) ** 2 * xd * xd - 2 * middle * xd + (xp * xq - 1) ** 2) % p == 0
