"""Where gem5 and the pipeline model disagree, in the named tables or in all the shipped ones.

python -m radixlab.experiments.upkeep.disagreements [TABLE...]
"""

import sys
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from radixlab.experiments.evidence.indexing import SET_ASIDE
from radixlab.experiments.table import cells, choices
from radixlab.experiments.table import definition as declared
from radixlab.experiments.table.claims import Place
from radixlab.experiments.upkeep import mechanisms
from radixlab.models.errors import RadixlabError

PERCENT = 10
NOTABLE = 0.02
_RANKINGS = ("faster", "slightly-faster")
_SAME_RUN = {"core", "schedule_for", "operation", "quantity", "settings"}


@dataclass(frozen=True)
class Pair:
    """One cell on both engines. `place` is the model's cell, and `column` is gem5's key.

    Pairs of one `contest` do the same job on the same core, `elements` times in each figure.
    """

    place: Place
    column: str
    core: str
    method: str
    model: float
    gem5: float
    elements: int
    contest: Hashable | None
    run: cells.Run

    def causes(self) -> str:
        """What the model's figure would be without the mechanisms that a replay lacks."""
        assert self.run.core
        found = mechanisms.shares(self.run.program, self.run.core).items()
        named = [f"{name} {share:+.0%}" for name, share in found if abs(share) >= NOTABLE]
        return f" (pipeline without: {', '.join(named)})" * (
            bool(named) and self.method == "replay"
        )

    @property
    def name(self) -> str:
        return f"{self.place[0]} [{self.column}]"


def pairs(table: declared.Definition, folder: Path) -> Iterator[Pair | str]:
    """In place of a pair that lacks a figure, the reason."""
    twins = [
        (model.key, model.model_copy(update={"core": each.core}), each)
        for column in table.columns
        if cells.on_gem5(column) and column.quantity != "instructions"
        for model in _models_of(column, table)[:1]
        for each in column.as_recorded()
    ]
    # Nobody may work on the models from those that are set aside.
    for row in (each for each in table.program_rows if each.part != SET_ASIDE):
        own = cells.RowCells(row, folder, fresh=False)
        for key, model, column in twins:
            if not (gem5 := own.cell(column)).applies or gem5.infeasible:
                continue
            if gem5.number is None or (ours := own.cell(model)).number is None:
                yield f"{row.label} [{column.key}]: {gem5.missing or own.cell(model).missing}"
                continue
            run = own.run(column)
            assert run and run.core and gem5.method
            elements = 1 if column.quantity == "per-element" else run.elements
            place, contest = (row.label, key), _contest(row, column)
            figures = ours.number, gem5.number
            yield Pair(
                place, column.key, run.core.name, gem5.method, *figures, elements, contest, run
            )


def _models_of(column: declared.Measured, table: declared.Definition) -> list[declared.Measured]:
    return [
        each
        for each in table.columns
        if isinstance(each, declared.Measured)
        and choices.engine_of(each) == "pipeline"
        and each.model_dump(include=_SAME_RUN) == column.model_dump(include=_SAME_RUN)
    ]


def _contest(row: declared.ProgramRow, column: declared.Measured) -> Hashable | None:
    if column.quantity == "throughput" or isinstance(row, declared.MicrobenchmarkRow):
        return None
    if isinstance(row, declared.SourceRow):
        return row.reference and (row.reference, None, column.quantity)
    prime = row.with_settings(column.settings).prime if row.kind == "kernel" else None
    return column.operation or row.operation, prime, column.quantity


def gaps(found: Iterable[Pair]) -> Iterator[str]:
    for each in found:
        if abs(gap := 100 * (each.gem5 / each.model - 1)) > PERCENT:
            figures = f"gem5 {each.gem5:,.2f}, pipeline {each.model:,.2f}"
            place = f"{each.name} on {each.core}, {each.method}"
            yield f"{gap:+.1f}%: {place}: {figures}{each.causes()}"


def upsets(table: declared.Definition, found: Sequence[Pair]) -> Iterator[str]:
    """Contests with different winners, and the table's own comparisons that come out both ways."""
    contests: dict[Hashable, list[Pair]] = defaultdict(list)
    compared = list(_comparisons(table))
    for each in found:
        if each.contest:
            contests[each.core, each.method, each.contest].append(each)
        for places in compared:
            if each.place in places:
                contests[each.core, each.method, places].append(each)
    for rivals in contests.values():
        ours = min(rivals, key=lambda each: each.model / each.elements)
        theirs = min(rivals, key=lambda each: each.gem5 / each.elements)
        ratio = ours.elements / theirs.elements
        leads = theirs.model / ours.model * ratio - 1, ours.gem5 / theirs.gem5 / ratio - 1
        if min(leads) > 0:
            yield (
                f"winner on {ours.core}, {ours.method}: pipeline has {ours.name} by "
                f"{leads[0]:.1%}{ours.causes()}, and gem5 has {theirs.name} by "
                f"{leads[1]:.1%}{theirs.causes()}"
            )


def _comparisons(table: declared.Definition) -> Iterator[tuple[Place, Place | None]]:
    for claim in table.claims:
        if claim.test in _RANKINGS:
            yield from claim.pairs()
    for row in table.rows:
        for column in table.columns:
            if isinstance(row, declared.DifferenceRow):
                yield (row.of, column.key), (row.against, column.key)
            elif isinstance(column, declared.Difference):
                yield (row.label, column.of), (row.label, column.against)


def report(name: str) -> list[str]:
    path = declared.locate(name)
    table = declared.load(path)
    every = list(pairs(table, path.parent))
    found = [each for each in every if isinstance(each, Pair)]
    missing = [f"missing: {each}" for each in every if isinstance(each, str)]
    return list(dict.fromkeys([*gaps(found), *upsets(table, found), *missing]))


if __name__ == "__main__":
    try:
        for named in sys.argv[1:] or declared.names():
            for line in report(named):
                print(f"{named}: {line}", flush=True)
    except RadixlabError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
