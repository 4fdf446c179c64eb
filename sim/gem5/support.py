"""Which instructions gem5 executes correctly, as of 24.0. It rejects only some of the others."""

import functools
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator

import capstone  # type: ignore[import-untyped]
import iced_x86
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from radixlab.models.errors import UsageError
from radixlab.sim.program.build import Executable

VEX = "it has no AVX, and runs some VEX instructions as their SSE forms, with wrong results"
_BMI = "it has no BMI or ADX"
_X87 = "it computes x87 arithmetic in 53 bits, with wrong results"
_ABSENT = "it lacks an instruction, or gets it wrong"
_SYSTEM = "a timed program may not call the system or the simulator"
_INVALID = "these bytes are no instruction that it knows"
LIBRARY = "a library may choose any instruction as it runs, so it cannot be checked beforehand"
_WAYS_OUT = {
    VEX: "Use --backend sse2 in place of avx, or --engine pipeline.",
    _BMI: "Use --backend x64, or --engine pipeline.",
    _X87: "Use --backend sse2 or x64, or --engine pipeline.",
    _INVALID: "Keep data out of .text, or use --engine pipeline.",
    LIBRARY: "Include the library's sources instead, or use --engine pipeline.",
}
# For each feature that a backend may need, a typical instruction and what is wrong with it.
_FEATURE_GAPS = {
    "avx": ("vpmuludq", VEX),
    "avx2": ("vpmuludq", VEX),
    "adx": ("adcx", _BMI),
    "bmi2": ("mulx", _BMI),
    "x87": ("fmul", _X87),
    "xvmul": ("vm.mul", "it has no model of the vmul unit"),
}

_X86_SETS = re.compile(
    r"INTEL\d+|X64|CMOV|CX8|CMPXCHG16B|CPUID|TSC|RDTSCP|PAUSE|MULTIBYTENOP|CET_IBT|CLFSH|MMX"
    r"|SSE[23]?|SSSE3|SSE4_[12]|POPCNT"
)
# The gaps in those sets. gem5 skips most of these with a warning.
_X86_GAPS = re.compile(
    r"addsubps|movs[hl]dup|rsqrt[ps]s|prefetch(nta|t1|t2)|ph(add|sub)\w+|psign.|pmaddubsw|pmulhrsw"
    r"|ptest|pcmpeqq|movntdqa|dpp[sd]|roundp[sd]|mpsadbw|pcmp[ei]str\w+|crc32|monitor|mwait"
    r"|lar|lsl|l[fgs]s|s[gil]dt|smsw|str|ver[rw]"
)
# These run, and give wrong results or flags. The names are iced-x86's; some only on registers.
_X86_WRONG = re.compile(
    r"(ADDSUBPD|HSUBPD|EXTRACTPS|PACKUSWB|PHMINPOSUW|POPCNT|PSHUFB|PEXTR[BDQ])_.*"
    r"|CVT(SD2SI|SS2SI|TSS2SI)_R64_.*|CVTSI2SS_XMM_RM64|PEXTRW_R..M16_.*|MOVD_MM_RM32"
    r"|SAR_RM(8_IMM8|8_CL|16_CL)"
)
_X86_WRONG_ON_REGISTERS = re.compile(r"MOVDQU_.*|MOVQ_(XMM_XMMM64|MM_MMM64|MMM64_MM)")
_X86_RIGHT_ONLY_IN_PLACE = re.compile(r"PSHUF[HL]W_.*")
_X86_SYSTEM = re.compile(r"sys(call|enter)|int")
_RISCV_GAPS = re.compile(r"vcompress.*|v[ls](s|ux|ox)seg.*|vlseg.*ff\.v")
_RISCV_SETS = "C FD A V ZBA ZBB ZBC ZBS ZBKB ZBKC ZBKX"
_ENDS_OF_PATHS = (iced_x86.FlowControl.RETURN, iced_x86.FlowControl.UNCONDITIONAL_BRANCH)
_INDIRECT = (iced_x86.FlowControl.INDIRECT_BRANCH, iced_x86.FlowControl.INDIRECT_CALL)
_FEATURES = {value: name for name, value in vars(iced_x86.CpuidFeature).items() if name.isupper()}
_CODES = {value: name for name, value in vars(iced_x86.Code).items() if name.isupper()}
_MNEMONICS = {v: name.lower() for name, v in vars(iced_x86.Mnemonic).items() if name.isupper()}

Code = dict[int, bytes]


class UnsupportedError(UsageError):
    """gem5 cannot run `what`, whichever gem5 it is."""

    def __init__(self, what: str, reason: str) -> None:
        way_out = _WAYS_OUT.get(reason, "Use --engine pipeline.")
        super().__init__(f"gem5 cannot run {what}: {reason}. {way_out}")
        self.reason = reason


def check_features(name: str, features: Iterable[str]) -> None:
    """Refuses a backend at once, before any of its code is generated."""
    for feature in sorted(_FEATURE_GAPS.keys() & set(features)):
        mnemonic, reason = _FEATURE_GAPS[feature]
        raise UnsupportedError(f"{mnemonic} in {name}", reason)


