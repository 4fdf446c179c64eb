"""The tracker's cells for x86-64's registers."""

import functools
from typing import TYPE_CHECKING

from iced_x86 import Register, RegisterExt, RflagsBits

from radixlab.sim.interface.effects import Cells, Layout

if TYPE_CHECKING:
    from iced_x86._iced_x86_py import Register as RegisterId

_LAYOUT = Layout()
_GENERAL = _LAYOUT.take(16 * 8).split(8)
# A cell for each of the bits of `RflagsBits`, which has x87's condition codes too.
FLAGS = _LAYOUT.take(14)
# What `xsave` may save lies together.
X87_STACK = _LAYOUT.take(8 * 10)
X87_CONTROL, X87_EXCEPTIONS = _LAYOUT.take(2), _LAYOUT.take(1)
MXCSR = _LAYOUT.take(2)
VECTORS = _LAYOUT.take(32 * 64).split(64)
_MASKS = _LAYOUT.take(8 * 8).split(8)
SAVED_STATE = Cells(X87_STACK.start, _LAYOUT.take(0).start - X87_STACK.start)
# Segments and whatever else has no cells of its own.
_OTHERS = _LAYOUT.take(8)

SSE_EXCEPTIONS, SSE_ROUNDING = MXCSR.split(1)
X87_CODES = FLAGS.above(10)
X87_CODE_BITS = RflagsBits.C0 | RflagsBits.C1 | RflagsBits.C2 | RflagsBits.C3
_HIGH_BYTES = (Register.AH, Register.CH, Register.DH, Register.BH)
_NAMES = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", *(f"r{n}" for n in range(8, 16))]

# rax is left out, since it has the result.
SCRATCH = {
    **dict(zip(_NAMES[1:], _GENERAL[1:], strict=True)),
    "flags": FLAGS.low(10),
    **{
        f"{kind}mm{n}": cells.part(start, size)
        for n, cells in enumerate(VECTORS)
        for kind, start, size in (("x", 0, 16), ("y", 16, 16), ("z", 32, 32))
    },
    **{f"k{n}": cells for n, cells in enumerate(_MASKS)},
    **{f"st{n}": cells for n, cells in enumerate(X87_STACK.split(10))},
    "x87 condition codes": X87_CODES,
}


@functools.cache
def whole(register: "RegisterId") -> Cells:
    """Of the widest register that this one is a part of."""
    number = RegisterExt.number(RegisterExt.full_register(register))
    if RegisterExt.is_gpr(register):
        return _GENERAL[number]
    if RegisterExt.is_vector_register(register):
        return VECTORS[number]
    if RegisterExt.is_k(register):
        return _MASKS[number]
    if RegisterExt.is_st(register) or RegisterExt.is_mm(register):  # MMX finds the stack empty.
        return X87_STACK.split(10)[number]
    return _OTHERS


@functools.cache
def cells(register: "RegisterId") -> Cells:
    return whole(register).above(register in _HIGH_BYTES).low(RegisterExt.size(register))


@functools.cache
def flags(bits: int) -> tuple[Cells, ...]:
    """Neighbours are joined, so that the usual six take one step."""
    runs: list[Cells] = []
    for bit, cell in enumerate(FLAGS.split(1)):
        if bits >> bit & 1:
            joins = bit > 0 and bits >> bit - 1 & 1
            runs.append(Cells(runs[-1].start, runs.pop().size + 1) if joins else cell)
    return tuple(runs)
