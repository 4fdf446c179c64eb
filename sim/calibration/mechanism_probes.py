"""Probes that each isolate one mechanism of a core. They are read, and no figure is fitted to them.

Each is timed as a whole. Registers are as `microbench.repeat` leaves them, so rcx is 1.
"""

XMM = "xmm0 xmm1 xmm2 xmm3 xmm4 xmm5"


def each(line: str, registers: str = "r8 r9 r10 r11 rsi rbx") -> str:
    return "; ".join(line.format(register) for register in registers.split())


def _mix(*parts: str | tuple[int, str]) -> str:
    counted = ((1, part) if isinstance(part, str) else part for part in parts)
    return "; ".join(line for count, line in counted for _ in range(count))


# None of these waits for anything.
_ADD, _IMUL, _SHIFT = "lea rbx, [rcx + 8]", "imul rbx, rcx, 3", "rorx rbx, rcx, 3"
_MULX, _MOVE, _COMPARE = "mulx r12, r13, rcx", "mov r15, rcx", "cmp rcx, [rdi]"
_LOAD, _VECTOR_LOAD = "mov rbx, [rdi]", "vmovdqa xmm5, [rdi]"
_VECTOR_ADD, _VECTOR_SHIFT = "vpaddq xmm5, xmm6, xmm6", "vpsrlq xmm5, xmm6, 1"
_VECTOR_MULTIPLY, _SHUFFLE = "vpmuludq xmm5, xmm6, xmm6", "vpshufb xmm5, xmm6, xmm6"
_MOVE_IN, _MOVE_OUT, _INSERT = "vmovq xmm5, rcx", "vmovq rbx, xmm6", "vpinsrd xmm5, xmm6, ecx, 1"
_NINE_CYCLES = (3, "imul rbx, rcx")
_WORDS = "64 72 80 88 96 104"

# The first operand is written and the second read. A chain gives both the same register.
_INSTRUCTIONS = {
    **{name: f"{name} r{{}}, r{{}}" for name in ("bsr", "tzcnt", "blsr")},
    "lea3": "lea r{}, [r{} + rcx + 8]",
    **{
        name: f"{name} xmm{{}}, xmm{{}}, xmm15"
        for name in ("vpshufb", "vpackuswb", "vpaddusb", "vpcmpgtq", "vpavgb", "vminpd")
    },
    **{name: f"{name} xmm{{}}, xmm{{}}" for name in ("vpabsd", "vpmovzxdq", "vpbroadcastq")},
    "vpslldq": "vpslldq xmm{}, xmm{}, 1",
    "vpblendvb": "vpblendvb xmm{}, xmm{}, xmm15, xmm15",
    "vpermd": "vpermd ymm{}, ymm{}, ymm15",
    "vperm2i128": "vperm2i128 ymm{}, ymm{}, ymm15, 1",
    "vinserti128": "vinserti128 ymm{}, ymm{}, xmm15, 1",
}
_WIDE_ADD = "vpaddq ymm0, ymm0, ymm7"
_ACROSS_HALVES = {
    "wide-broadcast": "vpbroadcastq ymm0, xmm0",
    "vinserti128": "vinserti128 ymm0, ymm7, xmm0, 1",
    "vextracti128": "vextracti128 xmm0, ymm0, 1",
    "vperm2i128": "vperm2i128 ymm0, ymm0, ymm7, 1",
    "vpermd": "vpermd ymm0, ymm7, ymm0",
}
_SLOTS = {
    "update": "add [rdi + 64], rcx",
    "indexed-load": "mov rbx, [rdi + 8*rcx]",
    "indexed-add": "add rbx, [rdi + 8*rcx]",
    "indexed-store": "mov [rdi + 8*rcx], rbx",
    "indexed-mulx": "mulx r12, r13, [rdi + 8*rcx]",
    "load-rorx": "rorx rbx, [rdi], 3",
    "load-shlx": "shlx rbx, [rdi], rcx",
    "load-cmov": "cmovc rbx, [rdi]",
    "load-fadd": "fld1; fadd qword ptr [rdi + 64]; fstp st(0)",
    "stack-read": "push rbx; mov rsi, rsp; pop rbx",
    "load-compare-branch": "cmp rcx, [rdi]; je 1b",
}
_BURSTS = {
    "adds": _ADD,
    "imuls": _IMUL,
    "shifts": _SHIFT,
    "selects": "cmovc rsi, rcx",
    "loads": _LOAD,
    "load-compares": _COMPARE,
    "vector-loads": _VECTOR_LOAD,
}


