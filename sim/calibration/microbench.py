"""Programs that read one instruction's latency and throughput back from any engine."""

from collections.abc import Sequence
from dataclasses import dataclass

from radixlab.models.names import resolve
from radixlab.models.program import Program, Source

COPIES = 240
ROUNDS = 50

_GENERAL = ("r8", "r9", "r10", "r11", "rsi", "rbx", "r12", "r13", "r14", "r15", "rax", "rdx")
_VECTOR = tuple(f"xmm{number}" for number in range(12))
_WIDE = tuple(f"ymm{number}" for number in range(12))
_STACK = tuple(f"st({place})" for place in range(1, 7))
_SAVED = ("rbx", "r12", "r13", "r14", "r15")

# {d} is both read and written; rcx, xmm15 and st never change.
_SSE = {
    **{
        name: f"{name} {{d}}, xmm15"
        for name in ("pmuludq", "paddq", "psubq", "pand", "por", "pxor", "punpcklqdq", "punpckhqdq")
    },
    **{name: f"{name} {{d}}, 1" for name in ("psrlq", "psllq")},
    **{name: f"{name} {{d}}, xmm15, 1" for name in ("shufpd", "palignr", "pblendw")},
}
_SSE |= {name: f"{name} {{d}}, xmm15" for name in ("addsd", "subsd", "mulsd")}
_X87 = {name: f"{name} {{d}}, st" for name in ("fadd", "fmul")}
_TEMPLATES = {
    **{name: f"{name} {{d}}, rcx" for name in ("adcx", "adox")},
    **{name: f"{name} {{d}}, rcx" for name in ("add", "sub", "and", "adc", "sbb", "imul", "cmovc")},
    **{name: f"{name} {{d}}, 3" for name in ("shl", "shr", "sar")},
    **{name: f"{name} {{d}}, rcx, 13" for name in ("shld", "shrd")},
    "lea": "lea {d}, [{d} + rcx]",
    "mul": "mul rcx",
    "mulx": "mulx rbx, {d}, {d}",
    "vpermq": "vpermq {d}, {d}, 1",
    **_X87,
    **_SSE,
    **{f"v{name}": "v" + text.replace("{d}", "{d}, {d}") for name, text in _SSE.items()},
}
MNEMONICS = tuple(_TEMPLATES)

_RISCV_REGISTERS = {
    "r": ("a2", "a3", "a4", "a5", "a6", "a7", "t0", "t1", "t2", "t3", "t4", "t5"),
    "f": tuple(f"ft{number}" for number in range(12)),
    "v": tuple(f"v{number}" for number in range(2, 26, 2)),
}
# a1, fa0 and v31 never change. A widening product chains through its sum, or not at all.
_RISCV_TEMPLATES = {
    **{
        name: f"{name} {{d}}, {{d}}, a1"
        for name in ("add", "sub", "and", "sltu", "mul", "mulhu", "divu", "sh1add", "ror")
    },
    **{name: f"{name} {{d}}, {{d}}, 3" for name in ("addi", "slli", "srli")},
    "ld": "ld {d}, 0({d})",
    **{name: f"{name} {{d}}, {{d}}, fa0" for name in ("fadd.d", "fmul.d")},
    "fmadd.d": "fmadd.d {d}, {d}, fa0, fa0",
    **{name: f"{name} {{d}}, {{d}}, v31" for name in ("vadd.vv", "vsub.vv", "vand.vv", "vmul.vv")},
    **{name: f"{name} {{d}}, {{d}}, 1" for name in ("vsrl.vi", "vsll.vi", "vnsrl.wi")},
    "vwmaccu.vv": "vwmaccu.vv {d}, v31, v31",
}
RISCV_MNEMONICS = tuple(_RISCV_TEMPLATES)


@dataclass(frozen=True)
class Microbenchmark:
    """A program, and how many of the instructions under test one call of it executes."""

    program: Program
    instructions: int


def repeat(
    name: str, lines: Sequence[str], copies: int, features: frozenset[str] = frozenset()
) -> Microbenchmark:
    """Times `lines` (Intel syntax), which count as one instruction, in an unrolled loop.

    They may use any register but rsp, rbp and rdi. rdi points to 4 KiB that start with their own
    address, and rax starts equal to it. If they use x87, its stack starts with seven ones, and must
    end as deep. If they use doubles, the vector registers start as zero, which is never denormal.
    """
    depth = 7 * any(line.startswith("f") for line in lines)
    doubles = any(line.split()[0].endswith("sd") for line in lines)
    text = [
        ".intel_syntax noprefix",
        ".data",
        ".p2align 12",
        "scratch: .quad scratch",
        ".zero 4088",
        ".text",
        ".globl bench",
        ".p2align 6",
        "bench:",
        *(f"push {register}" for register in (*_SAVED, "rbp")),
        "lea rdi, [rip + scratch]",
        "mov rax, rdi",
        "mov ecx, 1",
        *["fld1"] * depth,
        *(f"xorps xmm{number}, xmm{number}" for number in range(16 * doubles)),
        f"mov ebp, {ROUNDS}",
        ".p2align 6",
        "1:",
        *(list(lines) * copies),
        "dec ebp",
        "jnz 1b",
        *["fstp st(0)"] * depth,
        *["vzeroupper"] * ("avx2" in features),
        *(f"pop {register}" for register in reversed((*_SAVED, "rbp"))),
        "ret",
        '.section .note.GNU-stack, "", @progbits',
    ]
    source = Source("microbench.s", "\n".join(text) + "\n")
    return Microbenchmark(Program(name, (source,), features=features), copies * ROUNDS)


