"""What `doctor` says of a gem5, after a run whose answer is known."""

from radixlab.models.core import load_core
from radixlab.models.program import Program, Source
from radixlab.sim.gem5 import launcher
from radixlab.sim.gem5.direct import engine
from radixlab.sim.interface.isa import isa_named

_A, _B = 0xFEDCBA9876543211, 0x0123456789ABCDEF
_SOURCE = """
unsigned long bench_input[2];
unsigned __int128 bench_output;
void bench(void) { bench_output = (unsigned __int128)bench_input[0] * bench_input[1]; }
"""


def examine(isa: str) -> str:
    gem5 = launcher.require(isa)
    probe = Program(
        "the probe",
        (Source("probe.c", _SOURCE),),
        isa,
        input=_A.to_bytes(8, "little") + _B.to_bytes(8, "little"),
        expected=(_A * _B).to_bytes(16, "little"),
    )
    engine.execute(probe, load_core(isa_named(isa).cores[0]))
    return f"{gem5.path}: gem5 {gem5.version} for {' and '.join(gem5.isas)}; passes the probe"
