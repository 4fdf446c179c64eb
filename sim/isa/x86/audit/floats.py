"""How x87, scalar floating point and their control registers move secrets."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from iced_x86 import RegisterExt

from radixlab.sim.interface.effects import public
from radixlab.sim.isa.x86.audit import registers
from radixlab.sim.isa.x86.audit.flow import Flow
from radixlab.sim.isa.x86.audit.registers import X87_CODES, X87_CONTROL, X87_EXCEPTIONS, X87_STACK

# The standard layout, as far as the end of AVX-512's state.
_XSAVE_BYTES = 2688
_ROUNDS = re.compile(
    r"v?(cvt.*|(h?add|h?sub|addsub|mul|div|sqrt|min|max|round|rndscale|scalef|reduce|range|dp"
    r"|getexp|getmant|fixupimm|cmp|u?comi|fc?n?m(add|sub|ul).*)[ps][sdh])"
)


@contextmanager
def under_mxcsr(flow: Flow) -> Iterator[None]:
    """Around the rule of an instruction that may round, or raise an exception's flag."""
    if not _ROUNDS.fullmatch(flow.name) or flow.instruction.is_string_instruction:
        yield
        return
    flow.mix(registers.SSE_EXCEPTIONS, *flow.inputs())
    yield
    if register := flow.register(0):
        flow.mix(registers.cells(register), registers.SSE_ROUNDING)


def _x87(flow: Flow) -> None:
    """The cells follow the top of the stack. A popped value stays in its register."""
    value = flow.mix_everything(X87_CONTROL)
    flow.mix(X87_EXCEPTIONS, value)
    popped = flow.instruction.fpu_stack_increment_info().increment
    if turn := 10 * (popped % 8):
        flow.assign(X87_STACK, flow.join(X87_STACK.above(turn), X87_STACK.low(turn)))
    if popped < 0 and flow.name != "fdecstp":
        flow.fill(X87_STACK.low(10), value)


def _reset_x87(flow: Flow) -> None:
    """The top moves, and the values stay."""
    flow.mix(X87_STACK, X87_STACK)
    for cells in (X87_CONTROL, X87_EXCEPTIONS, X87_CODES):
        flow.assign(cells, public(0))


def _store_status(flow: Flow) -> None:
    flow.write(0, flow.join(X87_EXCEPTIONS, flow.any(1, X87_CODES)))


def _store_environment(flow: Flow) -> None:
    """The tags say which registers hold zero."""
    status = X87_EXCEPTIONS, flow.any(1, X87_CODES)
    tags = flow.any(2, X87_STACK)
    flow.write(0, flow.join(X87_CONTROL, public(2), *status, public(2), tags, public(18)))


def _load_environment(flow: Flow) -> None:
    saved = flow.read(0)
    flow.assign(X87_CONTROL, saved)
    flow.assign(X87_EXCEPTIONS, saved.above(4))
    flow.fill(X87_CODES, saved.part(5, 1))


def _save_state(flow: Flow) -> None:
    """Which parts are saved, and where, is not followed."""
    size = flow.memory_size or _XSAVE_BYTES
    state = flow.any(size, registers.SAVED_STATE, X87_CODES)
    flow.store(0, flow.bytewise(state, flow.load(0, size)))
    flow.mix(X87_STACK, X87_STACK)


def _restore_state(flow: Flow) -> None:
    saved = flow.load(0, flow.memory_size or _XSAVE_BYTES)
    for cells in (registers.SAVED_STATE, X87_CODES):
        flow.mix(cells, saved)


def _scalar(flow: Flow, used: list[int]) -> None:
    """The low element comes from the operands `used`, and the others are passed on."""
    size = 4 if flow.name.endswith("ss") else 8
    read = flow.memory_size or size  # Some moves have no form with memory.
    low = flow.any(size, *(flow.read(operand).low(read) for operand in used))
    passed = flow.read(0 if flow.legacy or flow.name.startswith("vf") else 1)
    flow.write(0, flow.join(low, passed.above(size)))


def _move_scalar(flow: Flow) -> None:
    if flow.accesses:
        flow.write(0, flow.read(1).low(flow.memory_size))
    else:
        _scalar(flow, flow.places[-1:])


def _compare_scalars(flow: Flow) -> None:
    flow.write_flags(flow.any(1, *(each.low(flow.memory_size) for each in flow.last_two())))


def _binary_scalar(flow: Flow) -> None:
    if RegisterExt.is_k(flow.register(0)):
        flow.mix_everything()
    else:
        _scalar(flow, flow.places[-2:])


RULES: dict[str, Callable[[Flow], object]] = {
    "fn?init": _reset_x87,
    "fn?clex": lambda flow: flow.assign(X87_EXCEPTIONS, public(0)),
    "fn?stsw": _store_status,
    "fn?stcw": lambda flow: flow.write(0, X87_CONTROL),
    "fldcw": lambda flow: flow.assign(X87_CONTROL, flow.read(0)),
    "fn?stenv": _store_environment,
    "fldenv": _load_environment,
    "v?stmxcsr": lambda flow: flow.write(0, flow.join(registers.MXCSR, public(2))),
    "v?ldmxcsr": lambda flow: flow.assign(registers.MXCSR, flow.read(0)),
    "(fn?|f?x)save.*": _save_state,
    "(f|f?x)rstor.*": _restore_state,
    "f.*": _x87,
    "v?movs[sd]": _move_scalar,
    "v?u?comis[sd]": _compare_scalars,
    "v?cvtt?s[sd]2u?si": lambda flow: flow.write(
        0, flow.any(flow.size(0), flow.read(1).low(flow.memory_size))
    ),
    "v?(sqrt|rcp|rsqrt|round|cvt(u?si|ss|sd)2)s[sd]": lambda flow: _scalar(flow, flow.places[-1:]),
    "v?(add|sub|mul|div|min|max|cmp)s[sd]": _binary_scalar,
    r"vfn?m(add|sub)\d+s[sd]": lambda flow: _scalar(flow, flow.places),
}
