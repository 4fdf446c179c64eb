"""Montgomery form on full words, for any odd prime. Limbs hold a value times R = 2^(64·limbs)."""

from radixlab.models.radix import Radix
from radixlab.sw.fields.forms.bounded import BoundedField
from radixlab.sw.fields.reductions import residues
from radixlab.sw.ir.numbers import Number


class SaturatedMontgomeryField(BoundedField):
    lazy_from = 2

    @staticmethod
    def factor_of(radix: Radix) -> int:
        return 1 << radix.bits

    @property
    def _lazy_limit(self) -> int:
        """Just below 2p, so that adding 2p keeps a difference positive."""
        return 2 * self.prime.value - (self.prime.value >> 8)

    def _reduced_product(self, name: str, product: Number) -> Number:
        """Only the lower half is divided by R, so no carry runs through the upper one."""
        low, high = self._halves(product)
        for _ in range(self.radix.limbs):
            low = residues.divided_by_a_word(self._words(name), low, self.prime.value)
        return self._total(name, low, high)

    def _smaller(self, name: str, number: Number) -> Number:
        """For what is not to be divided by R: a multiple by a small constant, or a loose sum."""
        (low, high), multiword = self._halves(number), self._words(name)
        if self._limit == self._full and high.high * self._wrap <= self._full:
            wrap = Number.of(multiword.constant(self._wrap))
            return self._total(name, low, multiword.product(high, wrap))
        return residues.remainder(multiword, number, self.prime.value)


FIELDS = {("montgomery", "saturated"): SaturatedMontgomeryField}
