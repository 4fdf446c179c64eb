"""Sources that the protocols of every curve need."""

from radixlab.models.errors import UsageError
from radixlab.sw.fields import divsteps
from radixlab.sw.fields.base import Placement
from radixlab.sw.fields.inversion import inversion_chain
from radixlab.sw.ir.floats import to_word
from radixlab.sw.ir.routine import WORD_BITS, Datapath
from radixlab.sw.kernels.choosing import serial_of
from radixlab.sw.protocols.base_tables import as_words
from radixlab.sw.protocols.sources import Sources, layout
from radixlab.sw.representation import KernelSpec


def true_word(datapath: Datapath) -> int:
    """What a ladder step takes in each lane of `swap`, to swap."""
    return to_word(1) if datapath.mantissa_bits else (1 << WORD_BITS) - 1


def prefixes(spec: KernelSpec) -> dict[str, str]:
    return {
        "prefix": f"radixlab_{spec.backend}",
        "serial_prefix": f"radixlab_{serial_of(spec).backend}",
    }


def add_inversion(files: Sources, spec: KernelSpec) -> None:
    if spec.options["inversion"] == "fermat":
        meaning = "Inversion by Fermat's little theorem. It maps 0 to 0."
        files.add_power("invert", meaning, inversion_chain(spec.prime), spec)
    elif spec.target.datapath.mantissa_bits:
        raise UsageError(
            f"inversion=divsteps needs integer limbs, and backend {spec.backend} has floats. "
            "Drop that option, or choose an integer backend."
        )
    else:
        _add_divsteps(files, spec)


def _add_divsteps(files: Sources, spec: KernelSpec) -> None:
    """2^k − c is folded in place. Any other family goes through element.h."""
    files.add_kernel("mul", spec)
    square, batches = files.add_kernel("square", spec), divsteps.Batches.of(spec.prime)
    folds = spec.family == "pseudo-mersenne"
    files.add_file("words.h")
    if not folds:
        add_conversions(files, spec)
    takes, gives = (
        [placement.positions if folds else coding(placement, spec) for placement in side]
        for side in (square.inputs, square.outputs)
    )
    values = {
        "folds": folds,
        "prime": spec.prime,
        "prime_limbs": batches.balanced(spec.prime.value),
        "minus_inverse": _minus_inverse(spec),
        "needed": divsteps.steps_needed(spec.prime),
        "batches": batches,
        "run": divsteps.STEPS_IN_A_WORD,
        "has_cmov": spec.target.isa == "x86-64",
        "offsets": spec.radix.offsets,
        "takes": takes,
        "gives": gives,
    }
    meaning = "Inversion by Bernstein and Yang's divsteps. It maps 0 to 0."
    files.add_function("invert", meaning, "divsteps.c", spec, values)


def add_conversions(files: Sources, spec: KernelSpec) -> None:
    """element.h, which moves numbers into and out of the integer limbs of any family."""
    modulus = as_words(spec.prime.value, number_words(spec))
    files.add_file("words.h")
    files.add_template("element.h", modulus=modulus, minus_inverse=_minus_inverse(spec))


def coding(placement: Placement, spec: KernelSpec) -> str:
    """The initialiser of element.h's `struct coding` for an element that lies at `placement`."""
    p, count = spec.prime.value, number_words(spec)
    scale = 1 << WORD_BITS * (count + 1)
    factors = (as_words(scale * pow(spec.factor, power, p) % p, count) for power in (1, -1))
    lists = [", ".join(map(str, each)) for each in layout(placement, spec)]
    inward, outward = (", ".join(map(hex, factor)) for factor in factors)
    return f"{{{{{spec.limbs}, {{{lists[0]}}}, {{{lists[1]}}}}}, {{{inward}}}, {{{outward}}}}}"


def _minus_inverse(spec: KernelSpec) -> str:
    return hex(-pow(spec.prime.value, -1, 1 << WORD_BITS) % (1 << WORD_BITS))


def number_words(spec: KernelSpec) -> int:
    return -(-spec.prime.value.bit_length() // WORD_BITS)
