"""One level of Karatsuba's method: three half-size products in place of four.

With f = F0 + 2^D·F1, the product is F0·G0 + 2^D·((F0 + F1)(G0 + G1) − F0·G0 − F1·G1) + 2^2D·F1·G1.
In an uneven radix, some limbs of F1 are doubled to have the weights of F0's. The twos come out
again in the end, as exact divisions.
"""

from collections.abc import Callable, Sequence

from radixlab.sw.fields.base import Field
from radixlab.sw.fields.lanes import Cell, Element, Limb
from radixlab.sw.fields.products.columns import Columns

Multiply = Callable[[Sequence[Element], Sequence[Element]], list[list[Limb]]]


def karatsuba(
    field: Field,
    names: Sequence[str],
    f: Sequence[Element],
    g: Sequence[Element],
    multiply: Multiply,
) -> Columns:
    offset, half = field.radix.offset, (field.radix.limbs + 1) // 2
    split = half * field.radix.bits // field.radix.limbs

    def parts(elements: Sequence[Element]) -> tuple[list[Element], ...]:
        low = Columns(field, [e.name for e in elements], [e.limbs[:half] for e in elements])
        upper = {
            Cell(e, k): limb
            for e, x in enumerate(elements)
            for k, limb in enumerate(x.limbs[half:])
        }
        high = Columns(field, low.names, [])
        high.add(upper, lambda cell: 1 << offset(half + cell.limb) - offset(cell.limb) - split)
        halves = low.elements(half), high.elements(field.radix.limbs - half)
        low.names = [f"{name}s" for name in low.names]
        low.add(high.limbs)
        return *halves, low.elements(half)

    def moved(columns: Columns, halves: int) -> dict[Cell, Limb]:
        """The columns times 2^(halves·D), each at the weight of the place that it moves to."""

        def twos(cell: Cell) -> int:
            return offset(cell.limb + halves * half) - offset(cell.limb) - halves * split

        for cells in columns.in_vectors(columns.limbs, twos):
            if bits := twos(cells[0]):
                vector = columns.vector(cells)
                shift = field.ir.shift_right_wide if vector.is_wide else field.ir.shift_right
                columns.update(cells, shift(vector, bits))
        return {Cell(e, k + halves * half): limb for (e, k), limb in columns.limbs.items()}

    low, high, middle = (
        Columns(field, names, multiply(a, b)) for a, b in zip(parts(f), parts(g), strict=True)
    )
    middle.add(low.limbs, lambda _: -1)
    middle.add(high.limbs, lambda _: -1)
    low.add(moved(middle, 1))
    low.add(moved(high, 2))
    return low
