"""How RVV moves secrets, element by element. Past `vl`, a register keeps what it held."""

import re

from radixlab.sim.interface.effects import Cells, Effect, public
from radixlab.sim.interface.trace import Instruction
from radixlab.sim.isa.riscv.audit import registers
from radixlab.sim.isa.riscv.audit.registers import CONTROLS, scalar
from radixlab.sim.isa.riscv.vectors import State, is_access

_WHOLE = re.compile(r"v(?:l|s|mv)(\d)r(?:e\d+)?\.v")
_ELEMENTS = re.compile(r"v[ls](s|ux|ox)?(?:seg(\d))?ei?(\d+)(?:ff)?\.v")
_SLOW = re.compile(r"v(divu?|remu?|fr?div|fsqrt)\.")
_ACCUMULATES = re.compile(r"vf?w?n?m(acc|sac|add|sub)")
_MAKES_MASK = re.compile(r"vm(s(eq|ne|[lg][te]|bc|[bio]f)|f|adc)|.*\.mm")
_CROSSES_ELEMENTS = re.compile(r"v(rgather|compress|iota|f?slide)")
_BYTEWISE = re.compile(r"v(mv\.v|and|or|xor)\.")
_CANCELS = re.compile(r"v(xor|sub)\.vv|vm(xn?or|andn)\.mm")
_FIXED_POINT = re.compile(r"v(s(add|sub|mul|sr[la])|a(add|sub)|nclip)")


