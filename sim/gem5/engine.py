"""The `gem5` engine: check the instructions, simulate, and check the output."""

import inspect
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from radixlab.models.core import Core
from radixlab.models.errors import UnavailableError, UsageError
from radixlab.models.program import Program, Source
from radixlab.sim.gem5 import launcher, mapping, statistics, support
from radixlab.sim.interface.gem5 import Gem5Port
from radixlab.sim.interface.isa import all_isas, isa_named
from radixlab.sim.measurement import Measurement, required_core
from radixlab.sim.program import buffers, build, cache, diagnostics

# Two calls of ten million instructions, as many as `pipeline` takes, and some to set up.
INSTRUCTION_LIMIT = 25_000_000
_FOLDER = Path(__file__).parent


def version() -> str:
    ports = (type(isa.gem5) for isa in all_isas())
    folders = (Path(inspect.getfile(port)).parent for port in ports)
    return cache.code_digest(_FOLDER, Path(inspect.getfile(Gem5Port)), *folders)[:12]


def machine_key(core: Core | None) -> str:
    """With no gem5 this is a key under which nothing is ever stored."""
    core = required_core(core, "gem5")
    with suppress(UnavailableError):
        return cache.key(core.name, core.digest, launcher.require(core.isa).key)
    return "no gem5"


def setup_key(core: Core) -> str:
    """A hash of how gem5 is set up for `core`, the same on every machine."""
    files = (launcher.CONFIGURATION, *_start(core.isa))
    return cache.key(json.dumps(mapping.describe(core)), cache.code_digest(*files))


def _start(isa: str) -> tuple[Path, Path]:
    return _FOLDER / "start.c", isa_named(isa).gem5.start


def admit(program: Program) -> build.Executable:
    """The executable, if gem5 can run it. This needs no gem5."""
    if program.libraries:
        raise support.UnsupportedError(f"{program.name} with --link", support.LIBRARY)
    start = [Source(path.name, path.read_text()) for path in _start(program.isa)]
    try:
        executable = build.link_static(program, start)
    except UsageError as error:
        without = f"On gem5, the C library is only {diagnostics.LIBC_FUNCTIONS}."
        raise UsageError(str(error).replace("Name the library with --link.", without)) from None
    support.check(program.name, program.isa, executable)
    return executable


def execute(program: Program, core: Core | None) -> bytes:
    core = isa_named(program.isa).gem5.untimed_core(program, core)
    return _simulate(program, admit(program), core, timed=False).output


def measure(program: Program, core: Core | None, fresh: bool) -> Measurement:
    core = required_core(core, "gem5")
    executable = admit(program)
    launcher.require(core.isa)
    program, notes = _with_reference(program, core)
    outcome = _simulate(program, executable, core, timed=True)
    shorter, longer = outcome.result["runs"]
    before, after = statistics.blocks(outcome.statistics)[:2]
    _check_classes(program, core, statistics.classes(after))
    calls = longer["calls"] - shorter["calls"]
    summary = statistics.per_call(before, after, calls)
    return Measurement(
        cycles=(longer["cycles"] - shorter["cycles"]) / calls,
        instructions=round(summary.pop("instructions")),
        core=core.name,
        engine="gem5",
        engine_version=version(),
        code_hash=executable.digest,
        core_hash=core.digest,
        notes=notes,
        statistics={
            "gem5_version": outcome.result["version"],
            "cpu": mapping.describe(core)["model"],
            **summary,
            "region": {"calls": longer["calls"], **after},
        },
    )


def _with_reference(program: Program, core: Core) -> tuple[Program, tuple[str, ...]]:
    """A program with no expected output must give what it gives on this CPU or on Spike."""
    if program.expected is not None:
        return program, ()
    try:
        return replace(program, expected=isa_named(program.isa).execute(program, core)), ()
    except UnavailableError as error:
        return program, (f"gem5's output was not checked. {error}",)


def _simulate(
    program: Program, executable: build.Executable, core: Core, timed: bool
) -> launcher.Outcome:
    gem5 = launcher.require(core.isa)
    job = {"machine": mapping.describe(core), "timed": timed, "limit": INSTRUCTION_LIMIT}
    files = {
        "job.json": json.dumps(job).encode(),
        "program": executable.image,
        "input": buffers.request(program, executable),
    }
    outcome = gem5.run(files, f"{program.name} with core '{core.name}'")
    if isa_named(core.isa).gem5.prefix not in outcome.result["prefixes"]:
        raise UnavailableError(
            f"{gem5.path} was built without {core.isa}. "
            f"Set {isa_named(core.isa).gem5.variable} to a gem5 that has it."
        )
    if stopped := outcome.result.get("stopped"):
        raise UsageError(f"gem5 stopped before {program.name} had finished: {stopped}.")
    buffers.check_output(replace(program, name=f"On gem5, {program.name}"), outcome.output)
    return outcome


def _check_classes(program: Program, core: Core, used: set[str]) -> None:
    """gem5 would give one cycle to a class that no unit serves."""
    units = mapping.describe(core)["units"]
    served = {operation["opClass"] for unit in units for operation in unit["operations"]}
    for name in sorted(used - served):
        if mnemonic := isa_named(core.isa).gem5.representatives.get(name):
            raise UsageError(
                f"{program.name} uses gem5's class {name}, and core '{core.name}' has no timing "
                f"for '{mnemonic}'. Add it under [instructions] in a copy of the core file."
            )
