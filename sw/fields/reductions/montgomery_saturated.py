"""Montgomery form on full words, for any odd prime. Limbs hold a value times R = 2^(64·limbs)."""

from functools import cached_property

from radixlab.models.radix import Radix
from radixlab.sw.fields.forms.bounded import BoundedField
from radixlab.sw.ir import numbers, words
from radixlab.sw.ir.numbers import Number, digits, scaled, whole, words_for
from radixlab.sw.ir.words import WORD

# An estimate of a quotient reads p to this many bits, and removes at most so many of a number.
_GUARD_BITS, _QUOTIENT_BITS = 9, 46


def as_difference(p: int) -> tuple[int, int]:
    """p = added − taken, with as few words as may be that need a product.

    Words of all ones become zeros: 2^372·3^239 − 1 takes 1, and P-384 takes 2^384 − p.
    """
    ones = [digit == WORD - 1 for digit in digits(p)]
    runs = sum(WORD**i for i, full in enumerate(ones) if full and not (i and ones[i - 1]))

    def cost(taken: int) -> int:
        """Roughly in instructions. All but the lowest word of `taken` need a chain of borrows."""
        products = sum(min(3, digit**2) for part in (p + taken, taken) for digit in digits(part))
        return products + len(ones) * (taken > 1)

    taken = min((*(-p % WORD**i for i in range(len(ones) + 1)), runs), key=cost)
    return p + taken, taken


class SaturatedMontgomeryField(BoundedField):
    lazy_from = 2

    @staticmethod
    def factor_of(radix: Radix) -> int:
        return 1 << radix.bits

    @property
    def _lazy_limit(self) -> int:
        """Just below 2p, so that adding 2p keeps a difference positive."""
        return 2 * self.prime.value - (self.prime.value >> 8)

    @cached_property
    def _parts(self) -> tuple[int, int]:
        return as_difference(self.prime.value)

    def _reduced_product(self, name: str, product: Number) -> Number:
        """Only the lower half is divided by R, so no carry runs through the upper one."""
        low, high = self._halves(product)
        for _ in range(self.radix.limbs):
            low = self._divided_by_a_word(name, low)
        return self._total(name, low, high)

    def _divided_by_a_word(self, name: str, number: Number) -> Number:
        """(number + m·p) / 2^64, for the m that makes it exact."""
        p, (added, taken), multiword = self.prime.value, self._parts, self._words(name)
        m = numbers.digit(self.ir, number.words[0], -pow(p, -1, WORD) % WORD, "m")
        fact = number.fact.plus(scaled(m.value.fact(), p))
        size = words_for(fact.high)
        row = multiword.add_row(multiword.sized([], size), m.value, multiword.constant(taken))
        total = multiword.sized(number.words, size)
        total = multiword.add_row(total, m.value, multiword.constant(added))
        # The lowest words are equal, so subtracting them would give nothing, not even a borrow.
        _, *upper = multiword.add(total, row[1:], 1, subtracts=True)
        return numbers.shifted_down(total[0].fact().minus(row[0].fact()), upper, fact, m, p)

    def _smaller(self, name: str, number: Number) -> Number:
        """For what is not to be divided by R: a multiple by a small constant, or a loose sum."""
        (low, high), multiword = self._halves(number), self._words(name)
        if self._limit == self._full and high.high * self._wrap <= self._full:
            wrap = Number.of(multiword.constant(self._wrap))
            return self._total(name, low, multiword.product(high, wrap))
        excess = number.high.bit_length() - self.prime.value.bit_length()
        return self._remainder(name, number, self.prime.value << max(excess - _QUOTIENT_BITS, 0))

    def _remainder(self, name: str, number: Number, modulus: int) -> Number:
        """Barrett's: number − q·modulus, with q estimated from the top bits. Below 1.01·modulus."""
        ir, multiword = self.ir, self._words(name)
        cut = max(modulus.bit_length() - _GUARD_BITS, 0)
        reciprocal, error = divmod(WORD << cut, modulus)
        (top,) = numbers.extracted(ir, number, cut, None, lambda _: "top").words
        rest, quotient = words.halves(ir, ir.mul_wide(top, ir.constant(reciprocal)), "rest", "q")
        # 2^64 times the remainder is a sum of three terms, none of which is negative or large.
        fact = scaled(numbers.bits(ir, number, 0, cut), WORD).plus(scaled(top.fact(), error))
        fact = numbers.divided(fact.plus(scaled(rest.fact(), modulus)), WORD)
        size = words_for(fact.high)
        row = multiword.add_row(multiword.sized([], size), quotient, multiword.constant(modulus))
        return whole(multiword.add(multiword.sized(number.words, size), row, subtracts=True), fact)


FIELDS = {("montgomery", "saturated"): SaturatedMontgomeryField}
