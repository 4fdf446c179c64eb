"""How the instructions on general registers move secrets, byte by byte."""

from collections.abc import Callable

from iced_x86 import Register, RegisterExt

from radixlab.sim.interface.effects import Cells, public
from radixlab.sim.isa.x86.audit import registers
from radixlab.sim.isa.x86.audit.flow import Flow

_SHIFTS = {
    "shl": "left",
    "sal": "left",
    "shr": "right",
    "sar": "signed right",
    "rol": "rotate left",
    "ror": "rotate right",
    "rorx": "rotate right",
}


def move(flow: Flow) -> None:
    flow.write(0, flow.read(1))


def _extend_zero(flow: Flow) -> None:
    move(flow)
    flow.note_zero(registers.cells(flow.register(0)).above(flow.size(1)))


def _extend_sign(flow: Flow) -> None:
    flow.write(0, flow.sign_extended(flow.read(1).low(flow.size(0)), flow.size(0)))


def _swap_bytes(flow: Flow) -> None:
    flow.write(0, flow.join(*reversed(flow.read(flow.places[-1]).split(1))))


def _exchange(flow: Flow) -> None:
    first, second = flow.join(flow.read(0)), flow.join(flow.read(1))
    flow.write(0, second)
    flow.write(1, first)


def _push(flow: Flow) -> None:
    pushed = -flow.instruction.stack_pointer_increment
    value = flow.read(0) if flow.places else public(0)  # A constant.
    flow.store(flow.access(), flow.join(value, public(pushed)).low(pushed))


def _pop(flow: Flow) -> None:
    slot = 1 - flow.access() if len(flow.accesses) == 2 else 0
    flow.write(0, flow.load(slot, flow.size(0)))


def _move_if(flow: Flow) -> None:
    """A secret condition makes the result secret whichever way it went."""
    chosen = flow.read(1 if flow.context[-1] else 0)
    flow.write(0, flow.bytewise(chosen, flow.any(chosen.size, *flow.flags_read())))


def _scan_bits(flow: Flow) -> None:
    """A source of zero leaves the destination alone."""
    source = flow.any(flow.size(0), flow.read(1))
    if flow.context[-1]:
        flow.write(0, source)
    else:
        flow.mix(registers.whole(flow.register(0)), source)
    flow.write_flags(source)


def _finish(flow: Flow, result: Cells) -> None:
    flow.write_flags(result)
    if flow.name not in ("cmp", "test"):
        flow.write(0, result)


def _bitwise(flow: Flow) -> None:
    if flow.name in ("xor", "andn") and flow.has_equal_sources():
        _finish(flow, public(flow.size(0)))
        flow.note_zero(registers.cells(flow.register(0)))
        return
    if flow.has_immediate and flow.name != "xor":
        result = flow.masked(flow.read(0), ~flow.immediate if flow.name == "or" else flow.immediate)
    elif flow.name in ("and", "test"):
        result = flow.conjunction(*flow.sources())
    else:
        result = flow.bytewise(*flow.sources())
    _finish(flow, result)


def _arithmetic(flow: Flow) -> None:
    if flow.name == "imul" and flow.instruction.op_count == 1:
        flow.mix_everything()
        return
    cancels = flow.name in ("sub", "sbb", "cmp") and flow.has_equal_sources()
    sources = [public(flow.size(0))] if cancels else flow.sources()
    _finish(flow, flow.carried(*sources, *flow.flags_read()))


def _load_address(flow: Flow) -> None:
    instruction = flow.instruction
    terms = filter(RegisterExt.is_gpr, (instruction.memory_base, instruction.memory_index))
    flow.write(0, flow.carried(public(8), *map(registers.cells, terms)))


def _shift(flow: Flow) -> None:
    if not flow.has_immediate:  # A count of zero leaves the flags alone.
        before = flow.join(registers.FLAGS)
        flow.mix_everything()
        flow.assign(registers.FLAGS, flow.bytewise(registers.FLAGS, before))
    elif flow.name in _SHIFTS:
        value = flow.read(flow.places[-1])
        bits = flow.immediate & (63 if value.size == 8 else 31)
        result = flow.shifted(value, bits, _SHIFTS[flow.name])
        flow.write_flags(value)
        flow.write(0, result)
    else:
        flow.mix_everything()


def _test_bit(flow: Flow) -> None:
    if flow.accesses and flow.context:  # A register's index reaches beyond the operand.
        bits = min(8 * flow.size(1), 48)
        index = (flow.context[0] + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
        flow.offset = index // (8 * flow.size(0)) * flow.size(0)
    flow.mix_everything()


def _translate(flow: Flow) -> None:
    flow.offset = flow.context[0]
    flow.mix_everything()


def _system_call(flow: Flow) -> None:
    flow.assign(registers.cells(Register.RAX), public(0))
    flow.assign(registers.cells(Register.RCX), public(0))
    flow.assign(registers.cells(Register.R11), flow.any(2, registers.FLAGS))


def _identify(flow: Flow) -> None:
    """Most leaves ignore ecx, so it may hold anything."""
    leaf = flow.any(4, registers.cells(Register.EAX))
    for register in (Register.EAX, Register.EBX, Register.ECX, Register.EDX):
        flow.write_register(register, leaf)


RULES: dict[str, Callable[[Flow], object]] = {
    "mov|movnti": move,
    "movzx": _extend_zero,
    "movsxd?": _extend_sign,
    "bswap|movbe": _swap_bytes,
    "xchg|fxch": _exchange,
    "push": _push,
    "pop": _pop,
    "cmov.*": _move_if,
    "bs[fr]": _scan_bits,
    "andn?|x?or|not|test": _bitwise,
    "add|ad[co]x?|sub|sbb|cmp|neg|inc|dec|imul": _arithmetic,
    "lea": _load_address,
    "sh[lr]d?|sa[lr]|r[oc][lr]|rorx": _shift,
    "bt[crs]?": _test_bit,
    "xlatb": _translate,
    "syscall": _system_call,
    "cpuid": _identify,
}
