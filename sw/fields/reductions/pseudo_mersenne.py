"""2^k ± c for a small c. The other families build on these fields."""

from radixlab.models.errors import UsageError
from radixlab.models.prime import Prime
from radixlab.models.radix import Radix
from radixlab.sw.fields.forms.floating import FloatField
from radixlab.sw.fields.forms.saturated import SaturatedField
from radixlab.sw.fields.forms.unsaturated import PreshiftedField, UnsaturatedField
from radixlab.sw.fields.reductions.generalised_saturated import SaturatedFoldingField
from radixlab.sw.ir.builder import Builder
from radixlab.sw.options import Options


class SaturatedByOption(SaturatedField):
    """With sums=lazy, the prime is folded at 2^k, as a generalised Mersenne prime is."""

    def __new__(  # type: ignore[misc]
        cls, ir: Builder, prime: Prime, radix: Radix, options: Options
    ) -> SaturatedField:
        if options["sums"] != "lazy":
            return super().__new__(cls)
        if prime.c < 0:
            raise UsageError(
                f"sums=lazy folds primes below a power of two, and {prime} is above one. "
                "Drop that option, or add family=montgomery."
            )
        return SaturatedFoldingField(ir, prime, radix, options)


FIELDS = {
    ("pseudo-mersenne", "unsaturated"): UnsaturatedField,
    ("pseudo-mersenne", "saturated"): SaturatedByOption,
    ("pseudo-mersenne", "preshifted"): PreshiftedField,
    ("pseudo-mersenne", "floating"): FloatField,
}