def _in_bursts(line: str, burst: int, registers: str) -> str:
    return _mix(*((burst, line.format(register)) for register in registers.split()))


def _load_after(store: str, cycles: int, load: str = "movzx ebx, byte ptr [rbx + 64]") -> str:
    """One chain leads to the store, and a second to the address of a load of the same bytes."""
    start = "imul rbx, rbx; imul rbx, rbx; and ebx, 0"
    return _mix(start, store, (cycles, "and rbx, rbx"), load)


_LATE_DATA = _mix("mov rsi, rbx; add rbx, rdi", (9, "add rsi, rsi"), "mov [rdi + 64], sil")
_LATE_VECTOR = _mix(
    "movq xmm0, rbx; add rbx, rdi", (6, "paddq xmm0, xmm0"), "movdqa [rdi + 64], xmm0"
)
_LATE_ADDRESS = "lea rsi, [rbx + rdi]; mov [rsi + 64], cl; add rbx, rdi"
_VECTOR_BACK = "movdqa xmm1, [rbx + 64]; movq rbx, xmm1"

UNROLLED = {
    **{f"{name}-chain": text.format(8, 8) for name, text in _INSTRUCTIONS.items()},
    **{f"six-{name}": _mix((6, text.format(9, 8))) for name, text in _INSTRUCTIONS.items()},
    "bts-chain": "bts r8, 3",
    "six-bts": each("bts {}, 3"),
    "rcr-chain": "rcr r8, 1",
    "vector-count-shift-chain": "vpsrlq xmm0, xmm0, xmm15",
    "vextracti128-chain": "vextracti128 xmm0, ymm0, 1",
    **{f"{name}-and-add-chain": f"{line}; {_WIDE_ADD}" for name, line in _ACROSS_HALVES.items()},
    "rotation-chain": "vpsrld xmm1, xmm0, 7; vpslld xmm0, xmm0, 25; vpor xmm0, xmm0, xmm1",
    "div-chain": "xor edx, edx; or rax, -1; div rcx",
    "div-rate": "xor edx, edx; mov rax, -1; div rcx",
    "div32-chain": "xor edx, edx; or eax, -1; div ecx",
    "div32-rate": "xor edx, edx; mov eax, -1; div ecx",
    "x87-chain-among-34-moves": _mix("fadd st, st(1)", (34, _MOVE)),
    # r13 as a base is encoded with a displacement, even of 0.
    "lea-unwritten-term-chain": "lea r13, [r13 + rcx]",
    "load-unwritten-term-chain": "mov r13, rax; xor ebx, ebx; mov rax, [r13 + rbx]",
    "lea3-one-register-chain": "lea r8, [r8 + r8 + 5]",
    "shld-chain": "shld r8, rcx, 3; add r8, rcx",
    # Chains that the last instruction may end, or not lengthen.
    "move-of-itself": "mov ebx, ebx; add rbx, rbx",
    "sbb-of-itself": _mix(_NINE_CYCLES, "clc; sbb rbx, rbx"),
    "cmp-of-itself": _mix(_NINE_CYCLES, "cmp rbx, rbx; mov ebx, 0; adc rbx, rcx"),
    **{
        f"{name}-of-itself": _mix((2, "pmuludq xmm0, xmm0"), f"{name} xmm0, xmm0")
        for name in ("pcmpeqb", "pcmpeqw", "pcmpeqd", "pcmpeqq", "pandn")
    },
    # Shared pipes.
    "vpshufb-beside-multiplies": _mix((2, _SHUFFLE), (2, _VECTOR_MULTIPLY)),
    "vpshufb-beside-shifts": _mix((2, _SHUFFLE), (2, _VECTOR_SHIFT)),
    "vaddpd-beside-shifts": _mix((2, "vaddpd xmm5, xmm6, xmm6"), (2, _VECTOR_SHIFT)),
    **{
        f"vperm2i128-beside-{name}": _mix("vperm2i128 ymm4, ymm6, ymm7, 1", (2, line))
        for name, line in (("multiplies", _VECTOR_MULTIPLY), ("shifts", _VECTOR_SHIFT))
    },
    "cqos-and-shifts": _mix((2, "cqo"), (2, _SHIFT)),
    "constant-stores-and-adds": _mix((2, "mov qword ptr [rdi + 64], 1"), (4, _ADD)),
    **{f"{name}-among-22-moves": _mix(line, (22, _MOVE)) for name, line in _SLOTS.items()},
    "indexed-store-and-adds": _mix(_SLOTS["indexed-store"], (4, _ADD)),
    "six-updates": each("add [rdi + {}], rcx", _WORDS),
    "updates-among-loads": "; ".join(
        f"inc dword ptr [rdi + {64 + 4 * k}]; mov rbx, [rdi + 3080]; mov rbx, [rdi + 3088]"
        for k in range(40)
    ),
    # Between the two kinds of register.
    "movq-in-beside-adds": _mix(_MOVE_IN, (8, _ADD)),
    "movq-in-beside-shifts": _mix(_MOVE_IN, (3, _VECTOR_SHIFT)),
    "movq-in-beside-shuffles": _mix(_MOVE_IN, (2, _SHUFFLE)),
    "movq-out-beside-shifts": _mix(_MOVE_OUT, (2, _SHIFT)),
    "movq-out-beside-imul": _mix(_MOVE_OUT, _IMUL),
    "insert-beside-adds": _mix(_INSERT, (4, _ADD)),
    "insert-round-trip": "vmovq rbx, xmm0; vpinsrq xmm0, xmm15, rbx, 1",
    "extract-round-trip": "vpextrq rbx, xmm0, 1; vmovq xmm0, rbx",
    "mask-round-trip": "vpmovmskb ebx, xmm0; vmovq xmm0, rbx",
    "convert-round-trip": "vmovq rbx, xmm0; vcvtsi2sd xmm0, xmm15, rbx",
    "truncate-round-trip": "vcvttsd2si rbx, xmm0; vmovq xmm0, rbx",
    # Two results that want one bus.
    "imuls-and-4-adds": _mix(_IMUL, (4, _ADD)),
    "imuls-and-6-adds": _mix((2, _IMUL), (6, _ADD)),
    "imuls-and-2-shifts": _mix(_IMUL, (2, _SHIFT)),
    "mulx-among-2-adds": _mix(_MULX, (2, _ADD)),
    "mulx-among-2-adcx": _mix(_MULX, (2, "xor eax, eax; adcx rax, rcx")),
    "mulx-row-and-an-add": _mix(
        "xor eax, eax",
        *(f"mulx rsi, rbx, rcx; adcx r{k}, rbx; adox r{k + 1}, rsi" for k in range(8, 12)),
        "lea r15, [rcx + 1]",
    ),
    "mulx-among-2-load-compares": _mix(_MULX, (2, _COMPARE)),
    "mulx-burst-and-a-chain": _mix((8, _MULX), (16, "add r8, rcx")),
    "shift-chain-and-vaddpd": _mix((4, "vpsrlq xmm0, xmm0, 1"), (2, "vaddpd xmm5, xmm6, xmm6")),
    "shift-chain-and-shifts": _mix((4, "vpsrlq xmm0, xmm0, 1"), (2, _VECTOR_SHIFT)),
    # Which port a uop is sent to, and how many of a kind in a cycle.
    "three-chains-in-bursts": _in_bursts("add {}, rcx", 4, "r8 r9 r10"),
    "four-chains-in-bursts": _in_bursts("add {}, rcx", 12, "r8 r9 r10 r11"),
    "vector-pairs-in-bursts": _in_bursts("vpaddq {0}, {0}, xmm15", 3, "xmm0 xmm1"),
    "vector-chains-in-bursts": _in_bursts("vpaddq {0}, {0}, xmm15", 6, "xmm0 xmm1 xmm2 xmm3"),
    **{f"burst-of-{name}": _mix((12, line), (60, _MOVE)) for name, line in _BURSTS.items()},
    # Addresses, and forwarding without the help of a predictor.
    "two-term-load-chain": "dec rax; mov rax, [rax + rcx]",
    "signed-load-chain": "movsxd rbx, dword ptr [rax + 64]; add rax, rbx",
    "split-load-chain": "mov rbx, [rax + 124]; add rax, rbx",
    "split-stores": "mov [rdi + 92], rcx",
    "stores-to-four-lines": each("mov [rdi + {}], rcx", "64 128 192 256"),
    "forward-byte": _mix("mov [rdi + 64], bl; movzx ebx, byte ptr [rdi + 64]", _NINE_CYCLES),
    "forward-on-stack": "mov [rsp - 16], rbx; mov rbx, [rsp - 16]; add rbx, rcx",
    "forward-operand": _mix("mov [rdi + 64], rbx; mov rbx, rcx; add rbx, [rdi + 64]", _NINE_CYCLES),
    "forward-from-vector": "vmovq xmm0, rbx; vmovdqa [rdi + 64], xmm0; mov rbx, [rdi + 72]",
    "forward-failed-four-times": _mix("mov [rdi + 64], ecx", (4, "mov rbx, [rdi + 64]")),
    **{f"load-{8 - n}-before-data": _load_after(_LATE_DATA, n) for n in (0, 4, 7, 8)},
    **{
        f"vector-load-{11 - n}-before-data": _load_after(_LATE_VECTOR, n, _VECTOR_BACK)
        for n in (0, 9, 10, 11)
    },
    **{f"load-{n}-after-address": _load_after(_LATE_ADDRESS, n) for n in range(5)},
    "six-close-forwards": _mix(
        each("mov [rdi + {}], cl", _WORDS), each("movzx ebx, byte ptr [rax + {}]", _WORDS)
    ),
    "forward-too-early": _mix(
        "vpmuludq xmm0, xmm6, [rdi + 256]",
        (2, "vpmuludq xmm0, xmm0, xmm6"),
        "vmovdqa [rdi + 64], xmm0",
        (11, "vmovdqa xmm5, [rdi + 64]"),
    ),
}