def apply(effect: Effect, instruction: Instruction, state: State, mask: bytes) -> None:
    """`mask` is the content of v0, for a masked access."""
    flow = _Flow(effect, instruction, state)
    name = instruction.mnemonic
    if whole := _WHOLE.fullmatch(name):
        flow.move_bytes(int(whole[1]) * state.vlen // 8)
    elif name in ("vlm.v", "vsm.v"):
        flow.move_bytes(flow.mask_bytes)
    elif is_access(name):
        flow.access(int.from_bytes(mask, "little"))
    else:
        flow.compute()


class _Flow:
    def __init__(self, effect: Effect, instruction: Instruction, state: State) -> None:
        self._effect, self._instruction, self._state = effect, instruction, state
        self._name, self._operands = instruction.mnemonic, instruction.operands
        self._element, self.mask_bytes = state.sew // 8, -(-state.vl // 8)
        self._masked = instruction.text.endswith("v0.t")
        self._stores = self._name.startswith("vs")

    def _group(self, operand: int, size: int) -> Cells:
        return registers.vector(self._operands[operand], size, self._state.vlen)

    def _mask(self) -> Cells:
        return registers.vector("v0", self.mask_bytes, self._state.vlen)

    def _check_scalar_addresses(self) -> None:
        names = (name for name in self._instruction.address_reads if not name.startswith("v"))
        self._effect.require_public("address", *map(scalar, names))

    def move_bytes(self, size: int) -> None:
        effect, data = self._effect, self._group(0, size)
        self._check_scalar_addresses()
        if self._name.startswith("vmv"):
            effect.assign(data, self._group(1, size))
        elif self._stores:
            effect.store(0, data)
        else:
            effect.assign(data, effect.load(0, size))

    def access(self, mask: int) -> None:
        """Spike makes an access for each field of each active element, in order."""
        effect, state, found = self._effect, self._state, _ELEMENTS.fullmatch(self._name)
        assert found is not None
        fields, size = int(found[2] or 1), int(found[3]) // 8
        if not (found[1] or found[2] or self._masked):
            self.move_bytes(state.vl * size)
            return
        self._check_scalar_addresses()
        if self._masked:
            effect.require_public("address", self._mask())
        active = [n for n in range(state.vl) if not self._masked or mask >> n & 1]
        if found[1] in ("ux", "ox"):
            indices = self._group(2, state.vl * size)
            effect.require_public("address", *(indices.part(n * size, size) for n in active))
            size = self._element
        stride = state.registers(8 * size) * state.vlen // 8
        data = self._group(0, fields * stride)
        places = (field * stride + n * size for n in active for field in range(fields))
        for access, place in enumerate(places):
            if self._stores:
                effect.store(access, data.part(place, size))
            else:
                effect.assign(data.part(place, size), effect.load(access, size))

    def compute(self) -> None:
        effect, name, length = self._effect, self._name, self._state.vl
        vectors, others = self._sources()
        if _SLOW.match(name):
            effect.require_public("operand", *vectors, *others)
        if name.startswith("vf") or name.startswith("vmf") or _FIXED_POINT.match(name):
            flags, mode = ("vxsat", "vxrm") if _FIXED_POINT.match(name) else ("fflags", "frm")
            effect.mix(CONTROLS[flags], *vectors, *others)
            others.append(CONTROLS[mode])
        if self._masked or name.endswith(("vvm", "vxm", "vim", "vfm")):
            others.append(self._mask())
        if _CANCELS.fullmatch(name) and self._operands[1] == self._operands[2]:
            vectors = []

        if not self._operands[0].startswith("v"):
            if self._operands[0]:
                effect.assign(scalar(self._operands[0]), effect.any(8, *vectors, *others))
            return
        if not length:
            return
        width = self._element * (2 if name.startswith(("vw", "vfw")) else 1)
        keeps = self._masked
        if _MAKES_MASK.match(name):
            result = effect.any(self.mask_bytes, *vectors)
            if length % 8:  # The rest of the last byte stays.
                effect.mix(
                    result.above(length // 8), self._group(0, result.size).above(length // 8)
                )
        elif name.endswith((".vs", ".s.x", ".s.f")):
            result, keeps = effect.any(width, *vectors), False
        elif name in ("vslideup.vi", "vslidedown.vi"):
            result = self._slide()
        elif _CROSSES_ELEMENTS.match(name):
            result = effect.any(length * width, *vectors)
            keeps |= name.startswith(("vslideup", "vcompress"))
        else:
            if _ACCUMULATES.match(name):
                vectors.append(self._group(0, length * width))
            result = self._elementwise(vectors, width)
        target = self._group(0, result.size)
        result = effect.bytewise(result, *[target] * keeps)
        effect.mix(result, *others)
        effect.assign(target, result)

    def _sources(self) -> tuple[list[Cells], list[Cells]]:
        """The bytes that it may read of vector registers, and of scalar ones."""
        vectors, scalars = [], []
        for place, name in enumerate(self._operands[1:], 1):
            is_mask = name == "v0" and place == len(self._operands) - 1
            if is_mask and (self._masked or place == 3):
                continue
            if name.startswith("v"):
                vectors.append(self._group(place, self._bytes_read(place)))
            elif name:
                # An offset or an index is a whole word, and a float has its box.
                whole = name.startswith("f") or self._name.endswith(
                    ("up.vx", "down.vx", "gather.vx")
                )
                scalars.append(scalar(name).low(8 if whole else self._element))
        return vectors, scalars

    def _bytes_read(self, place: int) -> int:
        state, element = self._state, self._element
        name, _, suffix = self._name.partition(".")
        if suffix in ("m", "mm") or (name == "vcompress" and place == 2):
            return self.mask_bytes
        if suffix in ("x.s", "f.s"):
            return element
        if suffix == "vs" and place == 2:
            return element * (2 if name.startswith(("vw", "vfw")) else 1)
        if name.startswith(("vrgather", "vslidedown")) and place == 1:
            return state.registers(state.sew) * state.vlen // 8
        if name == "vrgatherei16":
            return 2 * state.vl
        if name in ("vzext", "vsext"):
            return state.vl * element // int(suffix[-1])
        is_wide = place == 1 and (suffix.startswith("w") or name == "vfncvt")
        return state.vl * element * (2 if is_wide else 1)

    def _slide(self) -> Cells:
        size = self._state.vl * self._element
        source, shift = (
            self._group(1, self._bytes_read(1)),
            self._instruction.immediate * self._element,
        )
        if self._name == "vslideup.vi":
            return self._effect.join(self._group(0, min(shift, size)), source).low(size)
        return self._effect.join(source, public(shift)).part(shift, size)

    def _elementwise(self, sources: list[Cells], width: int) -> Cells:
        effect, length = self._effect, self._state.vl
        resized = [
            source
            if source.size == length * width
            else effect.join(*(effect.any(width, n) for n in source.split(source.size // length)))
            for source in sources
        ]
        element = 1 if _BYTEWISE.match(self._name) else width
        return effect.elementwise(element, public(length * width), *resized)
