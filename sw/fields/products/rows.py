"""Products of full words, a row at a time, in the way that a machine's carries allow."""

from collections.abc import Sequence

from radixlab.sw.ir import words
from radixlab.sw.ir.builder import Builder
from radixlab.sw.ir.facts import Value

Words = list[Value]


class Rows:
    """For a multiplier that spoils the carry flag, or a machine that has none."""

    def __init__(self, ir: Builder, labels: Sequence[str]) -> None:
        self.ir, self.labels = ir, labels

    def product(self, f: Words, g: Words) -> Words:
        product: Words = []
        for i, factor in enumerate(f):
            product = self.add_row(product, i, factor, g)
        return product

    def square(self, f: Words) -> Words:
        """The products above the diagonal, doubled, and then the squares on it."""
        cross = [self.ir.constant(0)]
        for i, factor in enumerate(f[:-1]):
            cross = self.add_row(cross, 2 * i + 1, factor, f[i + 1 :])
        return self.doubled_plus_diagonal(cross, f)

    def add_row(self, number: Words, start: int, factor: Value, g: Words) -> Words:
        """number + factor · g · 2^(64·start). A product plus two words always fits two words."""
        row: Words = []
        for j, limb in enumerate(g):
            total, label = self.ir.mul_wide(factor, limb), self.labels[start + j]
            for addend in (*number[start + j : start + j + 1], *row[j : j + 1]):
                total = self.ir.add(total, addend, [label])
            row[j:] = words.halves(self.ir, total, label, "carry")
        return number[:start] + row

    def _halves(self, a: Value, b: Value) -> tuple[Value, Value]:
        name = f"{a.fact().name}*{b.fact().name}"
        return words.halves(self.ir, self.ir.mul_wide(a, b), f"low({name})", f"high({name})")

    def _doubled(self, cross: Words) -> Words:
        longer = [*cross[1:], self.ir.constant(0)]
        return words.chain(self.ir, longer, longer, self.labels[1:]).words

    def doubled_plus_diagonal(self, cross: Words, f: Words) -> Words:
        doubled = self._doubled(cross)
        diagonal = [half for limb in f for half in self._halves(limb, limb)]
        total = words.chain(self.ir, doubled, diagonal[1:], self.labels[1:])
        return words.without_overflow(self.ir, [diagonal[0], *total.words], [total.carry])


class OneChainRows(Rows):
    """With mulx: one chain joins a row's products as they come, and a second adds the row."""

    def add_row(self, number: Words, start: int, factor: Value, g: Words) -> Words:
        ir, labels = self.ir, self.labels[start:]
        row, carry = list(self._halves(factor, g[0])), None
        for j, limb in enumerate(g[1:], 1):
            low, high = self._halves(factor, limb)
            row[j], carry = words.with_carry(ir, row[j], low, carry, labels[j])
            row.append(high)
        if carry:
            row[-1], _ = words.with_carry(ir, row[-1], ir.constant(0), carry, labels[len(g)])
        if not number[start:]:
            return number + row
        total = words.chain(ir, row, number[start:], labels)
        return words.without_overflow(ir, number[:start] + total.words, [total.carry])

    def doubled_plus_diagonal(self, cross: Words, f: Words) -> Words:
        doubled, total, carry = self._doubled(cross), list[Value](), None
        for limb in f:
            for word in self._halves(limb, limb):
                if at := len(total):
                    word, carry = words.with_carry(
                        self.ir, doubled[at - 1], word, carry, self.labels[at]
                    )
                total.append(word)
        assert carry
        return words.without_overflow(self.ir, total, [carry])


class TwoChainRows(OneChainRows):
    """With adcx and adox: one chain adds the products' high words, and the other their low ones."""

    def add_row(self, number: Words, start: int, factor: Value, g: Words) -> Words:
        if not number[start:]:
            return super().add_row(number, start, factor, g)
        ir, total = self.ir, list(number)
        zero, highs, lows = words.cleared_carries(ir)
        total.append(zero)
        for at, limb in enumerate(g, start):
            low, high = self._halves(factor, limb)
            total[at], lows = words.with_carry(ir, total[at], low, lows, self.labels[at], flag=2)
            total[at + 1], highs = words.with_carry(
                ir, high, total[at + 1], highs, self.labels[at + 1], flag=1
            )
        total[-1], lows = words.with_carry(
            ir, total[-1], zero, lows, self.labels[len(number)], flag=2
        )
        return words.without_overflow(ir, total, [highs, lows])

    def doubled_plus_diagonal(self, cross: Words, f: Words) -> Words:
        ir, total = self.ir, list[Value]()
        zero, doubling, adding = words.cleared_carries(ir)
        cross = [*cross, zero]
        for limb in f:
            for word in self._halves(limb, limb):
                if at := len(total):
                    twice, doubling = words.with_carry(
                        ir, cross[at], cross[at], doubling, self.labels[at], flag=1
                    )
                    word, adding = words.with_carry(
                        ir, twice, word, adding, self.labels[at], flag=2
                    )
                total.append(word)
        return words.without_overflow(ir, total, [doubling, adding])


ROWS_BY_CARRY_CHAINS = (Rows, OneChainRows, TwoChainRows)
