"""`make record`: brings the records of the shipped tables up to date, with a real gem5."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from radixlab.experiments.recorded import gem5_records
from radixlab.experiments.runner import Experiment
from radixlab.experiments.table import cells, definition
from radixlab.models.core import Core
from radixlab.models.errors import RadixlabError, UnavailableError
from radixlab.models.program import Program
from radixlab.sim import engines
from radixlab.sim.gem5 import engine
from radixlab.sim.gem5.support import UnsupportedError

Runs = dict[gem5_records.Key, tuple[Program, Core]]


def wanted() -> Runs:
    """Every run that a gem5 column of a shipped table shows, on the cores in any `record_for`."""
    runs: Runs = {}
    known = gem5_records.load()
    for name in definition.names():
        if not any(map(cells.on_gem5, definition.shipped(name).columns)):
            continue  # Checking a table proves its kernels, which is slow.
        experiment = Experiment.read(definition.locate(name))
        columns = [
            column
            for each in experiment.definition.columns
            if cells.on_gem5(each)
            for column in [each.model_copy(update={"core": c}) for c in each.record_for] or [each]
        ]
        for row in experiment.definition.program_rows:
            row_cells = cells.RowCells(row, experiment.folder, fresh=False)
            for column in columns:
                with suppress(UnsupportedError, cells.InfeasibleError):
                    if (run := row_cells.run(column)) and run.core:
                        key = gem5_records.Key.of(run.program, run.core)
                        if key in known or _can_be_recorded(run.program, run.core):
                            runs[key] = run.program, run.core
    return runs


def _can_be_recorded(program: Program, core: Core) -> bool:
    """Raises if gem5 cannot run it. Of a peer that is not built, only an old record can tell."""
    if not gem5_records.is_built(program):
        return gem5_records.ledger().ever_had(program.name, core.name)
    engine.admit(program)
    return True


def refresh(runs: Runs, say: Callable[[str], None]) -> None:
    """Simulates the runs that have no record, and then drops the records that none uses."""
    gem5_records.ledger().refresh({key: partial(_record, *run) for key, run in runs.items()}, say)


def _record(program: Program, core: Core) -> gem5_records.Record:
    if not gem5_records.is_built(program):
        raise UnavailableError(f"The record of {program.name} is stale. Run `make peers` first.")
    return gem5_records.Record.of(program, core, engines.measure(program, core, "gem5"))


if __name__ == "__main__":
    try:
        refresh(wanted(), lambda line: print(line, flush=True))
    except RadixlabError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
