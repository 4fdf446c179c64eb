"""Ed25519 on Python integers: the reference that generated code is compared with (RFC 8032)."""

import hashlib

from radixlab.models.reference.curve25519 import P
from radixlab.models.reference.edwards import NEUTRAL, EdwardsCurve, Group, Signatures

ORDER = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, P) % P
SQRT_MINUS_ONE = pow(2, (P - 1) // 4, P)

CURVE = EdwardsCurve(P, -1, D)
add, negative, multiple = CURVE.add, CURVE.negative, CURVE.multiple
affine, compress, decompress = CURVE.affine, CURVE.compress, CURVE.decompress

BASE = decompress((4 * pow(5, -1, P) % P).to_bytes(32, "little")) or NEUTRAL
GROUP = Group(CURVE, BASE, ORDER)

_SIGNATURES = Signatures(GROUP, 8, lambda text: hashlib.sha512(text).digest())
public_key, sign, verify = _SIGNATURES.public_key, _SIGNATURES.sign, _SIGNATURES.verify
