"""Instructions that never ran, for showing one mechanism of the pipeline model at a time."""

from dataclasses import replace
from itertools import accumulate

import numpy as np
from hypothesis import strategies as st

from radixlab.models.core import load_core
from radixlab.sim.interface.trace import Branch, Instruction, Trace
from radixlab.sim.pipeline.model import simulate

SANDY = load_core("sandybridge")
FLAGS = ("cf", "zf", "sf", "of", "af", "pf")
REGISTERS = ("r8", "r9", "r10", "r11", "r12", "r13")


def op(mnemonic, reads="", writes="", form="r64,r64", length=3, **fields):
    reads, writes = tuple(reads.split()), tuple(writes.split())
    return Instruction(0, length, mnemonic, form, reads=reads, writes=writes, **fields)


def alu(mnemonic, target, source="", **fields):
    return op(mnemonic, f"{target} {source}", " ".join((target, *FLAGS)), **fields)


def load(target, offset=0, size=8, base="rdi"):
    fields = {"address_reads": (base,), "displacement": offset, "load_bytes": size}
    return op("mov", "", target, "r64,m", **fields)


def store(source, offset=0, size=8):
    fields = {"address_reads": ("rdi",), "displacement": offset, "store_bytes": size}
    return op("mov", source, "", "m,r64", **fields)


NOP = op("nop", form="")
JNE = op("jne", "zf", form="rel", branch=Branch.CONDITIONAL)


def placed(code):
    starts = accumulate((each.length for each in code), initial=0x1000)
    return [replace(each, address=start) for each, start in zip(code, starts, strict=False)]


def run(code, core=SANDY, **changes):
    core = core.override({key.replace("__", "."): value for key, value in changes.items()})
    return simulate(placed(code), core)


def branching(code, sequence, core=SANDY):
    sequence = np.array(sequence, dtype=np.uint32)
    return simulate(Trace("x86-64", tuple(placed(code)), sequence, np.empty(0, np.uint64)), core)


registers = st.sampled_from(REGISTERS)
instructions = st.one_of(
    st.builds(alu, st.sampled_from(["add", "adc", "imul", "shld", "xchg"]), registers, registers),
    st.builds(load, registers, st.integers(0, 16)),
    st.builds(store, registers, st.integers(0, 16)),
)
