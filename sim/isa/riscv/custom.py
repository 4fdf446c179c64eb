"""The vector multiplier's instructions as a trace describes them."""

from radixlab.models.vmul import isa
from radixlab.models.vmul.assembler import SCALAR_NAMES
from radixlab.models.vmul.unit import Unit
from radixlab.sim.interface.trace import Instruction

_KINDS = {"vector": "v", "scalar": "r", "number": "i"}


def disassemble(word: int) -> str | None:
    if (instruction := isa.decode(word)) is None:
        return None
    fields = instruction.fields(word)
    shown = (_spell(operand, fields[operand.name], "v") for operand in instruction.operands)
    return f"{instruction.mnemonic} {', '.join(shown)}"


def describe(address: int, word: int, unit: Unit) -> Instruction | None:
    """None if the word is not one of the unit's."""
    if (instruction := isa.decode(word)) is None:
        return None
    fields, size = instruction.fields(word), 8 * unit.lanes
    names = {
        operand.name: _spell(operand, fields[operand.name], "vm")
        for operand in instruction.operands
        if operand.kind == "vector" or (operand.kind == "scalar" and fields[operand.name])
    }

    def registers(*operands: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names[name] for name in operands if name in names))

    accessed = size * (isa.BASE in instruction.operands)
    return Instruction(
        address=address,
        length=4,
        mnemonic=instruction.mnemonic,
        form=",".join(_KINDS[operand.kind] for operand in instruction.operands),
        operands=tuple(names.get(operand.name, "") for operand in instruction.operands),
        reads=registers(*instruction.reads, isa.PATTERN.name),
        writes=registers(*instruction.writes),
        address_reads=registers(isa.BASE.name),
        load_bytes=accessed if instruction.writes else 0,
        store_bytes=0 if instruction.writes else accessed,
        displacement=size * fields.get(isa.SLOT.name, 0),
        immediate=word,
        text=disassemble(word) or "",
    )


def _spell(operand: isa.Operand, value: int, prefix: str) -> str:
    if operand.kind == "scalar":
        return SCALAR_NAMES[value]
    return f"{prefix}{value}" if operand.kind == "vector" else str(value)
