"""Which x86-64 instructions gem5 executes correctly, in every version from 24.0 to 25.1."""

import functools
import re
from collections.abc import Iterator

import iced_x86

from radixlab.sim.interface.gem5 import ABSENT, INVALID, SYSTEM, Code

VEX = "it has no AVX, and runs some VEX instructions as their SSE forms, with wrong results"
BMI = "it has no BMI or ADX"
X87 = "it computes x87 arithmetic in 53 bits, with wrong results"

_SETS = re.compile(
    r"INTEL\d+|X64|CMOV|CX8|CMPXCHG16B|CPUID|TSC|RDTSCP|PAUSE|MULTIBYTENOP|CET_IBT|CLFSH|MMX"
    r"|SSE[23]?|SSSE3|SSE4_[12]|POPCNT"
)
# The gaps in those sets. gem5 skips most of these with a warning.
_GAPS = re.compile(
    r"addsubps|movs[hl]dup|rsqrt[ps]s|prefetch(nta|t1|t2)|ph(add|sub)\w+|psign.|pmaddubsw|pmulhrsw"
    r"|ptest|pcmpeqq|movntdqa|dpp[sd]|roundp[sd]|mpsadbw|pcmp[ei]str\w+|crc32|monitor|mwait"
    r"|lar|lsl|l[fgs]s|s[gil]dt|smsw|str|ver[rw]"
)
# These run, and give wrong results or flags. The names are iced-x86's; some only on registers.
_WRONG = re.compile(
    r"(ADDSUBPD|HSUBPD|EXTRACTPS|PACKUSWB|PHMINPOSUW|POPCNT|PSHUFB|PEXTR[BDQ])_.*"
    r"|CVT(SD2SI|SS2SI|TSS2SI)_R64_.*|CVTSI2SS_XMM_RM64|PEXTRW_R..M16_.*|MOVD_MM_RM32"
    r"|SAR_RM(8_IMM8|8_CL|16_CL)"
    r"|I?DIV_RM(8|16)"  # 25.1 takes a quotient with its top bit set for an overflow.
)
_WRONG_ON_REGISTERS = re.compile(r"MOVDQU_.*|MOVQ_(XMM_XMMM64|MM_MMM64|MMM64_MM)")
_RIGHT_ONLY_IN_PLACE = re.compile(r"PSHUF[HL]W_.*")
_CALLS_SYSTEM = re.compile(r"sys(call|enter)|int")
_ENDS_OF_PATHS = (iced_x86.FlowControl.RETURN, iced_x86.FlowControl.UNCONDITIONAL_BRANCH)
_INDIRECT = (iced_x86.FlowControl.INDIRECT_BRANCH, iced_x86.FlowControl.INDIRECT_CALL)
_FEATURES = {value: name for name, value in vars(iced_x86.CpuidFeature).items() if name.isupper()}
_CODES = {value: name for name, value in vars(iced_x86.Code).items() if name.isupper()}
_MNEMONICS = {v: name.lower() for name, v in vars(iced_x86.Mnemonic).items() if name.isupper()}


def problems(code: Code, entries: list[int], ours: range) -> Iterator[tuple[str, str]]:
    instructions = list(_walk(code, entries, ours, to_the_end=False))
    own = (each for each in instructions if each.ip >= ours.stop)
    if any(each.flow_control in _INDIRECT for each in own):  # It could go anywhere.
        instructions = list(_walk(code, entries, ours, to_the_end=True))
    for each in instructions:
        if each.is_invalid:
            yield f"the code at {each.ip:#x}", INVALID
        elif reason := problem(each):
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


def problem(instruction: iced_x86.Instruction) -> str | None:
    on_registers = iced_x86.OpKind.MEMORY not in (instruction.op0_kind, instruction.op1_kind)
    if on_registers and _WRONG_ON_REGISTERS.fullmatch(_CODES[instruction.code]):
        return ABSENT
    in_place = on_registers and instruction.op0_register == instruction.op1_register
    if not in_place and _RIGHT_ONLY_IN_PLACE.fullmatch(_CODES[instruction.code]):
        return ABSENT
    return _problem_of_code(instruction.code)


@functools.cache
def _problem_of_code(code: "iced_x86.Code_") -> str | None:
    instruction = iced_x86.Instruction.create(iced_x86.Code.NOPD)
    instruction.code = code
    mnemonic = _MNEMONICS[instruction.mnemonic]
    sets = {_FEATURES[feature] for feature in instruction.cpuid_features()}
    if sets & {"BMI1", "BMI2", "ADX", "LZCNT"}:
        return BMI
    if instruction.encoding != iced_x86.EncodingKind.LEGACY:
        return VEX
    if mnemonic == "wait" or any(name.startswith("FPU") for name in sets):
        return X87
    if _CALLS_SYSTEM.fullmatch(mnemonic):
        return SYSTEM
    on_mmx = iced_x86.OpCodeOperandKind.MM_REG in iced_x86.OpCodeInfo(code).op_kinds()
    known = all(map(_SETS.fullmatch, sets))
    if not known or _GAPS.fullmatch(mnemonic) or (on_mmx and "SSSE3" in sets):
        return ABSENT
    return ABSENT if _WRONG.fullmatch(_CODES[code]) else None
