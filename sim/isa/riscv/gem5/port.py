"""How gem5's operation classes for RISC-V take a core's figures."""

from dataclasses import replace
from pathlib import Path

from radixlab.models.core import Core, load_core
from radixlab.models.program import Program
from radixlab.sim.interface.gem5 import Gem5Port, OperationClass, described
from radixlab.sim.isa.riscv.gem5.instructions import problems
from radixlab.sim.isa.riscv.spike.launcher import EVERY_FEATURE

_REPRESENTATIVES = {
    "IntAlu": "add",
    "IntMult": "mul",
    "IntDiv": "div",
    "FloatAdd": "fadd.d",
    "FloatCmp": "feq.d",
    "FloatCvt": "fcvt.d.l",
    "FloatDiv": "fdiv.d",
    "FloatMisc": "fsgnj.d",
    "FloatMult": "fmul.d",
    "FloatMultAcc": "fmadd.d",
    "FloatSqrt": "fsqrt.d",
    "SimdAdd": "vadd.vv",
    "SimdAlu": "vand.vv",
    "SimdCmp": "vmseq.vv",
    "SimdConfig": "vsetivli",
    "SimdCvt": "vnclip.wi",
    "SimdDiv": "vdiv.vv",
    "SimdExt": "vzext.vf2",
    "SimdMisc": "vslideup.vi",
    "SimdMult": "vwmulu.vv",
    "SimdMultAcc": "vwmaccu.vv",
    "SimdShift": "vsrl.vi",
    "SimdReduceAdd": "vredsum.vs",
    "SimdReduceAlu": "vredand.vs",
    "SimdReduceCmp": "vredmax.vs",
    "SimdFloatAdd": "vfadd.vv",
    "SimdFloatCmp": "vfmin.vv",
    "SimdFloatCvt": "vfcvt.f.x.v",
    "SimdFloatDiv": "vfdiv.vv",
    "SimdFloatExt": "vfsgnj.vf",
    "SimdFloatMult": "vfmul.vv",
    "SimdFloatMultAcc": "vfmacc.vv",
    "SimdFloatSqrt": "vfsqrt.v",
    "SimdFloatReduceAdd": "vfredusum.vs",
    "SimdFloatReduceCmp": "vfredmax.vs",
}
_FEATURE_GAPS = {"xvmul": ("vm.mul", "it has no model of the vmul unit")}


class Port(Gem5Port):
    variable = "GEM5_RISCV"
    prefix = "Riscv"
    start = Path(__file__).with_name("riscv.S")
    replayed = False
    halves_vectors = False
    representatives, feature_gaps, ways_out = _REPRESENTATIVES, _FEATURE_GAPS, {}
    problems = staticmethod(problems)

    def isa_parameters(self, core: Core) -> dict[str, int]:
        return {"enable_rvv": bool(core.vlen), "vlen": core.vlen or 128}

    def untimed_core(self, program: Program, asked: Core | None) -> Core:
        features = asked.features if asked else program.features | EVERY_FEATURE
        return load_core("x280").override({"features": features})

    def operation_class(self, core: Core, name: str, mnemonic: str) -> OperationClass:
        element_bits = 32 if mnemonic.startswith(("vw", "vn")) else 64
        timing = core.timing(mnemonic, core.vlen or 64, element_bits)
        unit = core.group(mnemonic, "")
        if unit.unit:
            timing = replace(timing, uops=(core.expand(unit.unit),), occupancy=unit.occupancy)
        return described(core, name, timing)
