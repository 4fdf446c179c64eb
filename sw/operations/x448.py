"""X448."""

from dataclasses import replace

from radixlab.models.prime import P448
from radixlab.models.reference import x448
from radixlab.sw.operations.kinds import schemes
from radixlab.sw.operations.kinds.protocol import Curve
from radixlab.sw.protocols.ladder_keys import LadderKeys
from radixlab.sw.protocols.sources import Sources
from radixlab.sw.protocols.walks import Argument, Walk, add_walk, unless_integer_limbs
from radixlab.sw.representation import KernelSpec


def _unless_ladder(spec: KernelSpec) -> str | None:
    if spec.options["fixed-base"] == "edwards":
        return "x448-keygen has only the ladder. Drop fixed-base=edwards."
    return unless_integer_limbs(spec)


def _x448(files: Sources, spec: KernelSpec) -> None:
    point = Argument(0)
    start: dict[str, int | Argument] = {"x1": point, "x2": 1, "z2": 0, "x3": point, "z3": 1}
    add_walk(files, spec, Walk("ladder-step", start, range(447, -1, -1)), "x448.c", "x448")


_CURVE448 = Curve("Curve448", P448, x448.A24, unless_integer_limbs)
_KEYS = LadderKeys("x448", x448.BASE_X, lowest_bit=2, top_bit=447)
_X448 = """\
/* RFC 7748's X448: 56 bytes each; returns -1 if the result is all zero. */
int radixlab_x448(unsigned char *shared, const unsigned char *scalar, \
const unsigned char *point);"""
_KEYGEN = """\
/* X448 of the base point: 56 bytes each. */
int radixlab_x448_keygen(unsigned char *key, const unsigned char *scalar);"""

OPERATIONS = (
    schemes.shared_secret("radixlab_x448", x448.BYTES, x448.x448)(
        name="x448", curve=_CURVE448, recipe=_x448, declaration=_X448
    ),
    schemes.public_key("radixlab_x448_keygen", x448.BYTES, x448.public_key)(
        name="x448-keygen",
        curve=replace(_CURVE448, refusal=_unless_ladder),
        recipe=_KEYS.recipe,
        declaration=_KEYGEN,
        tables=_KEYS.table_bytes,
        reads=frozenset({"inversion", "fixed-base"}),
    ),
)
