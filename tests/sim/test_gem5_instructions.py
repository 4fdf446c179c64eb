"""What the engine admits must compute on gem5 what it does on this CPU, or on Spike."""

import random
import struct

import iced_x86 as x86
import pytest
from iced_x86 import OpCodeOperandKind as Kind
from iced_x86 import Register
from optional import need_gem5

from radixlab.models.core import load_core
from radixlab.models.program import Program, Source
from radixlab.sim import engines
from radixlab.sim.isa.riscv.gem5.instructions import _GAPS
from radixlab.sim.isa.x86 import host
from radixlab.sim.isa.x86.gem5.instructions import problem

pytestmark = pytest.mark.slow

# The first operand, the second, and for each kind of operand the registers that stand for them.
REGISTERS = {
    "XMM": (Register.XMM1, Register.XMM2),
    "MM": (Register.MM1, Register.MM2),
    "R64": (Register.RBX, Register.RCX),
    "R32": (Register.EBX, Register.ECX),
    "R16": (Register.BX, Register.CX),
    "R8": (Register.BL, Register.CL),
}
KINDS = {value: name for name, value in vars(Kind).items() if name.isupper()}
IMMEDIATES = {
    "IMM8": x86.OpKind.IMMEDIATE8,
    "IMM8_CONST_1": x86.OpKind.IMMEDIATE8,
    "IMM8SEX32": x86.OpKind.IMMEDIATE8TO32,
    "IMM8SEX64": x86.OpKind.IMMEDIATE8TO64,
}
# These fault on arbitrary operands, or their result is an address or the processor's choice.
LEFT_OUT = ("div", "idiv", "rcp", "ldmxcsr", "stmxcsr", "fx", "bt", "push", "pop_", "bswap_r16")
LEFT_OUT += ("lea_", "shld_rm16_r16_cl", "shrd_rm16_r16_cl")
FLAG_BITS = {"CF": 0, "PF": 2, "AF": 4, "ZF": 6, "SF": 7, "OF": 11}
STATE = struct.Struct("<16s16sQQQQQQ")
LOAD = """movdqu xmm0, [rsi]; movdqu xmm1, [rsi + 16]; movdqu xmm2, [rsi + 32]
movq mm1, [rsi + 16]; movq mm2, [rsi + 32]; movdqa [rdi], xmm2
mov rax, [rsi]; mov rdx, [rsi + 8]; mov rbx, [rsi + 16]; mov rcx, [rsi + 32]; cmp rbx, rcx"""
SAVE = """movdqu [rdi + 16], xmm1; movq [rdi + 32], mm1; mov [rdi + 40], rax; mov [rdi + 48], rbx
mov [rdi + 56], rcx; mov [rdi + 64], rdx; pushfq; pop qword ptr [rdi + 72]; add rdi, 80"""


def instance(code, in_memory, immediate):
    """The instruction on fixed operands, or None if it has an operand of another kind."""
    instruction = x86.Instruction()
    instruction.code = code
    used_memory = False
    for number, kind in enumerate(KINDS[each] for each in x86.OpCodeInfo(code).op_kinds()):
        family = kind.split("_")[0]
        if kind == "MEM" or (in_memory and kind.endswith("OR_MEM")):
            instruction.set_op_kind(number, x86.OpKind.MEMORY)
            instruction.memory_base, used_memory = Register.RDI, True
        elif family in REGISTERS or kind == "CL":
            register = Register.CL if kind == "CL" else REGISTERS[family][number > 0]
            instruction.set_op_register(number, register)
        elif kind in IMMEDIATES:
            instruction.set_op_kind(number, IMMEDIATES[kind])
            instruction.set_immediate_u32(number, 1 if kind.endswith("_1") else immediate)
        else:
            return None
    return instruction if used_memory == in_memory else None


def admitted():
    for name, code in vars(x86.Code).items():
        if not name.isupper() or name.lower().startswith(LEFT_OUT):
            continue
        info = x86.OpCodeInfo(code)
        ordinary = info.is_instruction and info.mode64 and info.cpl3 and not info.is_reserved_nop
        if not ordinary or not info.op_count:
            continue
        for in_memory, immediate in ((False, 3), (False, 13), (True, 5)):
            each = instance(code, in_memory, immediate)
            plain = each and each.flow_control == x86.FlowControl.NEXT and not each.is_privileged
            if plain and not problem(each):
                yield each


def in_place():
    for code in (x86.Code.PSHUFLW_XMM_XMMM128_IMM8, x86.Code.PSHUFHW_XMM_XMMM128_IMM8):
        yield x86.Instruction.create_reg_reg_u32(code, Register.XMM1, Register.XMM1, 0x1B)


def inputs():
    seeded = random.Random(1)
    doubles = struct.pack("<6d", *(seeded.uniform(1, 99) for _ in range(6)))
    singles = struct.pack("<12f", *(seeded.uniform(1, 99) for _ in range(12)))
    edges = bytes(seeded.choice((0, 1, 0x7F, 0x80, 0xFF)) for _ in range(48))
    return [doubles, singles, edges, seeded.randbytes(48), seeded.randbytes(48)]


def program(instructions, operands):
    lines = [".intel_syntax noprefix", ".text", ".globl bench", "bench: push rbx"]
    lines += ["lea rsi, [rip + bench_input]", "lea rdi, [rip + bench_output]"]
    lines += [f"mov r8d, {len(operands)}", "1:"]
    for instruction in instructions:
        encoder = x86.Encoder(64)
        encoder.encode(instruction, 0)
        lines += [LOAD, f".byte {', '.join(map(str, encoder.take_buffer()))}", SAVE]
    lines += ["add rsi, 48", "dec r8d", "jnz 1b", "emms", "pop rbx", "ret", ".bss"]
    for name, size in (("input", 48), ("output", STATE.size * len(instructions))):
        size *= len(operands)
        lines += [f".p2align 6; .globl bench_{name}; .size bench_{name}, {size}"]
        lines += [f"bench_{name}: .skip {size}"]
    return Program("all.s", (Source("all.s", "\n".join(lines) + "\n"),), input=b"".join(operands))


