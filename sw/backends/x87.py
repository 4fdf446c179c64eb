"""x87's 64-bit mantissas. Code is made for eight plain registers, and then put on the stack."""

from collections.abc import Sequence

from radixlab.models.core import Core
from radixlab.sw.backends.x86 import X86Target
from radixlab.sw.ir.floats import to_word
from radixlab.sw.ir.routine import Datapath, Routine
from radixlab.sw.machine import stack
from radixlab.sw.machine.code import Form, Instruction
from radixlab.sw.machine.lowering import Lowering

_ADD, _MUL = (
    Form(f"{name} $r, $b", tied="a", memory="b", commutes="ab") for name in ("fadd", "fmul")
)


def _mul(x: Lowering, a: int, b: int) -> tuple[int, ...]:
    """The adder doubles sooner than the multiplier."""
    return x.emit(_ADD, b, b) if x.number(a) == to_word(2) else x.emit(_MUL, a, b)


class X87(X86Target):
    features = frozenset({"x87"})
    datapath = Datapath.of_floats(64)
    load = Form("fld $r, $m")
    store = Form("fstp $m, $a")
    copy = Form("fld $r, $a")

    def __init__(self) -> None:
        self.table = {"fadd": _ADD, "fsub": Form("fsub $r, $b", tied="a", memory="b"), "fmul": _mul}

    def runs_on(self, core: Core) -> bool:
        """Every x86-64 core has x87, so none lists it."""
        return core.isa == self.isa

    def clearing(self) -> tuple[str, ...]:
        """A pop only marks a register as empty."""
        return ("fldz",) * stack.DEPTH + ("fstp st(0)",) * stack.DEPTH

    def registers(self, routine: Routine) -> Sequence[str]:
        return [f"st({number})" for number in range(stack.DEPTH)]

    def function(
        self, routine: Routine, code: Sequence[Instruction], constants: Sequence[tuple[int, ...]]
    ) -> str:
        stacked = stack.on_stack(code)
        stack.check(stacked, code)
        return super().function(routine, stacked, constants)
