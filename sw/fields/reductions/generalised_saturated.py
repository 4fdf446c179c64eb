"""2^k − c on full words, by folding: the bits above 2^k come back multiplied by c."""

from functools import partial

from radixlab.sw.fields.forms import folds
from radixlab.sw.fields.forms.bounded import BoundedField
from radixlab.sw.ir import numbers
from radixlab.sw.ir.facts import Fact
from radixlab.sw.ir.numbers import Number, scaled, whole, words_for
from radixlab.sw.ir.routine import WORD_BITS
from radixlab.sw.ir.words import WORD


class SaturatedFoldingField(BoundedField):
    @property
    def _lazy_limit(self) -> int:
        return (1 << self.prime.bits) + (1 << self.prime.bits - 8)

    def _product(self, name: str, f: Number, g: Number) -> Number:
        if self.options["method"] != "karatsuba":
            return super()._product(name, f, g)
        # With φ = 2^(k/2), φ² ≡ φ + 1, so the middle term needs only one product taken from it.
        half, multiword = self.prime.bits // 2, self._words(name)

        def parts(x: Number) -> tuple[Number, ...]:
            low, high = self._bits(name, x, 0, half), self._bits(name, x, half)
            return low, high, multiword.sum(low, high)

        fs = parts(f)
        gs = fs if g is f else parts(g)
        low, high, both = map(partial(super()._product, name), fs, gs)
        (f0, f1, _), (_, g1, g01) = fs, gs
        crossed = f0.fact.times(g1.fact).plus(f1.fact.times(g01.fact))
        middle = whole(multiword.add(list(both.words), low.words, subtracts=True), crossed)
        piece = (0, len(middle.words) * WORD_BITS, half)
        raised = numbers.moved(self.ir, middle, [piece], partial(self.limb_name, "middle"))
        return multiword.sum(multiword.sum(low, high), whole(raised, scaled(crossed, 1 << half)))

    def _has_karatsuba(self) -> bool:
        half, odd = divmod(self.prime.bits, 2)
        return not odd and self.prime.c == (1 << half) + 1

    def _reduced_product(self, name: str, product: Number) -> Number:
        return product

    def _smaller(self, name: str, number: Number) -> Number:
        k, c, multiword = self.prime.bits, self.prime.c, self._words(name)
        by_product = c < WORD and c.bit_count() > 1
        # Cutting between words saves the shifts.
        if by_product and self._wrap < WORD and len(number.words) > self.radix.limbs + 1:
            low, high = self._halves(number)
            return multiword.plus_row(low, self.ir.constant(self._wrap), high)
        low = self._bits(name, number, 0, k)
        is_last = k == self.radix.bits and (number.high >> k) * c <= self._full
        onto = Number.of([]) if is_last else low
        if by_product:
            total = multiword.plus_row(onto, self.ir.constant(c), self._bits(name, number, k))
        else:
            total = self._plus_rows(name, onto, number)
        if not is_last:
            return total
        return (
            self._total(name, low, total) if total.high <= self._full else multiword.sum(low, total)
        )

    def _plus_rows(self, name: str, onto: Number, number: Number) -> Number:
        """`onto`, plus what the number's bits above 2^k are worth."""
        multiword, fact = self._words(name), onto.fact
        rows = folds.plan(self.prime, number.high.bit_length())
        for (start, stop), weight in folds.weights(rows).items():
            fact = fact.plus(scaled(numbers.bits(self.ir, number, start, stop), weight))
        offset = max(-fact.low + fact.low % self.prime.value, 0)
        fact = fact.plus(Fact.constant(offset))
        total = multiword.sized(onto.words, words_for(fact.high))
        for row in rows:
            pieces = (piece[1:] for piece in row)
            terms = numbers.moved(self.ir, number, pieces, partial(self.limb_name, "fold"))
            total = multiword.add(total, terms, subtracts=row[0].sign < 0)
        return whole(multiword.add(total, multiword.constant(offset)), fact)

    def _bits(self, name: str, number: Number, start: int, end: int | None = None) -> Number:
        return numbers.extracted(self.ir, number, start, end, partial(self.limb_name, name))


FIELDS = {("generalised-mersenne", "saturated"): SaturatedFoldingField}