def _shadow(*parts: str | tuple[int, str]) -> str:
    """Two slow chains, which overlap only if what follows each fits into the core meanwhile.

    In the parts, {0} is an integer register that waits for the chain, and {1} a vector one.
    """
    halves = (
        _mix((12, f"divsd xmm{k}, xmm15"), f"movq r{8 + k}, xmm{k}", *parts).format(
            f"r{8 + k}", f"xmm{k}"
        )
        for k in range(2)
    )
    return _mix(*halves)


def _loop(turns: int) -> str:
    """Its count waits for the run before, so a wrongly predicted end costs the whole penalty."""
    return f"and ebx, 0; lea esi, [rbx + {turns}]; 2: add rbx, rbx; dec esi; jnz 2b"


def _slow_loop(turns: int) -> str:
    """The same at four cycles a turn, for a core that cannot take a branch in every cycle."""
    return f"and ebx, 0; lea esi, [rbx + {turns}]; 2: imul esi, ecx; dec esi; jnz 2b; mov ebx, esi"


def _placed_loop(offset: int) -> str:
    """200 turns of 14 bytes, which start so far into a line."""
    body = each("add {}, rcx", "r8 r9 r10")
    return f"mov r14d, 200; .p2align 6; .fill {offset}, 1, 0x90; 2: {body}; dec r14d; jnz 2b"


