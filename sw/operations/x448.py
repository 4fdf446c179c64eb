"""X448."""

from dataclasses import replace

from radixlab.models.prime import P448
from radixlab.models.reference import x448
from radixlab.sw.operations.kinds import schemes
from radixlab.sw.operations.kinds.protocol import Curve
from radixlab.sw.protocols.rfc7748 import Ladders
from radixlab.sw.protocols.walks import unless_integer_limbs
from radixlab.sw.representation import KernelSpec


def _unless_ladder(spec: KernelSpec) -> str | None:
    if spec.options["fixed-base"] == "edwards":
        return "x448-keygen has only the ladder. Drop fixed-base=edwards."
    return unless_integer_limbs(spec)


_CURVE448 = Curve("Curve448", P448, x448.A24, unless_integer_limbs)
_LADDERS = Ladders("x448", x448.BASE_X, lowest_bit=2, top_bit=447)
_X448 = """\
/* RFC 7748's X448: 56 bytes each; returns -1 if the result is all zero. */
int radixlab_x448(unsigned char *shared, const unsigned char *scalar, \
const unsigned char *point);"""
_KEYGEN = """\
/* X448 of the base point: 56 bytes each. */
int radixlab_x448_keygen(unsigned char *key, const unsigned char *scalar);"""

OPERATIONS = (
    schemes.shared_secret("radixlab_x448", x448.BYTES, x448.x448)(
        name="x448", curve=_CURVE448, recipe=_LADDERS.shared_secret, declaration=_X448
    ),
    schemes.public_key("radixlab_x448_keygen", x448.BYTES, x448.public_key)(
        name="x448-keygen",
        curve=replace(_CURVE448, refusal=_unless_ladder),
        recipe=_LADDERS.public_key,
        declaration=_KEYGEN,
        tables=_LADDERS.table_bytes,
        reads=frozenset({"inversion", "fixed-base"}),
    ),
)
