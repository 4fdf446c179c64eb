"""Ed448 on Python integers: the reference that generated code is compared with (RFC 8032)."""

import hashlib

from radixlab.models.prime import P448
from radixlab.models.reference.edwards import NEUTRAL, EdwardsCurve, Group, Point, Signatures

P = P448.value
ORDER = 2**446 - 13818066809895115352007386748515426880336692474882178609894547503885
D = -39081
CURVE = EdwardsCurve(P, 1, D)
_BASE_Y = int(
    "693f46716eb6bc248876203756c9c7624bea73736ca3984087789c1e"
    "05a0c2d73ad3ff1ce67c39c4fdbd132c4ed7c8ad9808795bf230fa14",
    16,
)
BASE = CURVE.decompress(_BASE_Y.to_bytes(CURVE.size, "little")) or NEUTRAL


def with_context(context: bytes) -> Signatures:
    return Signatures(
        Group(CURVE, BASE, ORDER),
        4,
        lambda text: hashlib.shake_256(text).digest(2 * CURVE.size),
        b"SigEd448" + bytes([0, len(context)]) + context,
    )


_SIGNATURES = with_context(b"")
public_key, sign, verify = _SIGNATURES.public_key, _SIGNATURES.sign, _SIGNATURES.verify


def isogeny(point: Point, a: int) -> Point:
    """From the curve with this a to the other. There and back multiplies by 4."""
    x, y, z, _ = point
    e, g, h = 2 * x * y, y * y - a * x * x, y * y + a * x * x
    f = 2 * z * z - h
    return e * f % P, g * h % P, f * g % P, e * h % P


# Generated code computes on this curve, whose a is Ed25519's. The isogeny takes its base to BASE.
# The signatures above do not use it, so they check it.
TWISTED = Group(
    EdwardsCurve(P, -1, D - 1), isogeny(CURVE.multiple(pow(4, -1, ORDER), BASE), 1), ORDER
)
