"""One way to run a program on any engine.

An engine is a module with the functions of `Engine`. To add one, list it in `_MODULES`.
"""

import dataclasses
import importlib
from typing import Protocol, cast

from radixlab.models.core import Core
from radixlab.models.errors import UsageError
from radixlab.models.names import resolve
from radixlab.models.program import Program
from radixlab.sim.isa.x86 import host
from radixlab.sim.measurement import Measurement
from radixlab.sim.program import build, cache, idle
from radixlab.sim.spike import extension
from radixlab.sim.spike.launcher import EVERY_FEATURE

_MODULES = {
    "pipeline": "radixlab.sim.pipeline.engine",
    "native": "radixlab.sim.native.engine",
    "spike": "radixlab.sim.spike.engine",
    "gem5": "radixlab.sim.gem5.engine",
    "cosim": "radixlab.sim.cosim.engine",
    "llvm-mca": "radixlab.sim.mca.engine",
}
ENGINES = tuple(_MODULES)
ONLY_ISA = {"native": "x86-64", "llvm-mca": "x86-64", "spike": "rv64"}
# The engine that runs each ISA with the least ado.
_PLAIN = {"x86-64": "native", "rv64": "spike"}


class Engine(Protocol):
    def version(self) -> str:
        """A hash of the engine's code."""

    def machine_key(self, core: Core | None, /) -> str:
        """A hash of what a measurement depends on besides the program and the engine's code."""

    def execute(self, program: Program, /) -> bytes:
        """`bench_output` after one call."""

    def measure(self, program: Program, core: Core | None, fresh: bool, /) -> Measurement:
        """A new measurement. It must have checked the output against `program.expected`."""


def measure(
    program: Program, core: Core | None, engine: str = "pipeline", *, fresh: bool = False
) -> Measurement:
    """The cost of one call of `bench`. With `fresh`, it is built, traced and timed again."""
    name, runner = _engine(engine)
    check_fit(program, core, name)
    if fresh:
        build.rebuild(program)
    method = cache.key("measurement", name, runner.version(), runner.machine_key(core))
    code = build.run_key(program)
    key = cache.key(method, code, *sorted(program.features))
    if not fresh and (stored := cache.get(key)):
        measurement = dataclasses.replace(Measurement.from_json(stored), origin="cached")
    else:
        idle.refuse_emptied(program)
        measurement = runner.measure(program, core, fresh)
        if build.run_key(program) == code:  # No file changed, and the run showed no new library.
            cache.put(key, measurement.to_json().encode())
    if core and core.caution and name not in _PLAIN.values():  # Those two time no core file.
        return dataclasses.replace(measurement, notes=(*measurement.notes, core.caution))
    return measurement


def execute(program: Program, core: Core | None = None, engine: str | None = None) -> bytes:
    """`bench_output` after one untimed call. Programs with equal sources share one build."""
    name, runner = _engine(engine or _PLAIN.get(program.isa, "native"))
    check_fit(program, core, name)
    if name == "cosim":  # Features say what a unit computes, and its RTL needs all of it.
        from radixlab.sim.cosim import engine as cosim

        return cosim.execute(program, core)
    if program.isa == "rv64":  # A simulator has to be told what machine to be.
        features = core.features if core else program.features | EVERY_FEATURE
        program = dataclasses.replace(program, features=features)
    return runner.execute(program)


def _engine(spelling: str) -> tuple[str, Engine]:
    name = resolve(spelling, ENGINES, "engine")
    return name, cast(Engine, importlib.import_module(_MODULES[name]))


def check_fit(program: Program, core: Core | None, engine: str) -> None:
    if ONLY_ISA.get(engine, program.isa) != program.isa and program.isa in _PLAIN:
        raise UsageError(
            f"{program.name} is {program.isa} code, which the {engine} engine cannot run. "
            f"Use --engine pipeline or {_PLAIN[program.isa]}, or another backend and core."
        )
    if core is not None and core.isa != program.isa:
        raise UsageError(
            f"{program.name} is {program.isa} code, and core '{core.name}' is {core.isa}. "
            "Choose another core."
        )
    needed = extension.unit_having(program.features)
    if core is not None and needed and not needed.features <= core.features:
        has = extension.summary(core.unit) if core.unit else "none"
        raise UsageError(
            f"{program.name} needs a vector multiplier unit with {extension.summary(needed)}, and "
            f"core '{core.name}' has {has}. Choose another core or backend."
        )
    if core is not None and (missing := host.spell(program.features) - host.spell(core.features)):
        raise UsageError(
            f"{program.name} needs {', '.join(sorted(missing))}, which core '{core.name}' lacks. "
            "Choose another core or backend."
        )
