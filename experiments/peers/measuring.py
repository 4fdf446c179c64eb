"""Timing a peer, for the command line and for tables."""

from dataclasses import replace

from radixlab.experiments.analysis import code_paths
from radixlab.experiments.peers import catalogue, records, versions
from radixlab.experiments.peers.programs import AbsentError, Choice, Job
from radixlab.experiments.recorded import gem5_records
from radixlab.models.core import Core
from radixlab.models.program import Program
from radixlab.sim import engines
from radixlab.sim.interface.isa import host_isa
from radixlab.sim.measurement import Measurement
from radixlab.sim.program.buffers import check_output

STALE = "Its record is stale: the driver, the core file or the engine has changed."
_PATHS_SHOWN = 4


def measure(job: Job, core: Core | None, engine: str, fresh: bool = False) -> Measurement:
    """Of one call. Its statistics have `peer`, the library's version, and `code_paths`."""
    version = job.choice.version()
    measured = engines.measure(job.program, core, engine, fresh=fresh)
    named = replace(measured, statistics={**measured.statistics, "peer": version})
    return code_paths.added(named, job.program, core)


def cycles(
    operation: str, peer: str, core: Core | None, engine: str, *, fresh: bool = False
) -> tuple[str, Measurement]:
    """The program's name and the cost of one operation. This never takes a record for a run."""
    job = Choice.of(peer, core, engines.ONLY_ISA.get(engine, host_isa().name)).job(operation)
    measured = measure(job, core, engine, fresh).averaged_over(job.repeats)
    paths = list(measured.statistics.get("code_paths", {}).items())[:_PATHS_SHOWN]
    ran = ", ".join(f"{share:.0f}% in {name}" for name, share in paths)
    notes = [f"Instructions of {measured.statistics['peer']}: {ran}."] if ran else []
    return job.program.name, replace(measured, notes=(*measured.notes, *notes))


def for_table(job: Job, core: Core | None, engine: str, fresh: bool) -> Measurement:
    """A peer that is absent gives its record."""
    try:
        return measure(job, core, engine, fresh)
    except AbsentError as absent:
        if core is None or engine not in records.ENGINES:
            raise
        if record := records.find(job, core, engine):
            return record.measurement(core)
        if records.ledger().ever_had(job.program.name, core.name):
            raise AbsentError(f"{absent} {STALE}") from None
        raise


def on_gem5(program: Program, job: Job | None, core: Core, engine: str, fresh: bool) -> Measurement:
    """A table's gem5 figure, of a peer's `job` or of any other program. A record needs no trace."""
    libraries = versions.installed(program)
    measured = gem5_records.measure(gem5_records.Run(program, core, engine, libraries), fresh)
    if job is None:
        return measured
    peer = libraries or f"{job.choice.library.name} {job.choice.library.version}"
    return replace(measured, statistics={**measured.statistics, "peer": peer})


def examine(peer: str) -> str:
    """The library's version, once each of its ISAs has given a right answer."""
    builds = catalogue.find(peer)[1].builds
    found = []
    for isa in dict.fromkeys(each.isa for each in builds):
        choice = Choice.of(peer, None, isa)
        found.append(f"{choice.version()} for {isa}")
        program = choice.job(choice.peer.operations[0]).program
        check_output(program, engines.execute(program))
    return "; ".join(found)