def defined(instruction, state):
    shifts = instruction.rflags_undefined
    mask = sum(
        1 << bit for name, bit in FLAG_BITS.items() if not shifts & vars(x86.RflagsBits)[name]
    )
    state = list(state)
    if f"{instruction:i}".split()[0] in ("addps", "mulps"):
        # Which of two NaNs survives depends on the compiler that built gem5.
        state[1] = [repr(each) for each in struct.unpack("<4f", state[1])]
    return (*state[:-1], state[-1] & mask)


def test_admitted_instructions_agree_with_the_hardware():
    need_gem5("x86-64")
    instructions = [each for each in admitted() if host.needed_by(each) <= host.cpu().features]
    assert len(instructions) > 1000
    instructions += in_place()
    operands = inputs()
    everything = program(instructions, operands)
    real, simulated = (
        list(STATE.iter_unpack(engines.execute(everything, engine=name)))
        for name in ("native", "gem5-direct")
    )
    wrong = {
        f"{each:i}"
        for each, ours, theirs in zip(instructions * len(operands), real, simulated, strict=True)
        if defined(each, ours) != defined(each, theirs)
    }
    assert not wrong, "; ".join(sorted(wrong))


def forms(names, *operands):
    return [f"{name}{each}" for name in names.split() for each in operands]


VV, VX, VI = ".vv v2, v4, v6", ".vx v2, v4, a3", ".vi v2, v4, 1"
SCALAR = [
    *forms("add sub addw subw and or xor sll srl sra sllw srlw sraw slt sltu", " a2, a3, a4"),
    *forms("mul mulh mulhu mulhsu mulw div divu rem remu divw remuw", " a2, a3, a4"),
    *forms("andn orn xnor min minu max maxu rol ror rolw sh1add sh3add add.uw", " a2, a3, a4"),
    *forms("clz ctz cpop clzw rev8 orc.b sext.b sext.h zext.h", " a2, a3"),
]
ANY_WIDTH = [
    *forms("vadd vand vor vxor vsll vsrl vsra vrgather", VV, VX, VI),
    *forms("vsub vminu vmax vmul vmulhu vmulh vdivu vremu", VV, VX),
    *forms("vmacc vnmsac vmadd", VV, ".vx v2, a3, v4"),
    *forms("vslideup vslidedown", VI, ".vx v2, v4, a5"),
    *forms("vslide1up vslide1down vrsub", VX),
    *forms("vredsum vredxor vredmaxu", ".vs v2, v4, v6"),
    "vrgather.vv v2, v4, v8",
    "vzext.vf2 v2, v4",
    "vid.v v2",
]
WIDENING = [
    *forms("vwmulu vwmul vwaddu vwsub", VV, VX),
    *forms("vwmaccu vwmacc", VV, ".vx v2, a3, v4"),
    *forms("vnsrl vnsra", ".wi v2, v4, 3", ".wx v2, v4, a3", ".wv v2, v4, v6"),
]
UNMASKED = [
    *forms("vmerge vadc", ".vvm v2, v4, v6, v0"),
    *("vmv.v.v v2, v4", "vmv.v.x v2, a3", "vmv.s.x v2, a3", "vmv.x.s a2, v4", "vmv1r.v v2, v4"),
]


def riscv_cases():
    yield from (("e64, m1", line) for line in SCALAR)
    for mode in ("e64, m1", "e32, m1", "e32, mf2"):
        maskable = ANY_WIDTH + WIDENING * mode.startswith("e32")
        yield from ((mode, line + mask) for line in maskable for mask in ("", ", v0.t"))
        yield from ((mode, line) for line in UNMASKED)


@pytest.mark.parametrize("core_name", ["sandybridge-rv", "x280"])
def test_riscv_integer_instructions_agree_with_spike(core_name):
    need_gem5("rv64")
    core = load_core(core_name)
    cases = [case for case in riscv_cases() if not _GAPS.fullmatch(case[1].split()[0])]
    size = 8 + core.vlen // 4
    lines = [".text", ".globl bench", "bench: lla a1, bench_output", "li a5, 1"]
    for mode, line in cases:
        lines += ["lla a0, bench_input; ld a2, (a0); ld a3, 8(a0); ld a4, 16(a0)"]
        lines += ["vl8re64.v v0, (a0)", f"vsetvli t0, zero, {mode}, tu, mu"]
        lines += ["vid.v v8; vxor.vi v8, v8, 1", line]
        lines += ["sd a2, (a1); addi t0, a1, 8; vs2r.v v2, (t0)", f"addi a1, a1, {size}"]
    lines += ["ret", ".bss"]
    for name, total in (("input", 512), ("output", size * len(cases))):
        lines += [f".p2align 6; .globl bench_{name}; .size bench_{name}, {total}"]
        lines += [f"bench_{name}: .skip {total}"]
    source = Source("all.s", "\n".join(lines) + "\n")
    everything = Program("all.s", (source,), "rv64", input=random.Random(2).randbytes(512))
    real, simulated = (engines.execute(everything, core, name) for name in ("spike", "gem5"))
    wrong = [
        case
        for number, case in enumerate(cases)
        if real[number * size :][:size] != simulated[number * size :][:size]
    ]
    assert not wrong
