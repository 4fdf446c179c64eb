"""Runs a replay without gem5, to see which instruction each one waits for."""

import io
import re
import struct
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile

from radixlab.sim.gem5.replay import assembly, engine

ONES = 2**64 - 1
# By gem5's decoder, and so apart from the product's own table.
CLASSES = {
    "fmadd.d": "FloatMultAcc",
    "fadd.d": "FloatAdd",
    "fmul.d": "FloatMult",
    "fsgnj.d": "FloatMisc",
    "fmin.d": "FloatCmp",
    "fdiv.d": "FloatDiv",
    "fsqrt.d": "FloatSqrt",
    "fcvt.d.s": "FloatCvt",
    "fcvt.lu.d": "FloatCvt",
    "mul": "IntMult",
    "divu": "IntDiv",
    "flh": "FloatMemRead",
    "flw": "FloatMemRead",
    "fsh": "FloatMemWrite",
    "lwu": "MemRead",
}
_WRITES_NOTHING = {"fsh", "bnez", "beqz", "j", "jr", "jalr", "nop"}


@dataclass
class Step:
    """`waits` are the steps whose results it reads. `instruction` is None for bookkeeping."""

    mnemonic: str
    instruction: int | None
    waits: set[int]
    address: int | None

    @property
    def kind(self):
        return CLASSES.get(self.mnemonic, "IntAlu")


def run(replay):
    """Each instruction up to the end of the timed turns."""
    elf = ELFFile(io.BytesIO(engine.link(replay)))
    assert elf.get_section_by_name(".text")["sh_size"] == 4 * len(replay.source.lines)
    labels = {
        each.name: each["st_value"] for each in elf.get_section_by_name(".symtab").iter_symbols()
    }
    tape = elf.get_section_by_name(".data").data()
    values, writers, steps = {"x0": 0}, {}, []
    place = labels["_start"]
    while len(steps) < replay.end:
        line = replay.source.lines[(place - assembly.CODE) // 4]
        text = re.sub(r"%hi\((\w+)\)", lambda m: str(labels[m[1]] + 2048 >> 12), line.text)
        text = re.sub(r"%lo\((\w+)\)", lambda m: str((labels[m[1]] + 2048) % 4096 - 2048), text)
        mnemonic, *operands = re.findall(r"[\w.-]+", text)
        written = None if mnemonic in _WRITES_NOTHING else operands.pop(0)
        waits = {writers[each] for each in operands if each in writers}
        here, place, value, address = place, place + 4, None, None
        match mnemonic, operands:
            case "lui", [upper]:
                value = int(upper, 0) << 12
            case "addi", [base, offset]:
                value = values[base] + int(offset)
            case "and", [one, other]:
                value = values[one] & values[other]
            case "fcvt.lu.d", _:
                value = ONES
            case "lwu", [offset, base]:
                (value,) = struct.unpack_from(
                    "<I", tape, values[base] + int(offset) - labels["tape"]
                )
            case "flh" | "flw" | "fsh", [*_, offset, base]:
                address = values[base] + int(offset)
            case "bnez", [direction, label] if values[direction]:
                place = labels[label]
            case "beqz", [direction, ".", distance] if not values[direction]:
                place = here + int(distance)
            case "j", [".", distance]:
                place = here + int(distance)
            case "j", [label]:
                place = labels[label]
            case "jr", [target]:
                place = values[target]
            case "jalr", [_, offset, base]:
                place = values[base] + int(offset)
        if written not in (None, "x0"):
            values[written], writers[written] = value, len(steps)
        steps.append(Step(mnemonic, line.instruction, waits, address))
    return steps
