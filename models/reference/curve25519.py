"""X25519 on Python integers: the reference that generated code is compared with (RFC 7748)."""

from radixlab.models.prime import P25519

P = P25519.value
A24 = 121666  # (A + 2) / 4 for the curve y² = x³ + 486662 x² + x

LadderState = tuple[int, int, int, int]


def ladder_step(x1: int, state: LadderState, swap: bool, p: int = P, a24: int = A24) -> LadderState:
    """From (x2 : z2) and (x3 : z3): the first doubled (the second if `swap`), and their sum."""
    x2, z2, x3, z3 = state
    x, z = (x3, z3) if swap else (x2, z2)
    return (
        (x * x - z * z) ** 2 % p,
        4 * x * z * ((x - z) ** 2 + a24 * 4 * x * z) % p,
        4 * (x2 * x3 - z2 * z3) ** 2 % p,
        4 * x1 * (x2 * z3 - z2 * x3) ** 2 % p,
    )


def x25519(scalar: bytes, point: bytes) -> bytes:
    k = int.from_bytes(scalar, "little") & (2**254 - 8) | 2**254
    x1 = int.from_bytes(point, "little") % 2**255
    state, previous = (1, 0, x1, 1), 0
    for position in range(254, -1, -1):
        bit = k >> position & 1
        state, previous = ladder_step(x1, state, bit != previous), bit
    return (state[0] * pow(state[1], P - 2, P) % P).to_bytes(32, "little")