def check(name: str, isa: str, executable: Executable) -> None:
    """Raises if the program holds an instruction that gem5 would not execute correctly."""
    start, end = (executable.symbols[symbol][0] for symbol in ("_start", "radixlab_start_end"))
    code, entries = _code(executable.image)
    ours = range(start, end)
    problems = _x86_problems(code, entries, ours) if isa == "x86-64" else _rv_problems(code, ours)
    found = Counter(problems)
    if found:
        (_, reason), _ = found.most_common(1)[0]
        mnemonics = [mnemonic for (mnemonic, why), _ in found.most_common() if why == reason]
        # A multiplication says best what the code is.
        mnemonics.sort(key=lambda mnemonic: "mul" not in mnemonic)
        shown = ", ".join(mnemonics[:3]) + " and others" * (len(mnemonics) > 3)
        raise UnsupportedError(f"{shown} in {name}", reason)


def _code(image: bytes) -> tuple[Code, list[int]]:
    """The executable sections by address, and the symbols that may be called."""
    elf = ELFFile(io.BytesIO(image))
    sections = (each for each in elf.iter_sections() if each["sh_flags"] & SH_FLAGS.SHF_EXECINSTR)
    table = elf.get_section_by_name(".symtab")
    assert isinstance(table, SymbolTableSection)
    entries = [
        symbol["st_value"]
        for symbol in table.iter_symbols()
        if (symbol["st_info"]["type"], symbol["st_info"]["bind"] == "STB_LOCAL")
        in {("STT_FUNC", True), ("STT_FUNC", False), ("STT_NOTYPE", False)}
    ]
    return {section["sh_addr"]: section.data() for section in sections}, entries


def _x86_problems(code: Code, entries: list[int], ours: range) -> Iterator[tuple[str, str]]:
    instructions = list(_walk(code, entries, ours, to_the_end=False))
    own = (each for each in instructions if each.ip >= ours.stop)
    if any(each.flow_control in _INDIRECT for each in own):  # It could go anywhere.
        instructions = list(_walk(code, entries, ours, to_the_end=True))
    for each in instructions:
        if each.is_invalid:
            yield f"the code at {each.ip:#x}", _INVALID
        elif reason := x86_problem(each):
            yield _MNEMONICS[each.mnemonic], reason


def _walk(
    code: Code, entries: list[int], ours: range, to_the_end: bool
) -> Iterator[iced_x86.Instruction]:
    """The instructions that follow from each entry, which leaves out tables between functions."""
    decoders = {base: iced_x86.Decoder(64, data, ip=base) for base, data in code.items()}
    waiting, seen = list(entries), set(ours)
    while waiting:
        address = waiting.pop()
        base = next((at for at, data in code.items() if at <= address < at + len(data)), None)
        if base is None:
            continue
        decoder = decoders[base]
        decoder.position, decoder.ip = address - base, address
        while decoder.can_decode and decoder.ip not in seen:
            seen.add(decoder.ip)
            yield (instruction := decoder.decode())
            if target := instruction.near_branch_target:
                waiting.append(target)
            if instruction.flow_control in _ENDS_OF_PATHS and not to_the_end:
                break


def x86_problem(instruction: iced_x86.Instruction) -> str | None:
    on_registers = iced_x86.OpKind.MEMORY not in (instruction.op0_kind, instruction.op1_kind)
    if on_registers and _X86_WRONG_ON_REGISTERS.fullmatch(_CODES[instruction.code]):
        return _ABSENT
    in_place = on_registers and instruction.op0_register == instruction.op1_register
    if not in_place and _X86_RIGHT_ONLY_IN_PLACE.fullmatch(_CODES[instruction.code]):
        return _ABSENT
    return _problem_of_code(instruction.code)


@functools.cache
def _problem_of_code(code: "iced_x86.Code_") -> str | None:
    instruction = iced_x86.Instruction.create(iced_x86.Code.NOPD)
    instruction.code = code
    mnemonic = _MNEMONICS[instruction.mnemonic]
    sets = {_FEATURES[feature] for feature in instruction.cpuid_features()}
    if sets & {"BMI1", "BMI2", "ADX", "LZCNT"}:
        return _BMI
    if instruction.encoding != iced_x86.EncodingKind.LEGACY:
        return VEX
    if mnemonic == "wait" or any(name.startswith("FPU") for name in sets):
        return _X87
    if _X86_SYSTEM.fullmatch(mnemonic):
        return _SYSTEM
    on_mmx = iced_x86.OpCodeOperandKind.MM_REG in iced_x86.OpCodeInfo(code).op_kinds()
    known = all(map(_X86_SETS.fullmatch, sets))
    if not known or _X86_GAPS.fullmatch(mnemonic) or (on_mmx and "SSSE3" in sets):
        return _ABSENT
    return _ABSENT if _X86_WRONG.fullmatch(_CODES[code]) else None


def _rv_problems(code: Code, ours: range) -> Iterator[tuple[str, str]]:
    modes = (getattr(capstone, f"CS_MODE_RISCV_{name}") for name in _RISCV_SETS.split())
    decoder = capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV64 | sum(modes))
    decoder.skipdata = True
    for base, data in code.items():
        for address, size, mnemonic, _ in decoder.disasm_lite(data, base):
            if address in ours or not any(data[address - base :][:size]):
                continue
            if mnemonic == ".byte":
                yield f"the code at {address:#x}", _INVALID
            elif mnemonic == "ecall":
                yield mnemonic, _SYSTEM
            elif _RISCV_GAPS.fullmatch(mnemonic):
                yield mnemonic, _ABSENT
