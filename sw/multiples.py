"""P + kQ and 3^n·P as whole operations, for any prime and any Montgomery curve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from random import Random

from radixlab.models import x_only
from radixlab.models.core import Core
from radixlab.models.errors import UsageError
from radixlab.models.program import Source
from radixlab.sw import library
from radixlab.sw.ir.routine import WORD_BITS
from radixlab.sw.representation import KernelSpec
from radixlab.sw.sources import Sources
from radixlab.sw.suites.base import Workload
from radixlab.sw.suites.parts import number_words
from radixlab.sw.suites.walks import Argument, Walk, add_walk

# What the C function returns.
_FINITE, _INFINITY, _NO_POINT = range(3)
_REMARK = """\
/* {meaning} Numbers have {words} words, lowest first.
   Returns 0; or 1 for the point at infinity; or 2 if a difference was infinity or had x = 0. */
{signature};"""


@dataclass(frozen=True)
class Multiple:
    """`walk` takes the count of steps, and `reference` that, a24, p and the `arguments`."""

    arguments: tuple[str, ...]
    walk: Callable[[int], Walk]
    reference: Callable[..., x_only.Point]

    @property
    def has_scalar(self) -> bool:
        return "k" in self.arguments


def _tripling(step: str, once: Callable[[x_only.Point, int, int], x_only.Point]) -> Multiple:
    return Multiple(
        ("x",),
        lambda n: Walk(step, {"x": Argument(0), "z": 1}, range(n), result=""),
        lambda n, a24, p, x: reduce(lambda point, _: once(point, a24, p), range(n), (x, 1)),
    )


_P, _Q, _DIFFERENCE = map(Argument, range(3))
MULTIPLES = {
    "three-point": Multiple(
        ("xp", "xq", "xd", "k"),
        lambda n: Walk(
            "three-point-step",
            {"xq": _Q, "zq": 1, "x2": _P, "z2": 1, "x3": _DIFFERENCE, "z3": 1},
            range(n),
            odd_result="3",
        ),
        lambda n, a24, p, xp, xq, xd, k: x_only.three_point(k % 2**n, xp, xq, xd, a24, p),
    ),
    "three-point-classical": Multiple(
        ("xp", "xq", "xd", "k"),
        lambda n: Walk(
            "three-point-classical-step",
            {
                "x1": _Q,
                "x2": 1,
                "z2": 0,
                "x3": _Q,
                "z3": 1,
                "xw": _P,
                "zw": 1,
                "d0": _P,
                "d1": _DIFFERENCE,
            },
            range(n - 1, -1, -1),
            result="w",
        ),
        lambda n, a24, p, xp, xq, xd, k: x_only.three_point_classical(
            k % 2**n, n, xp, xq, xd, a24, p
        ),
    ),
    "triple": _tripling("triple-step", lambda at, a24, p: x_only.triple(at, 2 * (a24 - 1), 1, p)),
    "triple-classical": _tripling(
        "triple-classical-step", lambda at, a24, p: x_only.triple_classical(at, a24, 1, p)
    ),
}


def sources(operation: str, spec: KernelSpec, core: Core) -> tuple[Source, ...]:
    library.sources((), spec, core)  # Refuses a core that cannot run the backend.
    multiple, steps, files = MULTIPLES[operation], _steps(operation, spec), Sources(core)
    if int(spec.options["a24"]) % spec.prime.value < 2:
        raise UsageError(f"a24 is 0 or 1 modulo {spec.prime.brief}, so the curve is singular.")
    name, scalar = operation.replace("-", "_"), ", const uint64_t *scalar" * multiple.has_scalar
    parameters = f"uint64_t *result, const uint64_t *numbers{scalar}"
    meaning = (
        f"The x of P + kQ, from those of P, Q and P - Q, and {steps} bits of k."
        if multiple.has_scalar
        else f"The x of 3^{steps} P, from that of P."
    )
    walk = multiple.walk(steps)
    add_walk(files, spec, walk, "multiple.c", name, meaning=meaning, parameters=parameters)
    signature = f"int radixlab_{name}({parameters})"
    remark = _REMARK.format(meaning=meaning, words=number_words(spec), signature=signature)
    files.declarations[remark] = True
    return files.with_header(spec.label)


def call(operation: str, spec: KernelSpec) -> str:
    """What `bench` does. The word after the result gets the return value."""
    inputs = "bench_input, " * MULTIPLES[operation].has_scalar + "bench_secret"
    function = f"radixlab_{operation.replace('-', '_')}"
    return f"bench_output[{number_words(spec)}] = {function}(bench_output, {inputs})"


def workload(operation: str, spec: KernelSpec, numbers: Sequence[int]) -> Workload:
    multiple, steps, p = MULTIPLES[operation], _steps(operation, spec), spec.prime.value
    x, z = multiple.reference(steps, int(spec.options["a24"]), p, *numbers)
    outcome = _FINITE if z % p else _INFINITY if x % p else _NO_POINT
    size = 8 * number_words(spec)
    *public, secret = ((each % p).to_bytes(size, "little") for each in numbers)
    if multiple.has_scalar:
        secret = numbers[-1].to_bytes(8 * -(-steps // WORD_BITS), "little")
    expected = x_only.affine((x, z), p).to_bytes(size, "little") + outcome.to_bytes(8, "little")
    return Workload(secret, b"".join(public), expected)


def usual_arguments(operation: str, spec: KernelSpec) -> list[int]:
    """The fixed random ones that are timed."""
    random, p, a24 = Random(25519), spec.prime.value, int(spec.options["a24"])
    x, m = random.randrange(1, p), random.randrange(2, p + 2)
    if not MULTIPLES[operation].has_scalar:
        return [x]
    xp, xd = (x_only.affine(x_only.multiple(k, x, a24, p), p) for k in (m, m - 1))
    return [xp, x, xd, random.getrandbits(_steps(operation, spec))]


def check(operation: str, spec: KernelSpec, numbers: Sequence[int]) -> None:
    """Raises unless a user's arguments mean something."""
    if not MULTIPLES[operation].has_scalar:
        return
    (xp, xq, xd, k), steps = numbers, _steps(operation, spec)
    if not 0 <= k < 1 << steps:
        raise UsageError(f"K runs from 0 to 2^{steps} − 1. For more bits, give --option steps=N.")
    if not x_only.is_difference(xp, xq, xd, int(spec.options["a24"]), spec.prime.value):
        raise UsageError(
            "XD must be the x of P − Q, and no points with XP and XQ have that difference. "
            "Check the three numbers, --prime and --option a24."
        )


def show(output: bytes) -> str:
    x, outcome = (int.from_bytes(part, "little") for part in (output[:-8], output[-8:]))
    if outcome == _NO_POINT:
        raise UsageError(
            "These inputs are exceptional: a differential addition met a difference that is "
            "infinity or has x = 0. Give other points, or try the other ladder or formula."
        )
    return "infinity" if outcome == _INFINITY else hex(x)


def _steps(operation: str, spec: KernelSpec) -> int:
    usual = spec.prime.value.bit_length() if MULTIPLES[operation].has_scalar else 1
    return spec.options.number("steps", usual)
