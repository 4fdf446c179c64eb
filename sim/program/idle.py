"""Refusing a `bench` whose work the compiler removed, since its figure would be the loop's."""

import io
import re

from elftools.elf.elffile import ELFFile

from radixlab.models.errors import UsageError
from radixlab.models.program import Program
from radixlab.sim.interface.isa import isa_named
from radixlab.sim.program import build

_MOST_TAIL_CALLS = 8
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
# An empty body, or a label in assembly: no compiler came between the author and the code.
_AS_WRITTEN = re.compile(r"\bbench\s*\(\s*(void\s*)?\)\s*\{[\s;]*\}|\bbench:")


def refuse_emptied(program: Program) -> None:
    if not _returns_at_once(program):
        return
    if any(_AS_WRITTEN.search(_COMMENT.sub("", source.text)) for source in program.sources):
        return
    raise UsageError(
        f"The compiler removed all the work of bench in {program.name}, since nothing uses its "
        "result. Read the arguments from global variables and store the result in one, as in "
        "`unsigned long state = 1; void bench(void) { state = work(state); }`. "
        "They must not be static."
    )


def _returns_at_once(program: Program) -> bool:
    executable = build.build(program)
    elf = ELFFile(io.BytesIO(executable.image))
    first = isa_named(program.isa).toolchain.jump_or_return
    address = executable.symbols["bench"][0]
    for _ in range(_MOST_TAIL_CALLS):
        offset = next(elf.address_offsets(address), None)
        if offset is None:  # It is in a shared library.
            return False
        outcome = first(executable.image[offset : offset + 16], address)
        if isinstance(outcome, bool):
            return outcome
        address = outcome
    return False
