"""A step's field operations, counted by running the formula that its kernel is made from."""

from collections import Counter
from collections.abc import Iterable, Sequence

from radixlab.sw.backends import BACKENDS
from radixlab.sw.curves.steps import Step
from radixlab.sw.fields.base import Pair, Product, Signed
from radixlab.sw.fields.forms.unsaturated import UnsaturatedField
from radixlab.sw.fields.lanes import Element
from radixlab.sw.ir.builder import Builder
from radixlab.sw.ir.facts import Value
from radixlab.sw.representation import KernelSpec


class _CountingField(UnsaturatedField):
    """Its elements have names, and no limbs."""

    def __init__(self, spec: KernelSpec) -> None:
        super().__init__(Builder(spec.target.datapath), spec.prime, spec.radix, spec.options)
        self.counts: Counter[str] = Counter()

    def _counted(self, kinds: Iterable[str], names: Iterable[str]) -> list[Element]:
        self.counts.update(kinds)
        return [Element(name, ()) for name in names]

    def add(self, **pairs: Pair) -> list[Element]:
        return self._counted(["add"] * len(pairs), pairs)

    def sub(self, **pairs: Pair) -> list[Element]:
        return self._counted(["sub"] * len(pairs), pairs)

    def sums(self, **terms: Signed) -> list[Element]:
        signs = (sign for _, sign, _ in terms.values() if sign)
        return self._counted(("add" if sign > 0 else "sub" for sign in signs), terms)

    def select(self, choice: Value, **pairs: Pair) -> list[Element]:
        return self._counted(["select"] * len(pairs), pairs)

    select_lanes = select

    def products(self, **products: Product) -> list[Element]:
        kinds = ["add" for each in products.values() if each.plus and each.b != 0]
        for a, b, _ in products.values():
            if b != 0:
                kinds.append("scale" if isinstance(b, int) else "square" if b is a else "mul")
        return self._counted(kinds, products)

    def tighten(self, elements: Sequence[Element]) -> list[Element]:
        return list(elements)


def field_operations(step: Step, spec: KernelSpec) -> Counter[str]:
    """How often a step does mul, square, scale (by a small constant), add, sub and select."""
    field = _CountingField(spec.with_options(BACKENDS[spec.backend].for_ladder(spec.options)))
    names = (*step.given, *step.state, *step.full_constants(spec))
    step.on(field, {**step.curve(spec), **{name: Element(name, ()) for name in names}}, None)
    return field.counts
