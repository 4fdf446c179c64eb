"""Timing here every program that the tables run on the model of this CPU."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from radixlab.experiments.hardware.columns import modelled
from radixlab.experiments.hardware.machine import FORMAT, KIND, Machine, Timing, data_hash
from radixlab.experiments.peers import measuring as peers
from radixlab.experiments.runner import Experiment, Progress
from radixlab.experiments.table.cells import RowCells, Run
from radixlab.models.errors import UnavailableError, UsageError
from radixlab.models.program import Program
from radixlab.sim import engines
from radixlab.sim.isa.x86 import host
from radixlab.sim.program import build


def time_all(
    experiments: Sequence[Experiment], core: str, name: str, fresh: bool, progress: Progress
) -> Machine:
    """A program that cannot be timed is left out, with a warning."""
    runs: dict[Program, Run] = {}
    tables = []
    for done, each in enumerate(experiments):
        progress(f"{each.name}: generating", done, len(experiments))
        rows = [RowCells(row, each.folder, fresh=False) for row in each.definition.program_rows]
        if found := {run.program: run for *_, run in modelled(each.definition, rows, core)}:
            runs |= found
            tables.append(each.name)
    if not runs:
        raise UsageError(f"No such table runs code on {core}. Name another experiment or --core.")
    timings, reasons = {}, []
    for done, (program, run) in enumerate(runs.items()):
        progress(f"timing {program.name}", done, len(runs))
        try:
            if run.peer:
                measured = peers.measure(run.peer, None, "native", fresh)
            else:
                measured = engines.measure(program, None, "native", fresh=fresh)
        except UsageError as error:
            reasons.append(str(error))
            continue
        timing = Timing(
            program=program.name,
            code_hash=measured.code_hash,
            data_hash=data_hash(program),
            cycles=measured.cycles or 0,
            spread=measured.spread or 0,
            clock=measured.statistics["clock"],
            notes=list(measured.notes),
        )
        timings[timing.code_hash, timing.data_hash] = timing
    progress("done", len(runs), len(runs))
    if not timings:
        raise UnavailableError(f"Nothing could be timed, so nothing was written. {reasons[0]}")
    for reason in dict.fromkeys(reasons):
        logging.getLogger("radixlab").warning("Left out: %s", reason)
    return Machine(
        kind=KIND,
        format=FORMAT,
        name=name,
        cpu=" ".join(host.cpu().model.split()),
        core=core,
        created=datetime.now(UTC).date().isoformat(),
        radixlab=version("radixlab"),
        compiler=build.compiler("x86-64").version.partition(" (http")[0].splitlines()[0],
        tables=tables,
        timings=list(timings.values()),
    )
