"""Full 64-bit limbs. An element is any number that fits them, so every sum must be carried."""

from collections.abc import Sequence
from functools import cached_property

from radixlab.models.errors import ProofError, UsageError
from radixlab.models.prime import Prime
from radixlab.models.radix import Radix
from radixlab.sw.fields.base import Bounds, Field, Pair, Product
from radixlab.sw.fields.lanes import Element, Limb
from radixlab.sw.fields.products.rows import ROWS_BY_CARRY_CHAINS
from radixlab.sw.ir import words
from radixlab.sw.ir.facts import Value, power
from radixlab.sw.ir.routine import WORD_BITS, Phase
from radixlab.sw.ir.words import WORD


class SaturatedField(Field):
    @staticmethod
    def radix_of(prime: Prime, limbs: int) -> Radix:
        return Radix(WORD_BITS * limbs, limbs)

    @staticmethod
    def limb_counts(prime: Prime, multiplier_bits: int) -> Sequence[int]:
        return Field.limb_counts(prime, multiplier_bits)[:1]

    @cached_property
    def tight(self) -> Bounds:
        return ((0, WORD - 1),) * self.radix.limbs

    @property
    def _interleaves(self) -> bool:
        return super()._interleaves and not self.ir.datapath.has_flags

    @cached_property
    def _fold(self) -> int:
        """What a carry out of the top limb is worth: 38 for 2^255 − 19, and −190 for 2^255 + 95."""
        if self.prime.value >> self.radix.bits:
            raise ProofError(f"{self.radix.limbs} limbs of 64 bits cannot hold {self.prime}")
        fold = self.prime.c << self.radix.bits - self.prime.bits
        if abs(fold) >= WORD:
            raise ProofError(
                f"2^{self.radix.bits} is {power(fold)} modulo {self.prime}, "
                "but a saturated reduction needs it to fit one limb"
            )
        return fold

    @cached_property
    def _wrap(self) -> int:
        """The same, made positive."""
        return self._fold % self.prime.value

    def _add(self, names: Sequence[str], pairs: Sequence[Pair]) -> list[Element]:
        return [self._sum(names[0], *pairs[0], subtracts=False)]

    def _sub(self, names: Sequence[str], pairs: Sequence[Pair]) -> list[Element]:
        return [self._sum(names[0], *pairs[0], subtracts=True)]

    def _tighten(self, elements: Sequence[Element]) -> list[Element]:
        return list(elements)

    def _refuse_unsaturated_options(self, allowed: str = "") -> None:
        for key in ("carries", "chain", "method", "reduction", "offset", "order"):
            if key != allowed and key in dict(self.options.given):
                raise UsageError(f"Option {key} is for unsaturated limbs. Drop it, or give --form.")

    def _multiply(self, names: Sequence[str], products: Sequence[Product]) -> list[Element]:
        self._refuse_unsaturated_options()
        (name,), ((a, b, plus),) = names, products
        ir, labels, n = self.ir, self._labels(name), self.radix.limbs
        rows = ROWS_BY_CARRY_CHAINS[ir.datapath.carry_chains](ir, labels)
        if isinstance(b, int):
            *low, top = rows.add_row(words_of(plus) if plus else [], 0, ir.constant(b), words_of(a))
            return [self._reduced(name, low, top, self._fold)]
        product = rows.square(words_of(a)) if b is a else rows.product(words_of(a), words_of(b))
        fold = ir.constant(abs(self._fold))
        with ir.phase(Phase.REDUCTION):
            if self._fold > 0:
                *low, top = rows.add_row(product[:n], 0, fold, product[n:])
            else:
                # What is left over has a negative weight, so its fold is positive.
                *taken, top = rows.add_row([], 0, fold, product[n:])
                low, borrow, *_ = words.chain(ir, product[:n], taken, labels, subtracts=True)
                top, _ = words.with_carry(ir, top, ir.constant(0), borrow, labels[n])
        result = self._reduced(name, low, top, abs(self._fold))
        return [self._sum(name, result, plus, subtracts=False) if plus else result]

    def _sum(self, name: str, f: Element, g: Element, subtracts: bool) -> Element:
        ir, labels = self.ir, self._labels(name)
        with ir.phase(Phase.SUMS):
            first = words.chain(ir, words_of(f), words_of(g), labels, subtracts)
        with ir.phase(Phase.CARRIES):
            correction = words.if_carry(ir, first.carry, self._wrap)
            return self._finished(name, words.chain(ir, first.words, correction, labels, subtracts))

    def _reduced(self, name: str, low: list[Value], top: Value, factor: int) -> Element:
        """low + factor · top."""
        with self.ir.phase(Phase.REDUCTION):
            if top.high * abs(factor) < WORD:
                correction = [self.ir.scale(top, abs(factor))]
            else:
                wide = self.ir.mul_wide(self.ir.constant(abs(factor)), top)
                correction = list(words.halves(self.ir, wide, "low", "high"))
        with self.ir.phase(Phase.CARRIES):
            last = words.chain(self.ir, low, correction, self._labels(name), factor < 0)
            return self._finished(name, last)

    def _finished(self, name: str, last: words.Chain) -> Element:
        limbs = words.fold_last_carry(self.ir, last, self._wrap, self._labels(name))
        return Element(name, tuple(map(Limb.of, limbs)))

    def _labels(self, name: str) -> list[str]:
        return [self.limb_name(name, limb) for limb in range(2 * self.radix.limbs)]


def words_of(element: Element) -> list[Value]:
    return [Value(limb.registers, (limb.fact,)) for limb in element.limbs]
