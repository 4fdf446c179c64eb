"""`make record-peers`: brings the peers' records up to date, for the named tables or for all."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from radixlab.experiments.evidence import comparing
from radixlab.experiments.peers import measuring, records
from radixlab.experiments.peers.programs import Job
from radixlab.experiments.runner import Experiment
from radixlab.experiments.table import cells, choices, definition
from radixlab.models.core import Core
from radixlab.models.errors import RadixlabError, UnavailableError

Runs = dict[records.Key, tuple[Job, Core, str]]


def wanted(tables: Sequence[str]) -> Runs:
    """Every run of a peer in the tables that is the same on every machine."""
    runs: Runs = {}
    for name in tables:
        path = definition.locate(name)
        table = definition.load(path)
        for job, core in comparing.peer_runs() if table.scores else ():
            runs[records.Key.of(job, core, "pipeline")] = job, core, "pipeline"
        rows = [row for row in table.rows if isinstance(row, definition.PeerRow)]
        if not rows:  # Checking a table proves its kernels, which is slow.
            continue
        experiment = Experiment.read(path)
        columns = [c for c in experiment.definition.columns if isinstance(c, definition.Measured)]
        for row in rows:
            row_cells = cells.RowCells(row, experiment.folder, fresh=False)
            for column in columns:
                engine = choices.engine_of(column)
                if engine in records.ENGINES and not choices.is_host(column.core or row.core):
                    with suppress(cells.InfeasibleError):
                        if (run := row_cells.run(column)) and run.peer and run.core:
                            key = records.Key.of(run.peer, run.core, engine)
                            runs[key] = run.peer, run.core, engine
    return runs


def refresh(runs: Runs, say: Callable[[str], None], drop: bool = True) -> None:
    records.ledger().refresh({key: partial(_record, *run) for key, run in runs.items()}, say, drop)


def _record(job: Job, core: Core, engine: str) -> records.Record:
    library, found = job.choice.library, job.choice.version()
    if not library.make and found != (pinned := f"{library.name} {library.version}"):
        raise UnavailableError(f"Records are of {pinned}, not of {found}. Run `make setup`.")
    return records.Record.of(job, core, measuring.measure(job, core, engine))


if __name__ == "__main__":
    try:
        named = sys.argv[1:]
        refresh(wanted(named or definition.names()), partial(print, flush=True), drop=not named)
    except RadixlabError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