def repeat_riscv(
    name: str, lines: Sequence[str], copies: int, features: frozenset[str] = frozenset()
) -> Microbenchmark:
    """`repeat` for RISC-V. The lines may use any register that a callee may, but a0 and t6.

    a0 points to the 4 KiB, a1 is 1, and the other integer registers start equal to a0. With the
    feature `v`, vectors start as whole registers of 64-bit elements.
    """
    text = [
        ".data",
        ".p2align 12",
        "scratch: .quad scratch",
        ".zero 4088",
        ".text",
        ".globl bench",
        ".p2align 6",
        "bench:",
        *(["vsetvli a1, zero, e64, m1, ta, ma"] if "v" in features else []),
        "lla a0, scratch",
        "li a1, 1",
        *(f"mv {register}, a0" for register in _RISCV_REGISTERS["r"]),
        f"li t6, {ROUNDS}",
        ".p2align 3",
        "1:",
        *(list(lines) * copies),
        "addi t6, t6, -1",
        "bnez t6, 1b",
        "ret",
    ]
    source = Source("microbench.s", "\n".join(text) + "\n")
    return Microbenchmark(Program(name, (source,), "rv64", features), copies * ROUNDS)


def _riscv_program(mnemonic: str, kind: str, chains: int) -> Microbenchmark:
    mnemonic = resolve(mnemonic, RISCV_MNEMONICS, "microbenchmark")
    registers = _RISCV_REGISTERS.get(mnemonic[0], _RISCV_REGISTERS["r"])[:chains]
    lines = [_RISCV_TEMPLATES[mnemonic].format(d=d) for d in registers] * (COPIES // chains)
    if mnemonic.startswith(("vw", "vn")):
        lines.insert(0, "vsetvli zero, zero, e32, mf2, ta, ma")
    needs = {"sh1add": {"zba"}, "ror": {"zbb"}}.get(mnemonic, {"v"} & {mnemonic[0]})
    unrolled = repeat_riscv(f"{mnemonic}-{kind}", lines, 1, frozenset(needs))
    return Microbenchmark(unrolled.program, COPIES * ROUNDS)


def _registers(mnemonic: str) -> tuple[str, ...]:
    if mnemonic.removeprefix("v") in _SSE:
        return _VECTOR
    if mnemonic == "mulx":  # It reads rdx, and its high half goes to rbx.
        return tuple(register for register in _GENERAL if register not in ("rdx", "rbx"))
    return _STACK if mnemonic in _X87 else _WIDE if mnemonic == "vpermq" else _GENERAL


def _features(mnemonic: str) -> frozenset[str]:
    needs = {"mulx": {"bmi2"}, "adcx": {"adx"}, "adox": {"adx"}, "vpermq": {"avx2"}}
    return frozenset(needs.get(mnemonic, {"avx"} if mnemonic.startswith("v") else ()))


def latency_program(mnemonic: str, isa: str = "x86-64") -> Microbenchmark:
    """A chain in which each instruction needs the one before: cycles / instructions is latency.

    The chain runs through the destination register, which for `mul` and `mulx` is the low half.
    """
    if isa == "rv64":
        return _riscv_program(mnemonic, "latency", 1)
    mnemonic = resolve(mnemonic, MNEMONICS, "microbenchmark")
    line = _TEMPLATES[mnemonic].format(d=_registers(mnemonic)[0])
    return repeat(f"{mnemonic}-latency", [line], COPIES, _features(mnemonic))


def throughput_program(mnemonic: str, isa: str = "x86-64") -> Microbenchmark:
    """Independent instructions: instructions / cycles is throughput.

    `mul` and `adc` would chain through rax and the carry flag, so a zeroing `xor` precedes each.
    It is not counted, and takes no port on a core that recognises the idiom.
    """
    if isa == "rv64":
        return _riscv_program(mnemonic, "throughput", 12)
    mnemonic = resolve(mnemonic, MNEMONICS, "microbenchmark")
    registers = _registers(mnemonic)
    breaker = ["xor eax, eax"] if mnemonic in ("mul", "adc", "sbb", "adcx", "adox") else []
    lines = [line for d in registers for line in (*breaker, _TEMPLATES[mnemonic].format(d=d))]
    copies = COPIES // len(registers)
    unrolled = repeat(f"{mnemonic}-throughput", lines, copies, _features(mnemonic))
    return Microbenchmark(unrolled.program, unrolled.instructions * len(registers))
