"""Kernels on points, and how they lay points out in memory."""

from collections.abc import Callable, Sequence

from radixlab.sw.backends import BACKENDS
from radixlab.sw.fields.base import Field
from radixlab.sw.fields.lanes import Element, chunks
from radixlab.sw.kernels.base import Definition, Kernel, finished
from radixlab.sw.representation import KernelSpec

Groups = Sequence[Sequence[str]]


def for_points(spec: KernelSpec) -> KernelSpec:
    return spec.with_options(BACKENDS[spec.backend].for_curves(spec.options))


def on_points(
    name: str, build: Callable[[Field], tuple[str, ...]], serves: Callable[[KernelSpec], bool]
) -> Definition:
    """`build` makes the function's body, and returns its arguments' names."""

    def make(spec: KernelSpec) -> Kernel:
        field = (spec := for_points(spec)).new_field()
        return finished(field, spec, name, build(field), may_alias=False)

    return Definition(name, make, serves)


def side_by_side(field: Field, names: Sequence[str]) -> Groups:
    """One point, with as many coordinates in a vector as fit."""
    return list(chunks(names, field.lanes))


def one_in_each_lane(field: Field, names: Sequence[str]) -> Groups:
    return [[name + "'" * lane for lane in range(field.lanes)] for name in names]


def load(field: Field, area: str, groups: Groups) -> list[list[Element]]:
    size = field.slots(len(groups[0]))
    return [field.load(area, names, field.tight, n * size) for n, names in enumerate(groups)]


def store(field: Field, area: str, groups: Groups, elements: Sequence[Element]) -> None:
    size, batches = field.slots(len(groups[0])), chunks(elements, len(groups[0]))
    for n, (names, batch) in enumerate(zip(groups, batches, strict=False)):
        named = [element._replace(name=name) for element, name in zip(batch, names, strict=True)]
        field.store(area, named, field.tight, n * size)
