"""Refusing a `bench` whose work the compiler removed, since its figure would be the loop's."""

import io
import re
from collections.abc import Callable

import iced_x86 as iced
from elftools.elf.elffile import ELFFile

from radixlab.models.errors import UsageError
from radixlab.models.program import Program
from radixlab.sim.pipeline.riscv import decode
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
    first: Callable[[bytes, int], bool | int] = _riscv if program.isa == "rv64" else _x86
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


def _x86(code: bytes, address: int) -> bool | int:
    """The target if the first instruction is a jump, and else whether it is a return."""
    instruction = iced.Decoder(64, code, ip=address).decode()
    if instruction.is_jmp_short_or_near:
        return instruction.near_branch_target
    return instruction.mnemonic == iced.Mnemonic.RET


def _riscv(code: bytes, address: int) -> bool | int:
    """As `_x86`."""
    text = decode.identify(int.from_bytes(code[:4], "little"), address)
    if jump := re.fullmatch(r"jal zero, (\w+)", text):
        return int(jump[1], 0)
    return text == "jalr zero, 0(ra)"
