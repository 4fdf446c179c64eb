"""Carry chains on unsaturated limbs, for several elements at once."""

from collections import Counter
from collections.abc import Sequence
from copy import copy

from radixlab.sw.fields.lanes import Cell
from radixlab.sw.fields.products.columns import Columns
from radixlab.sw.ir.builder import BoundError
from radixlab.sw.ir.facts import Value, power
from radixlab.sw.ir.routine import WORD_BITS


def chain_rounds(chain: str, limbs: int, second_start: int) -> list[list[int]]:
    """The limbs to carry out of, in rounds whose members do not depend on each other."""
    if chain == "parallel":
        return [list(range(limbs))] * 2
    if chain == "single" or limbs < 4:
        return [[limb] for limb in (*range(limbs), 0)]
    first, second = range(second_start + 1), (*range(second_start, limbs), 0)
    rounds = range(max(len(first), len(second)))
    return [[*first[step : step + 1], *second[step : step + 1]] for step in rounds]


class Carrier:
    """For a prime above 2^bits, the top carry q must be subtracted, and limbs are unsigned. So
    |c|·(ceiling − q) is added, and the |c|·ceiling that this brings is taken off beforehand."""

    def __init__(self, columns: Columns) -> None:
        self.columns, self.field, self.ir = columns, columns.field, columns.ir
        self.radix = self.field.radix
        self.rounds: list[list[Cell]] = []
        self.ceilings: list[tuple[Sequence[Cell], int]] = []
        self.rehearsed: list[int] = []

    def carry(self, chain: str) -> None:
        if self.field.prime.c > 0:
            self._run(chain)
        elif self._loose(range(self.radix.limbs)):
            self._carry_with_offset(chain)

    def carry_upper_half(self) -> None:
        """Makes the columns past the top small enough to be multiplied by c."""
        for limb in range(self.radix.limbs, 2 * self.radix.limbs - 1):
            self._carry_out_of(self.columns.cells([limb]), wrap=False)

    def _run(self, chain: str) -> None:
        """Runs the chain, and then carries on wherever a limb can still be too large."""
        n, width = self.radix.limbs, self.radix.width
        second_start = n // 2
        if 2 * len(self.columns.names) <= self.field.lanes and width(second_start) != width(0):
            second_start -= 1  # The chains can share a vector if they shift by equal amounts.
        if self._one_pass_is_enough():
            chain = "parallel"
        for limbs in [*chain_rounds(chain, n, second_start), *[list(range(n))] * 2 * n]:
            self.rounds.append(self._loose(limbs))
            self._carry_out_of(self.rounds[-1], wrap=True)
        for cell in self._loose(range(n)):
            fact = self.columns.limbs[cell].fact
            raise BoundError(f"however often it is carried, {fact.name} stays {power(fact.high)}")

    def _carry_with_offset(self, chain: str) -> None:
        """A rehearsal with the largest possible offset finds the ceilings. Its code is unused."""
        rehearsal, cells = Carrier(copy(self.columns)), list(self.columns.limbs)
        rehearsal.columns.limbs = dict(self.columns.limbs)
        rehearsal.columns.add_numbers({cell: 1 << self.radix.width(cell.limb) for cell in cells})
        rehearsal._run(chain)
        surplus: Counter[int] = Counter()
        for receivers, ceiling in rehearsal.ceilings:
            surplus.update({cell.element: ceiling * self.field.prime.c for cell in receivers})
        p = self.field.prime.value
        self.columns.add_numbers(
            {c: self.radix.split(surplus[c.element] % p)[c.limb] for c in cells}
        )
        self.rehearsed = [ceiling for _, ceiling in rehearsal.ceilings]
        for loose in rehearsal.rounds:
            self._carry_out_of(loose, wrap=True)

    def _loose(self, limbs: Sequence[int]) -> list[Cell]:
        found = ((cell, self.columns.limbs[cell]) for cell in self.columns.cells(limbs))
        tight = self.field.tight
        loose = [
            cell for cell, limb in found if limb.is_wide or limb.fact.high > tight[cell.limb][1]
        ]
        if self.field.in_lockstep:
            return self.columns.cells(dict.fromkeys(cell.limb for cell in loose))
        return loose

    def _one_pass_is_enough(self) -> bool:
        for cell in self.columns.cells(range(self.radix.limbs)):
            above = (cell.limb + 1) % self.radix.limbs
            carry = self.columns.limbs[cell].fact.high >> self.radix.width(cell.limb)
            carry *= 1 if above else abs(self.field.prime.c)
            if (1 << self.radix.width(above)) + carry > self.field.tight[above][1]:
                return False
        return True

    def _carry_out_of(self, cells: Sequence[Cell], wrap: bool) -> None:
        """Every cell is split as it stands now, before it receives this round's carry."""
        columns, n, unsplit = self.columns, self.radix.limbs, set(cells)
        waiting: list[tuple[list[Cell], Value, int]] = []
        for vector in columns.in_vectors(
            cells, lambda c: (self.radix.width(c.limb), c.limb == n - 1)
        ):
            source, bits = columns.vector(vector), self.radix.width(vector[0].limb)
            above = [Cell(e, (k + 1) % n if wrap else k + 1) for e, k in vector]
            # A wide source is shifted first, so that two-operand code need not copy its low word.
            shifted = (self.ir.shift_right(source, bits), 0) if source.is_wide else (source, bits)
            waiting.append((above, *shifted))
            columns.update(vector, self.ir.low_bits(source, bits, columns.labels(vector)))
            unsplit -= set(vector)
            for carry in [carry for carry in waiting if unsplit.isdisjoint(carry[0])]:
                waiting.remove(carry)
                self._receive(*carry)

    def _receive(self, cells: Sequence[Cell], source: Value, bits: int) -> None:
        ir, columns = self.ir, self.columns
        onto = columns.vector(cells) if cells[0] in columns.limbs else None
        if cells[0].limb and bits:
            columns.update(cells, ir.shift_right(source, bits, onto, columns.labels(cells)))
            return
        carry, factor = ir.shift_right(source, bits) if bits else source, 1
        if not cells[0].limb:
            factor = abs(self.field.prime.c)
            carry = self._complement(cells, carry) if self.field.prime.c < 0 else carry
        if (
            onto
            and ir.datapath.multiplier_bits == WORD_BITS
            and onto.high + carry.high * factor >> WORD_BITS
        ):
            onto = ir.widened(onto)
        columns.update(
            cells, ir.add_scaled(onto, carry, factor, columns.labels(cells)) if onto else carry
        )

    def _complement(self, cells: Sequence[Cell], carry: Value) -> Value:
        ceiling = self.rehearsed.pop(0) if self.rehearsed else carry.high
        self.ceilings.append((cells, ceiling))
        constant = self.ir.wide_constant if ceiling >> WORD_BITS else self.ir.constant
        return self.ir.sub(constant(ceiling), carry)
