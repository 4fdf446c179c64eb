"""Programs for the vector multiplier unit, shared by the tests of its model and of its RTL."""

import struct
from random import Random

from radixlab.models.core import load_core
from radixlab.models.program import Program, Source
from radixlab.models.vmul import isa
from radixlab.models.vmul.reference import Reference, is_legal
from radixlab.rtl.benches.stimulus import Stimulus, store_all
from radixlab.sim.isa.riscv.custom import disassemble

# The core's own work: on each pipe, and some of it on the unit's base register.
HOST = ("addi t1, t1, 1", "mul t2, t2, t1", "ld t1, (a1)", "sd t2, -8(sp)", "mv a0, a0")


def core_with(**unit):
    return load_core("u74-vmul").override({f"unit.{key}": value for key, value in unit.items()})


def assembly(body, setup="", input_bytes=64, output_bytes=64, **fields):
    """a0 points at the input, and a1 at the output."""
    buffers = {"bench_input": input_bytes, "bench_output": output_bytes}
    lines = ['.include "vmul.inc"', ".globl setup, bench"]
    for name, code in (("setup", setup), ("bench", body)):
        lines += [f"{name}: lla a0, bench_input", "lla a1, bench_output", code, "ret"]
    lines += [f".comm {name}, {size}, 64" for name, size in buffers.items()]
    return Program("mine.s", (Source("mine.s", "\n".join(lines) + "\n"),), "rv64", **fields)


def random_program(unit, seed, length=600):
    """Dependent instructions of every kind among the core's own, and what NumPy makes of them."""
    stimulus, random, reference = Stimulus(unit, seed), Random(seed), Reference(unit)
    steps = stimulus.load_all() + stimulus.stream(length) + store_all(unit)
    lines, loaded, stored = [], [], []
    for word, pattern, data in (step for step in steps if is_legal(unit, step.word)):
        instruction = isa.decode(word)
        fields = instruction.fields(word)
        if instruction.mnemonic == "vm.load":
            fields |= {"base": 10, "slot": len(loaded) // unit.lanes}
            loaded += data
        elif instruction.mnemonic == "vm.store":
            fields |= {"base": 11, "slot": len(stored) // unit.lanes}
        elif instruction.mnemonic == "vm.permute":
            fields["pattern"] = 5
            lines.append(f"li t0, {pattern}")
        stored += reference.execute(word, pattern, data).stored or ()
        lines.append(disassemble(instruction.encode(**fields)))
        lines += random.choices(HOST, k=random.choice([0, 0, 0, 0, 1, 3]))
    given, expected = (struct.pack(f"<{len(words)}Q", *words) for words in (loaded, stored))
    return assembly("\n".join(lines), "", len(given), len(expected), input=given, expected=expected)
