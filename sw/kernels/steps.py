"""The kernels of the steps on a Montgomery curve."""

from functools import partial

from radixlab.models.prime import P448
from radixlab.sw.backends import BACKENDS
from radixlab.sw.curves.steps import STEPS
from radixlab.sw.fields.lanes import chunks
from radixlab.sw.ir.routine import Address
from radixlab.sw.kernels.base import Definition, Kernel, finished
from radixlab.sw.kernels.field import LADDER_STEP, has_small_a24
from radixlab.sw.kernels.points import load, store
from radixlab.sw.representation import KernelSpec


def _kernel(operation: str, spec: KernelSpec) -> Kernel:
    """Its arguments are `state` and, if the step has them, `given` and `swap`."""
    spec = spec.with_options(BACKENDS[spec.backend].for_ladder(spec.options))
    step, field = STEPS[operation], spec.new_field()
    pairs = list(chunks(step.state, min(field.lanes, 2)))
    given = [[name] for name in (*step.given, *step.full_constants(spec))]
    loaded = load(field, "state", pairs) + (load(field, "given", given) if given else [])
    values = {**step.curve(spec), **{each.name: each for group in loaded for each in group}}
    swap = field.ir.load_choice(Address("swap", 0), "swap") if step.swaps else None
    store(field, "state", pairs, step.on(field, values, swap))
    arguments = ("state", *["given"] * bool(given), *["swap"] * step.swaps)
    return finished(field, spec, operation, arguments, may_alias=False)


def _serves(name: str, spec: KernelSpec) -> bool:
    """Where the options ask for the step, or the prime's key generation uses it."""
    if not spec.options.on("carries"):
        return False
    if spec.options["curve-constant"] != "auto" or not has_small_a24(spec):
        return True
    by_ladder = spec.options["fixed-base"] == "ladder" or spec.prime == P448
    return by_ladder and name == "fixed-base-step"


DEFINITIONS = tuple(
    Definition(name, partial(_kernel, name), partial(_serves, name))
    for name in STEPS
    if name != LADDER_STEP.name
)
