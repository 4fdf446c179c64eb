"""The `pipeline` engine: a trace of the program, timed on the model of a core."""

from pathlib import Path
from typing import Any

from radixlab.models import core as core_module
from radixlab.models.core import Core, core_names, schema, vocabulary
from radixlab.models.errors import UsageError
from radixlab.models.program import Program
from radixlab.sim.harness import process
from radixlab.sim.isa.x86 import host
from radixlab.sim.measurement import Measurement
from radixlab.sim.pipeline import model
from radixlab.sim.pipeline.riscv import custom
from radixlab.sim.pipeline.riscv import tracer as riscv
from radixlab.sim.pipeline.trace import Trace
from radixlab.sim.pipeline.x86 import tracer as x86
from radixlab.sim.program import build, cache, idle
from radixlab.sim.spike import engine as spike
from radixlab.sim.spike import launcher


def version() -> str:
    timed = (core_module, schema, vocabulary, host)
    modules = (Path(str(module.__file__)) for module in timed)
    return cache.code_digest(Path(__file__).parent, *modules)[:12]


def machine_key(core: Core | None) -> str:
    core = _required(core)
    runner = cache.key(launcher.key(), riscv.version()) if core.isa == "rv64" else x86.host_key()
    return cache.key(core.name, core.digest, runner)


def execute(program: Program) -> bytes:
    return spike.execute(program) if program.isa == "rv64" else process.execute(program)


def trace_of(program: Program, core: Core, fresh: bool = False) -> Trace:
    """For callers that want no measurement, with the same checks as `engines.measure`."""
    if fresh:
        build.rebuild(program)
    idle.refuse_emptied(program)
    return _trace(program, core, fresh)


def _trace(program: Program, core: Core, fresh: bool) -> Trace:
    if core.isa == "rv64":
        return riscv.trace(program, core.features, fresh=fresh)
    return x86.trace(program, core, fresh=fresh)


def measure(program: Program, core: Core | None, fresh: bool) -> Measurement:
    core = _required(core)
    trace = _trace(program, core, fresh)
    simulation = model.simulate(trace, core)
    return Measurement(
        cycles=simulation.cycles,
        instructions=simulation.instructions,
        core=core.name,
        engine="pipeline",
        engine_version=version(),
        code_hash=build.build(program).digest,
        core_hash=core.digest,
        statistics=statistics(simulation, trace, core),
    )


def statistics(simulation: model.Simulation, trace: Trace, core: Core) -> dict[str, Any]:
    figures: dict[str, Any] = {"port_uops": simulation.port_uops, "events": simulation.events}
    if core.unit:
        figures["multiplier_utilisation"] = custom.multiplications(trace) / simulation.cycles
    return figures


def _required(core: Core | None) -> Core:
    if core is None:
        raise UsageError(
            f"The pipeline engine needs a core. Choose from: {', '.join(core_names())}."
        )
    return core
