"""X448 on Python integers: the reference that generated code is compared with (RFC 7748)."""

from radixlab.models.prime import P448
from radixlab.models.reference import x_only

P = P448.value
A24 = 39082  # (A + 2) / 4 for the curve y² = x³ + 156326 x² + x
BASE_X = 5
BYTES = 56


def x448(scalar: bytes, point: bytes) -> bytes:
    k = int.from_bytes(scalar, "little") & ~3 | 2**447
    product = x_only.multiple(k, int.from_bytes(point, "little"), A24, P)
    return x_only.affine(product, P).to_bytes(BYTES, "little")


def public_key(scalar: bytes) -> bytes:
    return x448(scalar, BASE_X.to_bytes(BYTES, "little"))
