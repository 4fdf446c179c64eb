"""Where linked x86-64 code goes, and what it does to the stack pointer."""

from collections.abc import Iterator

import iced_x86 as iced

from radixlab.sim.interface.toolchain import Step
from radixlab.sim.program.stack_depth import signed, unbounded

_RED_ZONE = 128
_CALL = 8
BEYOND_FRAMES = _CALL + _RED_ZONE
_FRAME_POINTERS = (iced.Register.RBP, iced.Register.R11)


def steps(code: bytes, address: int) -> Iterator[Step]:
    flow = iced.FlowControl
    for each in iced.Decoder(64, code, ip=address):
        if each.flow_control == flow.NEXT:
            yield Step(each.ip, _lowers(each))
        elif each.flow_control in (flow.RETURN, flow.EXCEPTION, flow.INTERRUPT):
            yield Step(each.ip, ends=True)
        elif not (target := each.near_branch_target):
            raise unbounded(f"`{each:i}`")
        elif each.flow_control == flow.CALL:
            yield Step(each.ip, _CALL, calls=target)
        else:
            yield Step(each.ip, jumps=target, ends=each.is_jmp_short_or_near)


def _lowers(each: iced.Instruction) -> int:
    if each.op0_kind != iced.OpKind.REGISTER or each.op0_register != iced.Register.RSP:
        return -each.stack_pointer_increment
    name = iced.Mnemonic
    if each.mnemonic == name.MOV and each.op1_register in _FRAME_POINTERS:
        return 0
    if each.mnemonic == name.LEA and not each.memory_index:
        # From any other register, it takes back an earlier value.
        from_itself = each.memory_base == iced.Register.RSP
        return -signed(each.memory_displacement, 64) if from_itself else 0
    if each.mnemonic in (name.SUB, name.ADD, name.AND) and each.op1_kind != iced.OpKind.REGISTER:
        number = signed(each.immediate(1), 64)
        return number if each.mnemonic == name.SUB else -number
    raise unbounded(f"`{each:i}`")


def jump_or_return(code: bytes, address: int) -> bool | int:
    instruction = iced.Decoder(64, code, ip=address).decode()
    if instruction.is_jmp_short_or_near:
        return instruction.near_branch_target
    return instruction.mnemonic == iced.Mnemonic.RET
