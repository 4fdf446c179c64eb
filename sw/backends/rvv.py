"""RISC-V vectors, with widening multiply-accumulate from 32 to 64 bits.

The multiplier reads packed 32-bit elements, and `vsetivli` must switch between the two widths.
Sums, selections and shuffles give the same low 32 bits at either width, so those that feed the
multiplier are done narrow. That leaves only the carries wide, and two switches for each product.
"""

from collections.abc import Callable, Sequence
from functools import partial

from radixlab.sw.backends.riscv import SCRATCH, RiscvTarget, add_offset
from radixlab.sw.ir.routine import Datapath, Routine
from radixlab.sw.machine.code import Form, Instruction
from radixlab.sw.machine.lowering import COMPOSITES, Lowering, Rule

NARROW, WIDE = 32, 64
_VTYPE = {NARROW: "e32, mf2", WIDE: "e64, m1"}
_SET_MASK = "vmv.s.x v0, "


class Rvv(RiscvTarget):
    load = Form("vle64.v $r, $m")
    store = Form("vse64.v $a, $m")
    copy = Form("vmv1r.v $r, $a")

    def __init__(self, vlen: int) -> None:
        self.features = frozenset({"v", f"zvl{vlen}b"})
        self.datapath = Datapath(lanes=vlen // 64, multiplier_bits=32, split_multiplier=False)
        self._either_width: dict[str, Callable[..., int]] = {
            "add": partial(_binary, "vadd"),
            "sub": partial(_binary, "vsub"),
            "xor": partial(_binary, "vxor"),
            "and": partial(_binary, "vand"),
            "shl": partial(_shift, "vsll"),
            "shuffle": _shuffle,
        }
        self.table = {
            **COMPOSITES,
            **{name: self._wide(name) for name in self._either_width},
            "shr": partial(_shift, "vsrl", WIDE),
            "mul_low": self._mul,
            "mac_low": self._mac,
            "mask": lambda x, a, bits: _binary("vand", WIDE, x, a, x.constant((1 << bits) - 1)),
            "shr_add": lambda x, onto, a, bits: _binary(
                "vadd", WIDE, x, onto, x("shr", a, literal=(bits,))
            ),
        }

    def clearing(self) -> tuple[str, ...]:
        whole = "vsetvli t0, zero, e64, m1, ta, ma"
        return whole, *(f"vmv.v.i v{number}, 0" for number in range(32))

    def registers(self, routine: Routine) -> Sequence[str]:
        return [f"v{number}" for number in range(1, 32)]

    def address(self, base: str, offset: int) -> tuple[list[str], str]:
        return (add_offset(SCRATCH, base, offset), f"({SCRATCH})") if offset else ([], f"({base})")

    def with_state_changes(
        self, code: Sequence[Instruction], lines: list[list[str]]
    ) -> list[list[str]]:
        """Sets the element width and the mask only when they change."""
        groups, width = [], 0
        mask: int | None = None
        for instruction, group in zip(code, lines, strict=True):
            if group[0].startswith(_SET_MASK):
                group, mask = group[instruction.literal == mask :], instruction.literal
            if (wanted := instruction.form.element_bits or width or WIDE) != width:
                group = [f"vsetivli zero, {self.datapath.lanes}, {_VTYPE[wanted]}, ta, mu", *group]
                width = wanted
            groups.append(group)
        return groups

    def _wide(self, name: str) -> Rule:
        compute = self._either_width[name]

        def rule(x: Lowering, *arguments: int) -> int:
            operands = 1 if name == "shl" else 2
            result = compute(WIDE, x, *arguments)
            x.defer(
                result,
                lambda: compute(
                    NARROW,
                    x,
                    *(self._narrow(x, a) for a in arguments[:operands]),
                    *arguments[operands:],
                ),
            )
            return result

        return rule

    def _narrow(self, x: Lowering, value: int) -> int:
        """The value's low 32 bits, packed. Unused wide instructions are dropped afterwards."""
        if value not in x.variants:
            if (lanes := x.lanes_of(value)) is not None:
                x.variants[value] = _narrow_constant(x, lanes)
            elif value in x.recipes:
                x.variants[value] = x.recipes[value]()
            else:
                x.variants[value] = _one(x, "vnsrl.wi $r, $a, 0", NARROW, value)
            x.notes.setdefault(x.variants[value], x.notes.get(value, ""))
        return x.variants[value]

    def _factors(self, x: Lowering, a: int, b: int) -> tuple[int, int]:
        return self._narrow(x, a), self._narrow(x, b)

    def _mul(self, x: Lowering, a: int, b: int) -> int:
        factors = self._factors(x, a, b)
        result = _binary("vwmulu", NARROW, x, *factors, writes_early=True)
        x.defer(result, lambda: _binary("vmul", NARROW, x, *factors))
        return result

    def _mac(self, x: Lowering, onto: int, a: int, b: int) -> int:
        if x.number(b) is not None and a not in x.variants:
            # The last carry of a chain: a wide multiplication spares two switches of width.
            return _binary("vadd", WIDE, x, onto, _binary("vmul", WIDE, x, a, b))
        form = Form("vwmaccu.vv $r, $b, $c", tied="a", element_bits=NARROW)
        return x.emit(form, onto, *self._factors(x, a, b))[0]


def _one(x: Lowering, text: str, width: int, *operands: int, literal: int | None = None) -> int:
    return x.emit(Form(text, element_bits=width), *operands, literal=literal)[0]


def _shift(mnemonic: str, width: int, x: Lowering, a: int, bits: int) -> int:
    """An immediate count has five bits, and a narrow shift would ignore the sixth of any count."""
    if bits >= width:
        return x.constant(0)
    operands = ".vi $r, $a, $k" if bits < NARROW else ".vx $r, $a, @"
    return _one(x, mnemonic + operands, width, a, literal=bits)


def _narrow_constant(x: Lowering, lanes: tuple[int, ...]) -> int:
    low = [lane & 0xFFFFFFFF for lane in lanes]
    pairs = [even | odd << 32 for even, odd in zip(low[::2], low[1::2], strict=True)]
    return x.constant(tuple(pairs * 2))


def _binary(
    mnemonic: str, width: int, x: Lowering, a: int, b: int, writes_early: bool = False
) -> int:
    """A constant that is the same in every element comes from a scalar register, written @."""
    number = x.number(b)
    if number is not None and width == NARROW:
        number = number >> 32 if number >> 32 == number & 0xFFFFFFFF else None
    if number is None:
        return x.emit(
            Form(f"{mnemonic}.vv $r, $a, $b", element_bits=width, writes_early=writes_early), a, b
        )[0]
    form = Form(f"{mnemonic}.vx $r, $a, @", element_bits=width, writes_early=writes_early)
    return x.emit(form, a, literal=number)[0]


def _shuffle(width: int, x: Lowering, a: int, b: int, *pattern: int) -> int:
    """Takes one source's lanes, in place if they are, and gathers the other's under a mask."""
    lanes = len(pattern)
    moves = [
        {i: s % lanes for i, s in enumerate(pattern) if (s >= lanes and a != b) == second}
        for second in (False, True)
    ]
    sides = [side for side in zip((a, b), moves, strict=True) if side[1]]
    (base, kept), *rest = sorted(sides, key=lambda side: any(i != s for i, s in side[1].items()))
    if any(lane != source for lane, source in kept.items()):
        base = _gather(width, x, None, base, kept)
    for other, taken in rest:
        start = min(taken)
        if start and taken == {lane: lane - start for lane in range(start, lanes)}:
            slide = Form("vslideup.vi $r, $b, $k", tied="a", element_bits=width)
            return x.emit(slide, base, other, literal=start)[0]
        return _gather(width, x, base, other, taken)
    return base


def _gather(width: int, x: Lowering, base: int | None, source: int, moves: dict[int, int]) -> int:
    operands, first = [source], next(iter(moves.values()))
    if set(moves.values()) != {first}:
        indices = tuple(moves.get(lane, 0) for lane in range(x.datapath.lanes))
        operands.append(x.constant(indices) if width == WIDE else _narrow_constant(x, indices))
    kind = "vv" if len(operands) == 2 else "vi"
    if base is None:
        text = f"vrgather.{kind} $r, $a, {'$b' if kind == 'vv' else first}"
        return x.emit(Form(text, element_bits=width, writes_early=True), *operands)[0]
    text = f"{_SET_MASK}@; vrgather.{kind} $r, $b, {'$c' if kind == 'vv' else first}, v0.t"
    mask = sum(1 << lane for lane in moves)
    return x.emit(Form(text, tied="a", element_bits=width), base, *operands, literal=mask)[0]