def _indirect(turns: int) -> str:
    """A jump to one of eight places, in an order that repeats after so many turns."""
    return _mix(
        f"mov r8d, 1; mov r14d, {turns}; .p2align 6; 2: imul r8d, r8d, 1664525; inc r8d",
        "mov eax, r8d; shr eax, 29; shl eax, 5; lea rdx, [rip + 3f]; add rax, rdx; jmp rax",
        ".p2align 5; 3: nop",
        (8, "jmp 4f; .p2align 5; nop"),
        "4: dec r14d; jnz 2b",
    )


_LATE_STORE = "imul r11, rbx, 0; imul r11, r11; imul r11, r11; add r11, rdi; mov [r11 + 128], cl"


def _once_in(period: int, *body: str) -> str:
    """256 turns, in which rdx is rdi, or once in `period` turns 8 less."""
    return _mix(
        f"mov r9d, 256; 2: mov edx, r9d; and edx, {period - 1}; cmp edx, 1; sbb rdx, rdx",
        "lea rdx, [rdi + 8*rdx]",
        *body,
        "dec r9d; jnz 2b",
    )


def _alias(period: int) -> str:
    """A store's address is late, and now and then the load after it overlaps it."""
    return _once_in(period, _LATE_STORE, "movzx ebx, byte ptr [rdx + 136]")


