"""How far below its entry a function can touch the stack, read from the linked machine code.

The figure is an upper bound: a frame is the sum of every lowering of the stack pointer in it, and
under it lies the deepest of its callees.
"""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import iced_x86 as iced
from elftools.elf.elffile import ELFFile

from radixlab.models import wiping
from radixlab.models.errors import ProofError
from radixlab.models.vmul import isa as vmul

_X86_RED_ZONE = 128
_X86_CALL = 8
_X86_FRAME_POINTERS = (iced.Register.RBP, iced.Register.R11)


class _Step(NamedTuple):
    """An instruction: the bytes by which it lowers the stack pointer, and where it may go."""

    address: int
    lowers: int = 0
    calls: int | None = None
    jumps: int | None = None
    ends: bool = False


# The instructions from an address on, given the bytes from there.
_Decoder = Callable[[bytes, int], Iterator[_Step]]


def with_depths_measured(image: bytes) -> bytes:
    """The executable, with each of its records of `models.wiping` filled in."""
    elf = ELFFile(io.BytesIO(image))
    if (records := elf.get_section_by_name(wiping.SECTION)) is None:
        return image
    text = elf.get_section_by_name(".text")
    assert text is not None
    decode, beyond_frames = _MACHINES[elf["e_machine"]]
    depth_of = _measuring(text.data(), text["sh_addr"], decode)
    depths = [
        depth_of(records["sh_addr"] + number * wiping.RECORD.size + distance) + beyond_frames
        for number, (distance, _) in enumerate(wiping.RECORD.iter_unpack(records.data()))
    ]
    if 2 * max(depths) > wiping.UNMEASURED_BYTES:
        raise ProofError(
            f"This code can take {max(depths):,} bytes of stack, which is too near the "
            f"{wiping.UNMEASURED_BYTES:,} that another compiler's build of it would clear."
        )
    return with_depths(image, iter(depths))


def depths(image: bytes) -> Sequence[int]:
    """What the records of an executable or an object file hold."""
    records = ELFFile(io.BytesIO(image)).get_section_by_name(wiping.SECTION)
    return [depth for _, depth in wiping.RECORD.iter_unpack(records.data() if records else b"")]


def with_depths(image: bytes, depths: Iterator[int]) -> bytes:
    """The file, with the next of the `depths` in each of its records."""
    if (records := ELFFile(io.BytesIO(image)).get_section_by_name(wiping.SECTION)) is None:
        return image
    patched = bytearray(image)
    for number, (distance, _) in enumerate(wiping.RECORD.iter_unpack(records.data())):
        at = records["sh_offset"] + number * wiping.RECORD.size
        wiping.RECORD.pack_into(patched, at, distance, next(depths))
    return bytes(patched)


def _measuring(code: bytes, start: int, decode: _Decoder) -> Callable[[int], int]:
    @cache
    def depth_of(entry: int) -> int:
        steps: dict[int, _Step] = {}
        waiting = [entry]
        while waiting:
            if not 0 <= (address := waiting.pop()) - start < len(code):
                raise _unbounded("a call of a shared library")
            for step in decode(code[address - start :], address):
                if step.address in steps:
                    break
                steps[step.address] = step
                waiting += [step.jumps] if step.jumps else []
                if step.ends:
                    break
        callees = (depth_of(step.calls) for step in steps.values() if step.calls)
        return sum(max(step.lowers, 0) for step in steps.values()) + max(callees, default=0)

    return depth_of


def _unbounded(cause: str) -> ProofError:
    return ProofError(f"The stack that this code has to clear has no known bound: it has {cause}.")


def _x86(code: bytes, address: int) -> Iterator[_Step]:
    flow = iced.FlowControl
    for each in iced.Decoder(64, code, ip=address):
        if each.flow_control == flow.NEXT:
            yield _Step(each.ip, _x86_lowers(each))
        elif each.flow_control in (flow.RETURN, flow.EXCEPTION, flow.INTERRUPT):
            yield _Step(each.ip, ends=True)
        elif not (target := each.near_branch_target):
            raise _unbounded(f"`{each:i}`")
        elif each.flow_control == flow.CALL:
            yield _Step(each.ip, _X86_CALL, calls=target)
        else:
            yield _Step(each.ip, jumps=target, ends=each.is_jmp_short_or_near)


