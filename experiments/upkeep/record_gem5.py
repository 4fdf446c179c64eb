"""`make record`: brings the records of the shipped tables up to date, with a real gem5."""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from radixlab.experiments.peers import versions
from radixlab.experiments.recorded import gem5_records
from radixlab.experiments.recorded.gem5_records import Key, Record, Run
from radixlab.experiments.table import cells, choices, definition
from radixlab.models.errors import RadixlabError, UnavailableError
from radixlab.sim import engines
from radixlab.sim.gem5 import engine, launcher
from radixlab.sim.gem5.direct.support import UnsupportedError
from radixlab.sim.gem5.replay.engine import InexactError

Runs = dict[Key, Run]


def wanted() -> Runs:
    """Every run that a gem5 column of a shipped table shows, on the cores in any `record_for`."""
    runs: Runs = {}
    known = gem5_records.load()
    for name in definition.names():
        table = definition.shipped(name)
        columns = [each for c in table.columns if cells.on_gem5(c) for each in c.as_recorded()]
        for row in table.program_rows:
            row_cells = cells.RowCells(row, definition.locate(name).parent, fresh=False)
            for column in columns:
                with suppress(UnsupportedError, cells.InfeasibleError):
                    if (timed := row_cells.run(column)) and timed.core:
                        pinned = versions.pinned(timed.program)
                        run = Run(timed.program, timed.core, choices.engine_of(column), pinned)
                        if (key := run.key) in known or _can_be_recorded(run):
                            runs[key] = run
    return runs


def _can_be_recorded(run: Run) -> bool:
    """Raises if gem5 cannot run it. Of a peer that is not built, only an old record can tell."""
    if run.is_built:
        gem5_records.admit(run)
    return run.is_built or run.method == "replay" or run.was_recorded


def refresh(runs: Runs, say: Callable[[str], None]) -> None:
    """Simulates the runs that have no record, and then drops the records that none uses."""
    # Long runs go first, so that no core idles at the end. A new one may be long.
    sizes = {each.program: each.instructions for each in gem5_records.load().values()}
    order = sorted(runs, key=lambda key: -sizes.get(runs[key].program.name, math.inf))
    gem5_records.ledger().refresh({key: partial(_record, runs[key]) for key in order}, say)


def _record(run: Run) -> Record:
    if not run.is_built:
        raise UnavailableError(
            f"The record of {run.program.name} is stale. Run `make peers` first."
        )
    if (found := versions.installed(run.program)) != run.libraries:
        raise UnavailableError(f"Records are of {run.libraries}, not of {found}. Run `make setup`.")
    try:
        return Record.of(run, engines.measure(run.program, run.core, run.engine))
    except InexactError as error:
        gem5 = launcher.require(engine.simulated_isa(run.engine, run.core.isa))
        return Record.of_refusal(run, gem5.version, error.reason)


if __name__ == "__main__":
    try:
        refresh(wanted(), partial(print, flush=True))
    except RadixlabError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit("Interrupted. The finished runs are recorded, and the next run resumes.")
