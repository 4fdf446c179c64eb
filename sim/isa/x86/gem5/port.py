"""How gem5's operation classes for x86-64 take a core's figures."""

from dataclasses import replace
from pathlib import Path

from radixlab.models.core import Core, load_core
from radixlab.models.program import Program
from radixlab.sim.interface.gem5 import Gem5Port, OperationClass, described
from radixlab.sim.isa.x86.gem5.instructions import BMI, VEX, X87, problems

_REPRESENTATIVES = {
    "IntAlu": "add",
    "IntMult": "imul",
    "IntDiv": "div",
    "SimdAdd": "paddq",
    "SimdAlu": "pand",
    "SimdCmp": "pminub",
    "SimdCvt": "pcmpeqd",
    "SimdMisc": "pshufd",
    "SimdMult": "pmuludq",
    "SimdShift": "psrlq",
    "SimdFloatAdd": "addpd",
    "SimdFloatAlu": "rcpps",
    "SimdFloatCmp": "minpd",
    "SimdFloatCvt": "cvtdq2pd",
    "SimdFloatDiv": "divpd",
    "SimdFloatMult": "mulpd",
    "SimdFloatSqrt": "sqrtpd",
    "FloatAdd": "xorpd",
    "FloatMisc": "emms",
}
_FEATURE_GAPS = {
    "avx": ("vpmuludq", VEX),
    "avx2": ("vpmuludq", VEX),
    "adx": ("adcx", BMI),
    "bmi2": ("mulx", BMI),
    "x87": ("fmul", X87),
}
_WAYS_OUT = {
    VEX: "Use --backend sse2 in place of avx",
    BMI: "Use --backend x64",
    X87: "Use --backend sse2 or x64",
}


class Port(Gem5Port):
    variable = "GEM5_X86"
    prefix = "X86"
    start = Path(__file__).with_name("x86.S")
    replayed = True
    halves_vectors = True
    representatives, feature_gaps, ways_out = _REPRESENTATIVES, _FEATURE_GAPS, _WAYS_OUT
    problems = staticmethod(problems)

    def untimed_core(self, program: Program, asked: Core | None) -> Core:
        return load_core("sandybridge")

    def operation_class(self, core: Core, name: str, mnemonic: str) -> OperationClass:
        if name == "IntDiv":  # Microcode loops over the quotient's bits, a micro-op for each two.
            return replace(described(core, name, core.timing(mnemonic)), latency=1, occupancy=1)
        if name == "IntMult":
            # mul and imul share the class. Each half of the product then takes an ALU micro-op.
            low_half = max(core.timing("imul").latency, core.timing("mul").latency - 1)
            latency = max(1, low_half - core.timing("add").latency)
            return replace(described(core, name, core.timing(mnemonic)), latency=latency)
        vector = name != "IntAlu"
        timing = core.timing(mnemonic, 128 if vector else 64)
        return replace(described(core, name, timing), halved=vector)
