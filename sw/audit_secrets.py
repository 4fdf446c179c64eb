"""The secrets that a generated operation is audited under, with the output that each must give.

Checking those outputs shows that the operation takes its secret from the buffer that is varied.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random

from radixlab.models.secrets import SEED, Secret, byte_strings
from radixlab.sw import emulation, jobs, multiples, protocols
from radixlab.sw.lookup import Table
from radixlab.sw.representation import KernelSpec

# The reference interprets each of an inversion's hundreds of products, which is slow.
_INVERSIONS_CHECKED = 2


def must_wipe(operation: str) -> bool:
    """A whole operation must. A field kernel is a building block, and leaves that to its caller."""
    return operation in protocols.ARGUMENTS or operation in multiples.MULTIPLES


def for_protocol(operation: str, count: int) -> list[tuple[Secret, protocols.Workload]]:
    """The point or the message stays that of the benchmark."""
    usual = protocols.usual_workload(operation)
    public = [usual.input] * (len(protocols.ARGUMENTS[operation]) - 1)
    secrets = byte_strings(len(usual.secret), count)
    return [(each, protocols.workload(operation, [each.content, *public])) for each in secrets]


def for_operation(operation: str, spec: KernelSpec, count: int) -> list[Secret]:
    if operation in protocols.ARGUMENTS:
        return [replace(s, expected=work.expected) for s, work in for_protocol(operation, count)]
    if operation in multiples.MULTIPLES:
        return _scalars(operation, spec, count)
    valid = _digits(spec) if operation == "lookup" else _operands(operation, spec)
    # Bytes of all zeros or all ones need not be valid operands, so their output is not checked.
    chosen = [next(valid) for _ in range(count - 2)]
    extremes = byte_strings(len(chosen[0].content), 2)
    return [*chosen[:2], *extremes, *chosen[2:]]


def _scalars(operation: str, spec: KernelSpec, count: int) -> list[Secret]:
    """Of a three-point ladder, whose points stay the benchmark's; or the x that is tripled."""
    *public, usual = multiples.usual_arguments(operation, spec)

    def work(secret: int) -> protocols.Workload:
        return multiples.workload(operation, spec, [*public, secret])

    return [
        replace(each, expected=work(int.from_bytes(each.content, "little")).expected)
        for each in byte_strings(len(work(usual).secret), count)
    ]


def _digits(spec: KernelSpec) -> Iterator[Secret]:
    """Each lane goes through every size in turn, and then the sizes are random."""
    table, random = Table(spec), Random(SEED)
    choices = table.entries + 1
    for turn in itertools.count():
        sizes = [
            (turn + 3 * way) % choices if turn < choices else random.randrange(choices)
            for way in range(table.ways)
        ]
        yield Secret(f"digits {' '.join(map(str, sizes))}", *jobs.lookup_buffers(table, sizes))


def _operands(operation: str, spec: KernelSpec) -> Iterator[Secret]:
    """Limbs within their proved bounds. Every other step swaps."""
    inputs, random = emulation.kernel_for(operation, spec).inputs, Random(SEED)
    drawn = ((f"random {n}", random.randint) for n in itertools.count(1))
    picks: Iterator[tuple[str, Callable[[int, int], int]]] = itertools.chain(
        itertools.islice(drawn, 2), [("lowest limbs", min), ("highest limbs", max)], drawn
    )
    for turn, (name, pick) in enumerate(picks):
        operands = {each.name: [pick(*bounds) for bounds in each.bounds] for each in inputs}
        swap, expected = turn % 2 == 1, None
        if operation != "invert" or turn < _INVERSIONS_CHECKED:
            expected = jobs.as_bytes(emulation.expected_output(operation, spec, operands, swap))
        areas = jobs.secret_areas(operation, spec, operands, swap).values()
        yield Secret(name, b"".join(map(jobs.as_bytes, areas)), expected)