def _x86_lowers(each: iced.Instruction) -> int:
    if each.op0_kind != iced.OpKind.REGISTER or each.op0_register != iced.Register.RSP:
        return -each.stack_pointer_increment
    name = iced.Mnemonic
    if each.mnemonic == name.MOV and each.op1_register in _X86_FRAME_POINTERS:
        return 0
    if each.mnemonic == name.LEA and not each.memory_index:
        # From any other register, it takes back an earlier value.
        from_itself = each.memory_base == iced.Register.RSP
        return -_signed(each.memory_displacement, 64) if from_itself else 0
    if each.mnemonic in (name.SUB, name.ADD, name.AND) and each.op1_kind != iced.OpKind.REGISTER:
        number = _signed(each.immediate(1), 64)
        return number if each.mnemonic == name.SUB else -number
    raise _unbounded(f"`{each:i}`")


def _riscv(code: bytes, address: int) -> Iterator[_Step]:
    import capstone  # type: ignore[import-untyped]  # Slow to load.

    mode = capstone.CS_MODE_RISCV64 | capstone.CS_MODE_RISCV_C
    disassembler = capstone.Cs(capstone.CS_ARCH_RISCV, mode)
    # A large frame's size, and a far call's target, are first put in a register.
    known: dict[str, int] = {}
    at = 0
    while at < len(code):
        size, here = 4 if code[at] & 3 == 3 else 2, address + at
        # What is not of the base set, such as vectors, writes neither sp nor the program counter.
        if code[at] & 0x7F not in (vmul.CUSTOM_0, vmul.CUSTOM_1, vmul.CUSTOM_2):
            for _, _, name, text in disassembler.disasm_lite(code[at : at + size], here):
                yield _riscv_step(here, name, text, known)
        at += size


def _riscv_step(here: int, name: str, text: str, known: dict[str, int]) -> _Step:
    first, *others = operands = re.split(r", |[()]", text.removesuffix(")"))
    if name in ("ret", "unimp", "c.unimp", "ebreak"):
        return _Step(here, ends=True)
    if name in ("jr", "jalr") and operands[-1] not in known:
        raise _unbounded(f"`{name} {text}`")
    if name in ("j", "jal", "jr", "jalr") or re.fullmatch(r"b(eq|ne|lt|ge|gt|le)[uz]?", name):
        target = sum(known.get(x) or int(x, 0) for x in operands[-1 - name.endswith("r") :])
        if name.startswith("jal"):
            known.clear()
            return _Step(here, calls=target)
        return _Step(here, jumps=target, ends=name.startswith("j"))
    if re.fullmatch(r"f?s[bhwd]", name):
        return _Step(here)
    values = [known.get(x) if x[:1].isalpha() else int(x or "0", 0) for x in others]
    if first == "sp":
        if name in ("addi", "add", "sub", "andi") and others[0] == "sp" and values[1] is not None:
            return _Step(here, values[1] if name == "sub" else -values[1])
        if others[0] == "s0":  # The frame pointer gives back an earlier value.
            return _Step(here)
        raise _unbounded(f"`{name} {text}`")
    known.pop(first, None)
    if name in ("li", "lui", "auipc", "addi", "addiw") and None not in values:
        total = sum(filter(None, values))
        upper = name in ("lui", "auipc")
        known[first] = _signed(total << 12, 32) + here * (name == "auipc") if upper else total
    return _Step(here)


def _signed(number: int, bits: int) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


_MACHINES: dict[str, tuple[_Decoder, int]] = {
    "EM_X86_64": (_x86, _X86_CALL + _X86_RED_ZONE),
    "EM_RISCV": (_riscv, 0),
}