def _alias_in_a_tie(*between: str) -> str:
    """The same, but both addresses are ready together."""
    store = "and ebx, 0; lea r10, [rdi + rbx]; lea rsi, [rdx + rbx]; mov [r10 + 64], cl"
    return _once_in(8, store, *between, "movzx ebx, byte ptr [rsi + 72]")


_WAITING_ADD, _WAITING_IMUL = "lea rbx, [{0} + 8]", "imul rbx, {0}, 3"
_WAITING_VECTOR = "vpaddq xmm5, {1}, {1}"
_OTHER_BASE = _mix("mov [rdi + 64], rbx; mov rbx, [rax + 64]", _NINE_CYCLES)
# Each with a count that fits into Zen 4, and one that does not. The last four are for Zen 3.
_SHADOWS = {
    "imuls": (_WAITING_IMUL, 20, 26),
    "adds": (_WAITING_ADD, 84, 98),
    "waiting-loads": ("mov rbx, [rdi + 64]", 42, 52),
    "finished-loads": (_LOAD, 172, 196),
    "integer-results": (_ADD, 172, 196),
    "vector-results": (_VECTOR_ADD, 132, 152),
    "flag-results": ("cmp rcx, 1", 112, 128),
    "shlds": ("mov rbx, rcx; shld rbx, {0}, 3", 20, 26),
    "mulx": ("mov rdx, {0}; " + _MULX, 22, 24),
    "shld-results": ("shld rbx, rcx, 3; " + _mix((4, "mov esi, 1")), 21, 25),
}

# Not unrolled, since what they measure depends on how much code there is.
LOOPS = {
    **{
        f"shadow-of-{count}-{name}": _shadow(
            *["movq [rdi + 64], {1}"] * ("waiting" in name), (count, line)
        )
        for name, (line, *counts) in _SHADOWS.items()
        for count in counts
    },
    "shadow-of-imuls-then-adds": _shadow((20, _WAITING_IMUL), (32, _WAITING_ADD)),
    "shadow-of-imuls-then-lone-adds": _shadow(
        (20, _WAITING_IMUL), (32, _mix(_WAITING_ADD, (5, _MOVE)))
    ),
    "integer-turnaround": _shadow((21, _WAITING_IMUL), (60, _IMUL)),
    "vector-turnaround": _shadow((54, _WAITING_VECTOR), (70, _VECTOR_ADD)),
    **{f"predicted-forwards-{pairs}": _mix((pairs, _OTHER_BASE)) for pairs in (24, 28)},
    **{f"alias-once-in-{period}": _alias(period) for period in (1, 8, 64, 256)},
    "alias-in-a-tie": _alias_in_a_tie(),
    "alias-a-cycle-after-a-tie": _alias_in_a_tie("and rsi, rsi"),
    "alias-in-a-tie-beside-late-store": _alias_in_a_tie(_LATE_STORE),
    **{f"loop-of-{turns}": _loop(turns) for turns in (380, 600)},
    **{f"slow-loop-of-{turns}": _slow_loop(turns) for turns in (90, 100)},
    "loop-in-one-window": _placed_loop(32),
    "loop-in-two-windows": _placed_loop(56),
    **{f"indirect-jumps-{turns}": _indirect(turns) for turns in (48, 128)},
    "call-and-return": _mix((8, "call 2f; jmp 3f; .p2align 5; 2: ret; .p2align 5; 3: nop")),
}
