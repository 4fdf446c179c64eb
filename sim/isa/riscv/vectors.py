"""Which registers and elements a vector instruction touches, by the rules of RVV 1.0."""

import re
from dataclasses import dataclass
from fractions import Fraction

_WHOLE = re.compile(r"v(?:l|s|mv)(\d)r(?:e\d+)?\.v")
_MEMORY = re.compile(r"v[ls](s|ux|ox)?(?:seg(\d))?ei?(\d+)(?:ff)?\.v")
_ACCUMULATES = re.compile(r"vf?w?n?m(acc|sac|add|sub)|vslideup")
_MAKES_MASK = re.compile(r"vm(s(eq|ne|[lg][te]|bc|[bio]f)|f|adc)|.*\.mm")


@dataclass(frozen=True)
class State:
    """VLEN, and the `vtype` and `vl` in force."""

    vlen: int
    vtype: int = 0
    vl: int = 0

    @property
    def sew(self) -> int:
        return 8 << (self.vtype >> 3 & 7)

    def registers(self, element_bits: int) -> int:
        """The size of a group whose elements have that width."""
        exponent = ((self.vtype & 7) ^ 4) - 4
        return max(1, int(Fraction(2) ** exponent * element_bits / self.sew))


@dataclass(frozen=True)
class Shape:
    """`groups` counts the registers of the operand in each place, if that is a vector."""

    groups: tuple[int, ...]
    element_bits: int
    elements: int
    reads_destination: bool = False


def is_access(mnemonic: str) -> bool:
    found = _MEMORY.fullmatch(mnemonic) or _WHOLE.fullmatch(mnemonic)
    return mnemonic in ("vlm.v", "vsm.v") or (found is not None and mnemonic[1] != "m")


def shape(mnemonic: str, masked: bool, state: State) -> Shape:
    if whole := _WHOLE.fullmatch(mnemonic):
        count = int(whole[1])
        return Shape((count, count), 64, count * state.vlen // 64)
    if mnemonic in ("vlm.v", "vsm.v"):
        return Shape((1,), 8, -(-state.vl // 8))

    tail_agnostic, mask_agnostic = state.vtype & 0x40, state.vtype & 0x80
    keeps = masked and not mask_agnostic
    keeps |= not tail_agnostic and not _MAKES_MASK.match(mnemonic)
    if access := _MEMORY.fullmatch(mnemonic):
        fields, width = int(access[2] or 1), int(access[3])
        bits = state.sew if access[1] in ("ux", "ox") else width
        groups = (fields * state.registers(bits), 1, state.registers(width))
        return Shape(groups, bits, fields * state.vl, keeps)
    keeps |= bool(_ACCUMULATES.match(mnemonic))
    return Shape(_arithmetic_groups(mnemonic, state), state.sew, state.vl, keeps)


def _arithmetic_groups(mnemonic: str, state: State) -> tuple[int, int, int]:
    name, _, suffix = mnemonic.partition(".")
    single, double = state.registers(state.sew), state.registers(2 * state.sew)
    if suffix in ("x.s", "s.x", "f.s", "s.f", "mm", "m"):
        return (single if name == "viota" else 1, 1, 1)
    if suffix == "vs":
        return (1, single, 1)
    if name in ("vzext", "vsext"):
        return (single, state.registers(state.sew // int(suffix[-1])), 1)
    widens = name.startswith(("vw", "vfw"))
    destination = 1 if _MAKES_MASK.match(mnemonic) else double if widens else single
    first = double if suffix.startswith("w") or name == "vfncvt" else single
    second = {"vcompress": 1, "vrgatherei16": state.registers(16)}.get(name, single)
    return (destination, first, second)
