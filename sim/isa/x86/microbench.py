"""x86-64 programs that read one instruction's latency and throughput back from any engine."""

from collections.abc import Sequence

from radixlab.models.names import resolve
from radixlab.models.program import Program, Source
from radixlab.sim.interface.microbench import COPIES, PROLOGUE, ROUNDS, Microbenchmark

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


def repeat(
    name: str, lines: Sequence[str], copies: int, features: frozenset[str] = frozenset()
) -> Microbenchmark:
    """The `lines` are in Intel syntax.

    They may use any register but rsp, rbp and rdi. rdi points to 4 KiB that start with their own
    address, and rax starts equal to it. If they use x87, its stack starts with seven ones, and must
    end as deep. If they use doubles, the vector registers start as zero, which is never denormal.
    """
    depth = 7 * any(line.startswith("f") for line in lines)
    doubles = any(line.split()[0].endswith("sd") for line in lines)
    text = [
        ".intel_syntax noprefix",
        *PROLOGUE,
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


def _registers(mnemonic: str) -> tuple[str, ...]:
    if mnemonic.removeprefix("v") in _SSE:
        return _VECTOR
    if mnemonic == "mulx":  # It reads rdx, and its high half goes to rbx.
        return tuple(register for register in _GENERAL if register not in ("rdx", "rbx"))
    return _STACK if mnemonic in _X87 else _WIDE if mnemonic == "vpermq" else _GENERAL


def _features(mnemonic: str) -> frozenset[str]:
    needs = {"mulx": {"bmi2"}, "adcx": {"adx"}, "adox": {"adx"}, "vpermq": {"avx2"}}
    return frozenset(needs.get(mnemonic, {"avx"} if mnemonic.startswith("v") else ()))


def latency_program(mnemonic: str) -> Microbenchmark:
    """It runs through the destination register, which for `mul` and `mulx` is the low half."""
    mnemonic = resolve(mnemonic, MNEMONICS, "microbenchmark")
    line = _TEMPLATES[mnemonic].format(d=_registers(mnemonic)[0])
    return repeat(f"{mnemonic}-latency", [line], COPIES, _features(mnemonic))


def throughput_program(mnemonic: str) -> Microbenchmark:
    """`mul` and `adc` would chain through rax and the carry, so a zeroing `xor` precedes each.

    It is not counted, and takes no port on a core that recognises the idiom.
    """
    mnemonic = resolve(mnemonic, MNEMONICS, "microbenchmark")
    registers = _registers(mnemonic)
    breaker = ["xor eax, eax"] if mnemonic in ("mul", "adc", "sbb", "adcx", "adox") else []
    lines = [line for d in registers for line in (*breaker, _TEMPLATES[mnemonic].format(d=d))]
    copies = COPIES // len(registers)
    unrolled = repeat(f"{mnemonic}-throughput", lines, copies, _features(mnemonic))
    return Microbenchmark(unrolled.program, unrolled.instructions * len(registers))
