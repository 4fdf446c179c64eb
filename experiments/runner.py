"""Running a declared table: simulations side by side, then hardware timings one at a time."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from radixlab.experiments.evidence import comparing, scoring
from radixlab.experiments.hardware import columns as imported
from radixlab.experiments.hardware import store
from radixlab.experiments.table import cells, choices, claims, computed, idle_keys, methods
from radixlab.experiments.table import definition as declared
from radixlab.experiments.table.results import Cell, Heading, Table
from radixlab.models.errors import UsageError
from radixlab.sim.program import cache

# Told what is being worked on, how many steps are done, and how many there are.
Progress = Callable[[str, int, int], None]

# A timing that fails takes ten seconds, and is not stored. These limits keep a noisy machine from
# slowing a run: the time lost in all, and the time spent on timings that failed in earlier runs.
NOISE_SECONDS = 120.0
RETRY_SECONDS = 2.0
NOT_TRIED = "Not timed, since this machine is too noisy. Run again when it is quiet."
NOT_RETRIED = "That was in an earlier run. Each run retries a few figures, and --fresh all."


@dataclass(frozen=True)
class Experiment:
    """A table that has been read and checked, and is ready to run."""

    name: str
    folder: Path
    definition: declared.Definition

    @classmethod
    def read(cls, path: Path) -> "Experiment":
        definition = declared.load(path)
        choices.check(definition, path.parent)
        if complaint := next(idle_keys.complaints(definition, declared.inherits(path)), None):
            raise UsageError(f"{path}: {complaint}. Change that, or leave the key out.")
        return cls(path.stem, path.parent, definition)


def read_all(names: Iterable[str | Path]) -> list[Experiment]:
    """Shipped tables by name, and others by path. Each is read once."""
    paths = dict.fromkeys(declared.locate(str(name)) for name in names)
    return [Experiment.read(path) for path in paths]


class Runner:
    def __init__(self, fresh: bool = False, progress: Progress | None = None) -> None:
        self._fresh = fresh
        self._progress = progress
        self._machines = store.machines()
        self._version = version("radixlab")
        self._seconds_lost_to_noise = 0.0
        self._seconds_retrying = 0.0

    def run(self, experiment: Experiment) -> Table:
        definition = experiment.definition
        rows = [
            cells.RowCells(row, experiment.folder, self._fresh) for row in definition.program_rows
        ]
        figures = [c for c in definition.columns if isinstance(c, declared.Figure)]
        hardware = [column for column in figures if cells.on_hardware(column)]
        found: dict[cells.RowCells, dict[str, Cell]] = {row: {} for row in rows}

        def report(activity: str) -> None:
            if self._progress:
                done = sum(map(len, found.values()))
                self._progress(f"{experiment.name}: {activity}", done, len(rows) * len(figures))

        def simulate(row: cells.RowCells) -> dict[str, Cell]:
            return {column.key: row.cell(column) for column in figures if column not in hardware}

        report("simulating")
        for row, simulated in _side_by_side(simulate, rows):
            found[row] = simulated
            report(f"simulated {row.row.label}")
        for row in rows:
            for column in hardware:
                report(f"timing {row.row.label}")
                found[row][column.key] = self._time(row, column)
        scores = {}
        if definition.scores:
            report("scoring every core")
            scores = scoring.records(comparing.compare(comparing.observations(), self._fresh))
        report("done")

        filled: list[computed.Filled] = [(row.row, found[row]) for row in rows]
        filled += [
            (row, {column.key: cells.published(row, column) for column in figures})
            for row in definition.rows
            if isinstance(row, declared.PublishedRow)
        ]
        lines = computed.lines(definition, filled)
        table = Table(
            name=experiment.name,
            title=definition.title,
            about=definition.about,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            radixlab=self._version,
            columns=[_heading(column) for column in definition.columns],
            rows=lines,
            plots=definition.plots,
            scores=scores,
            winners=list(computed.winners(definition.winners, lines)) if definition.winners else [],
        )
        for machine in self._machines:
            table = imported.added(table, definition, rows, machine)
        verdicts = [claims.judge(claim, table) for claim in definition.claims]
        return table.model_copy(update={"verdicts": verdicts})

    def _time(self, row: cells.RowCells, column: declared.Measured) -> Cell:
        key = cache.key("no figure", row.row.model_dump_json(), column.model_dump_json())
        earlier = cache.get(key)  # None if never tried, and else why it had no figure, if so.
        if not self._fresh:
            if earlier and self._seconds_retrying > RETRY_SECONDS:
                return Cell(missing=f"{earlier.decode()} {NOT_RETRIED}")
            noisy = self._seconds_lost_to_noise > NOISE_SECONDS
            if earlier is None and noisy and row.has_run(column):
                cache.put(key, NOT_TRIED.encode())
                return Cell(missing=NOT_TRIED)
        started = time.monotonic()
        cell = row.cell(column)
        spent = time.monotonic() - started
        self._seconds_retrying += spent * bool(earlier)
        self._seconds_lost_to_noise += spent * bool(cell.missing)
        cache.put(key, cell.missing.encode())
        return cell


def _side_by_side(
    work: Callable[[cells.RowCells], dict[str, Cell]], rows: Sequence[cells.RowCells]
) -> Iterator[tuple[cells.RowCells, dict[str, Cell]]]:
    """Threads are enough: compiling, tracing and simulating all happen outside the interpreter."""
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        started = {pool.submit(work, row): row for row in rows}
        for future in as_completed(started):
            yield started[future], future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _heading(column: declared.Column) -> Heading:
    shared = column.model_dump(include=set(Heading.model_fields))
    return Heading(**shared, method=methods.method(column))
