"""Sums and products of numbers of any length, in the way that a machine's carries allow.

A method on words works modulo 2^(64·size). One on numbers proves its result whole.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat

from radixlab.sw.fields.products.rows import ROWS_BY_CARRY_CHAINS, Words
from radixlab.sw.ir import words
from radixlab.sw.ir.builder import Builder
from radixlab.sw.ir.facts import Value
from radixlab.sw.ir.numbers import Number, digits, moved, scaled, whole, words_for
from radixlab.sw.ir.routine import WORD_BITS
from radixlab.sw.ir.words import WORD


def _is(word: Value, number: int) -> bool:
    return word.fact().poly.terms == ({(): number} if number else {})


class Multiword:
    """`label` names the word at an index."""

    def __init__(self, ir: Builder, label: Callable[[int], str]) -> None:
        self.ir, self.label, self.zero = ir, label, ir.constant(0)

    def constant(self, number: int) -> Words:
        return [self.ir.constant(digit) for digit in digits(number)]

    def sized(self, number: Sequence[Value], size: int) -> Words:
        return [*number[:size], *[self.zero] * (size - len(number))]

    def sum(self, a: Number, b: Number) -> Number:
        fact = a.fact.plus(b.fact)
        return whole(self.add(self.sized(a.words, words_for(fact.high)), b.words), fact)

    def plus_row(self, number: Number, factor: Value, g: Number, start: int = 0) -> Number:
        """number + factor · g · 2^(64·start)."""
        fact = number.fact.plus(scaled(factor.fact().times(g.fact), WORD**start))
        total = self.sized(number.words, words_for(fact.high))
        return whole(self.add_row(total, factor, g.words, start), fact)

    def product(self, f: Number, g: Number) -> Number:
        total = Number.of([])
        for start, factor in enumerate(f.words):
            total = self.plus_row(total, factor, g, start)
        return whole(total.words, f.fact.times(g.fact))

    def square(self, f: Number) -> Number:
        """The products above the diagonal, doubled, and then the squares on it."""
        if len(f.words) < 2 or not all(word.high for word in f.words):
            return self.product(f, f)
        cross, size = Number.of([]), 2 * len(f.words)
        for i, factor in enumerate(f.words[:-1]):
            cross = self.plus_row(cross, factor, Number.of(f.words[i + 1 :]), 2 * i + 1)
        if self.ir.datapath.carry_chains == 1:
            # A machine with mulx but no adx takes two uops for adc, and one for a double shift.
            doubled = moved(self.ir, cross, [(0, size * WORD_BITS, 1)], self.label)
            diagonal = (half for x in f.words for half in words.row_product(self.ir, x, x))
            total = self.add(self.sized(doubled, size), diagonal)
        else:
            labels = [self.label(index) for index in range(size)]
            rows = ROWS_BY_CARRY_CHAINS[self.ir.datapath.carry_chains](self.ir, labels)
            total = rows.doubled_plus_diagonal(self.sized(cross.words, size - 1), list(f.words))
        return whole(total, f.fact.times(f.fact))

    def add(
        self, total: Words, terms: Iterable[Value], start: int = 0, subtracts: bool = False
    ) -> Words:
        """One chain. Each term is asked for only when the chain comes to it."""
        total, carry, coming = list(total), None, iter(terms)
        for at in range(start, len(total)):
            x, y = total[at], next(coming, self.zero)
            if _is(x, 0) and not subtracts:
                x, y = y, x
            if carry or not _is(y, 0):
                x, carry = words.with_carry(self.ir, x, y, carry, self.label(at), subtracts)
                carry = carry if carry.high else None
            total[at] = x
        return total

    def add_row(self, total: Words, factor: Value, g: Sequence[Value], start: int = 0) -> Words:
        """total + factor · g · 2^(64·start). A word of g that is 0 or 1 needs no product."""
        limbs = {at: x for at, x in enumerate(g, start) if at < len(total) and not _is(x, 0)}
        # These change the flags, so they are made before any chain starts.
        narrow = {at: word for at, x in limbs.items() if (word := self._narrow(factor, x))}
        if not limbs:
            return total
        if not self.ir.datapath.carry_chains:
            return self._add_wide_products(total, factor, limbs, narrow)
        is_dense = len(limbs) == max(limbs) - min(limbs) + 1 > 1 and not narrow
        if self.ir.datapath.carry_chains > 1 and is_dense and not _is(total[min(limbs)], 0):
            return self._add_in_two_chains(total, factor, limbs)
        # Every other product first: their halves make one number, so no row needs registers.
        while limbs:
            apart, free = {}, 0
            for at in list(limbs):
                if at >= free:
                    apart[at], free = limbs.pop(at), at + (1 if at in narrow else 2)
            total = self.add(total, self._side_by_side(factor, apart, narrow))
        return total

    def _narrow(self, factor: Value, limb: Value) -> Value | None:
        """The product, if it is by a constant and fits one word."""
        for a, b in ((factor, limb), (limb, factor)):
            if b.high and _is(b, b.high) and a.high * b.high < WORD:
                return self.ir.scale(a, b.high)
        return None

    def _side_by_side(
        self, factor: Value, limbs: dict[int, Value], narrow: dict[int, Value]
    ) -> Iterator[Value]:
        reached = 0
        for at, limb in limbs.items():
            yield from repeat(self.zero, at - reached)
            product = (narrow[at],) if at in narrow else words.row_product(self.ir, factor, limb)
            yield from product
            reached = at + len(product)

    def _add_in_two_chains(self, total: Words, factor: Value, limbs: dict[int, Value]) -> Words:
        ir, total = self.ir, list(total)
        _, highs, lows = words.cleared_carries(ir)
        for at in range(min(limbs), len(total)):
            low, high = (
                words.row_product(self.ir, factor, limbs[at])
                if at in limbs
                else (self.zero, self.zero)
            )
            total[at], lows = words.with_carry(ir, total[at], low, lows, self.label(at), flag=2)
            if at + 1 < len(total):
                total[at + 1], highs = words.with_carry(
                    ir, high, total[at + 1], highs, self.label(at + 1), flag=1
                )
        return total

    def _add_wide_products(
        self, total: Words, factor: Value, limbs: dict[int, Value], narrow: dict[int, Value]
    ) -> Words:
        """A product plus two words always fits two words."""
        ir, total, carry = self.ir, list(total), self.zero
        for at in range(min(limbs), max(limbs) + 1):
            is_wide = at in limbs and at not in narrow
            product = ir.mul_wide(factor, limbs[at]) if is_wide else narrow.get(at, self.zero)
            terms = [term for term in (product, total[at], carry) if not _is(term, 0)]
            column, *addends = terms or [self.zero]
            for addend in addends:
                column = ir.add(ir.widened(column), addend, [self.label(at)])
            total[at], carry = (
                words.halves(ir, column, self.label(at), "carry")
                if column.is_wide
                else (column, self.zero)
            )
        return self.add(total, [carry], max(limbs) + 1)
