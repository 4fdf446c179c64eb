"""Diffie–Hellman and key generation on any curve y² = x³ − 3x + b of prime order."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from random import Random

from radixlab.models.reference.weierstrass import Point, WeierstrassCurve
from radixlab.sw.fields.base import Placement
from radixlab.sw.kernels.catalogue import proved_kernel
from radixlab.sw.kernels.choosing import serial_of
from radixlab.sw.operations.kinds import schemes, sec1
from radixlab.sw.operations.kinds.base import Workload
from radixlab.sw.operations.kinds.protocol import BY_TABLE, Call, Curve, Protocol
from radixlab.sw.protocols.base_tables import as_words, laid_out
from radixlab.sw.protocols.parts import add_inversion, prefixes
from radixlab.sw.protocols.places import Place, add_numbers
from radixlab.sw.protocols.sources import Sources, words
from radixlab.sw.representation import KernelSpec

# So many digits share a row of key generation's table, at the cost of a few doublings.
_PASSES = 4
_DOUBLINGS = {
    "complete": ("complete-double",),
    "jacobian": ("jacobian-enter", "jacobian-double", "jacobian-leave"),
}


@dataclass(frozen=True)
class _Shape:
    """A scalar's digits, and the words of the kernels' state and of a table's entries."""

    curve: WeierstrassCurve
    spec: KernelSpec

    @property
    def window(self) -> int:
        return int(self.spec.options["window"])

    @property
    def digits(self) -> int:
        return -(-self.curve.order.bit_length() // self.window)

    @property
    def entries(self) -> int:
        return 1 << self.window - 1

    @property
    def rows(self) -> int:
        return -(-self.digits // _PASSES)

    @property
    def chunk(self) -> int:
        """The words of the widest vector that C may use."""
        target = self.spec.target
        return 4 if "avx2" in target.features else 2 if target.isa == "x86-64" else 1

    @cached_property
    def places(self) -> dict[str, Placement]:
        return {place.name: place for place in proved_kernel("complete-add", self.spec).inputs}

    @property
    def point(self) -> int:
        return self.places["X"].positions[0]

    @property
    def addend(self) -> int:
        return self.places["X2"].positions[0]

    @property
    def affine_words(self) -> int:
        return self.places["Z"].positions[0] - self.point

    def odd_multiples(self, point: Point) -> Iterator[int]:
        """A row of key generation's table."""
        step, places = self.curve.add(point, point), [self.places["X"], self.places["Y"]]
        for _ in range(self.entries):
            assert point
            entry = laid_out(self.spec, places, point)[self.point :]
            yield from entry + [0] * (self.affine_words - len(entry))
            point = self.curve.add(point, step)


def _shared_parts(files: Sources, shape: _Shape) -> None:
    curve, spec, serial = shape.curve, shape.spec, serial_of(shape.spec)
    add = files.add_kernel("complete-add", spec)
    for operation in _DOUBLINGS[spec.options["doubling"]]:
        files.add_kernel(operation, spec)
    add_inversion(files, serial)
    add_numbers(files, spec)
    mul = proved_kernel("mul", serial)
    files.add_template(
        "weierstrass.h",
        curve=curve,
        shape=shape,
        lanes=add.routine.datapath.lanes,
        order=as_words(curve.order, spec.words),
        b=as_words(curve.b, spec.words),
        point=[Place(files, spec, shape.places[name]) for name in "XYZ"],
        curve_b=Place(files, spec, shape.places["b"]),
        serial=Place(files, serial, mul.inputs[0]),
        serial_words=words(mul.routine, "h"),
        jacobian=spec.options["doubling"] == "jacobian",
        **prefixes(spec),
    )
    files.link_next(add)


def _ecdh(curve: WeierstrassCurve, function: str, files: Sources, spec: KernelSpec) -> None:
    _shared_parts(files, _Shape(curve, spec))
    files.add_kernel("sub", serial_of(spec))
    files.add_template("weierstrass_ecdh.c", curve=curve, function=function, **prefixes(spec))


def _keygen(curve: WeierstrassCurve, function: str, files: Sources, spec: KernelSpec) -> None:
    _shared_parts(files, shape := _Shape(curve, spec))
    rows = []
    point: Point = curve.base
    for _ in range(shape.rows):
        rows.append(list(shape.odd_multiples(point)))
        point = curve.multiple(1 << _PASSES * shape.window, point)
    values = {"curve": curve, "function": function, "shape": shape, "passes": _PASSES}
    files.add_template("weierstrass_keygen.c", rows=rows, **values)


def _ecdh_bytes(curve: WeierstrassCurve, spec: KernelSpec) -> tuple[int, int]:
    shape = _Shape(curve, spec)
    return 0, 8 * shape.entries * -(-(shape.addend - shape.point) // shape.chunk) * shape.chunk


def _keygen_bytes(curve: WeierstrassCurve, spec: KernelSpec) -> tuple[int, int]:
    shape = _Shape(curve, spec)
    return 8 * shape.rows * shape.entries * shape.affine_words, 0


def _refusal(curve: WeierstrassCurve, spec: KernelSpec) -> str | None:
    if spec.target.datapath.mantissa_bits:
        return f"{curve.name} needs an integer backend, and {spec.backend} has floats."
    if spec.options["lookup"] != "auto":
        return f"{curve.name} has one kind of lookup, by masks. Drop the option lookup."
    return None


_ECDH = """\
/* Diffie-Hellman on {name} in SEC 1's bytes, highest first. The scalar and the shared x have
   {size}, and the point {point}: 04, x and y. Returns 0, or else -1 with `shared` all zero if the
   point is invalid or the scalar is not from 1 to n - 1. The arrays may overlap. */
int {prefix}_ecdh(unsigned char *shared, const unsigned char *scalar,
                       const unsigned char *point);"""
_KEYGEN = """\
/* The public key on {name} of a scalar of {size} bytes, highest first. It has {point}: 04, x and y.
   Returns 0, or else -1 with `key` all zero if the scalar is not from 1 to n - 1. */
int {prefix}_keygen(unsigned char *key, const unsigned char *scalar);"""


def protocols_of(name: str, curve: WeierstrassCurve) -> tuple[Protocol, Protocol]:
    """NAME-ecdh and NAME-keygen."""
    prefix, size = f"radixlab_{name}", curve.size
    blanks = {"name": curve.name, "prefix": prefix, "size": size, "point": 1 + 2 * size}
    served = Curve(curve.name, curve.prime, refusal=partial(_refusal, curve))
    readers = {"scalar": partial(sec1.read_scalar, curve), "point": partial(sec1.read_point, curve)}

    def scalar(random: Random) -> bytes:
        return random.randrange(1, curve.order).to_bytes(size)

    def exchange(secret: bytes, point: bytes) -> Workload:
        return Workload(secret, point, curve.shared_secret(secret, point))

    ecdh = Protocol(
        name=f"{name}-ecdh",
        curve=served,
        reads=BY_TABLE | {"doubling"},
        sizes={"scalar": size, "point": 1 + 2 * size},
        workload=exchange,
        recipe=partial(_ecdh, curve, f"{prefix}_ecdh"),
        declaration=_ECDH.format(**blanks),
        call=lambda _: Call(f"{prefix}_ecdh(bench_output, bench_secret, bench_input)"),
        usual=lambda random, _: exchange(scalar(random), curve.public_key(scalar(random))),
        readers=readers,
        tables=partial(_ecdh_bytes, curve),
    )
    keygen: Protocol = schemes.public_key(f"{prefix}_keygen", size, curve.public_key)(
        name=f"{name}-keygen",
        curve=served,
        reads=ecdh.reads,
        recipe=partial(_keygen, curve, f"{prefix}_keygen"),
        declaration=_KEYGEN.format(**blanks),
        usual=lambda random, _: keygen.workload(scalar(random)),
        readers=readers,
        tables=partial(_keygen_bytes, curve),
    )
    return ecdh, keygen
