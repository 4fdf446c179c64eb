"""What follows from other cells: differences, products, Pareto fronts, summaries and winners."""

import operator
import statistics
from collections.abc import Callable, Iterator, Sequence

from radixlab.experiments.table import definition as declared
from radixlab.experiments.table import pareto
from radixlab.experiments.table.results import Cell, Line, Winner

# A row and its cells, by the key of their column.
Filled = tuple[declared.Row, dict[str, Cell]]
Rule = Callable[[float, float], float | str | None]
INCOMPLETE = "This leaves out the rows whose figure is missing."


def lines(definition: declared.Definition, filled: Sequence[Filled]) -> list[Line]:
    """The finished rows, given the figures of those that have their own."""
    rows = [(row, dict(cells)) for row, cells in filled]
    for column in definition.columns:
        if isinstance(column, declared.Computed):
            first, second = column.inputs
            pairs = [(cells[first], cells[second]) for _, cells in rows]
            rule = _rule(column, pairs)
            for (_, cells), pair in zip(rows, pairs, strict=True):
                cells[column.key] = _combine(rule, *pair)
    by_label = {row.label: cells for row, cells in rows}
    for row in definition.rows:
        if isinstance(row, declared.SummaryRow):
            members = [cells for each, cells in rows if _part(each) in row.parts]
            rows.append((row, {c.key: _summary(row, c, members) for c in definition.columns}))
    for row in definition.rows:
        if isinstance(row, declared.DifferenceRow):
            rows.append((row, _compare(definition, by_label[row.of], by_label[row.against])))
    keys = [column.key for column in definition.columns]
    return [
        Line(
            label=row.label,
            kind=row.kind,
            part=_part(row),
            cells={key: _noted(cells[key], row.notes.get(key)) for key in keys},
        )
        for row, cells in rows
    ]


def winners(ranking: declared.Ranking, rows: Sequence[Line]) -> Iterator[Winner]:
    """A column with fewer than two figures has none."""
    for key in ranking.columns:
        cells = {row.label: row.cells[key] for row in rows if not row.compares}
        ranked = sorted((cell.number, label) for label, cell in cells.items() if cell.number)
        if len(ranked) > 1:
            (lowest, first), (next_lowest, second) = ranked[:2]
            margin, origin = 100 * (next_lowest / lowest - 1), cells[first].provenance
            yield Winner(
                column=key,
                row=first,
                runner_up=second,
                margin=margin,
                too_close=margin <= ranking.error,
                checked_against_hardware=bool(origin.get("checked_against") or origin.get("host")),
            )


def gap(of: Cell, against: Cell) -> Cell:
    """By how many percent one cell exceeds another."""
    return _combine(_percent, of, against)


def _part(row: declared.Row) -> str:
    return row.part if isinstance(row, declared.ProgramRow) else ""


def _summary(
    row: declared.SummaryRow, column: declared.Column, members: Sequence[dict[str, Cell]]
) -> Cell:
    cells = [each[column.key] for each in members if each[column.key].applies]
    if column.kind != "difference" or not cells:
        return Cell()
    sizes = [abs(cell.number) for cell in cells if cell.number is not None]
    if row.statistic == "count":
        return Cell(value=f"{len(sizes)} of {len(members)}")
    if not sizes:
        return Cell(missing=cells[0].missing)
    value = statistics.median(sizes) if row.statistic == "median" else max(sizes)
    return Cell(value=value, notes=(INCOMPLETE,) * (len(sizes) < len(cells)))


def _noted(cell: Cell, note: str | None) -> Cell:
    return cell.model_copy(update={"notes": (*cell.notes, note)}) if note else cell


def _compare(
    definition: declared.Definition, of: dict[str, Cell], against: dict[str, Cell]
) -> dict[str, Cell]:
    return {
        column.key: Cell()
        if isinstance(column, declared.Difference | declared.Pareto)
        else gap(of[column.key], against[column.key])
        for column in definition.columns
    }


def _rule(column: declared.Computed, pairs: Sequence[tuple[Cell, Cell]]) -> Rule:
    match column:
        case declared.Difference(kind="excess"):
            return operator.sub
        case declared.Difference(kind="ratio"):
            return lambda of, against: of / against if against else None
        case declared.Difference():
            return _percent
        case declared.Product(scale=scale):
            return lambda a, b: a * b * scale
        case declared.Pareto():
            numbers = ((a.number, b.number) for a, b in pairs)
            front = pareto.front((a, b) for a, b in numbers if a is not None and b is not None)
            return lambda a, b: "yes" if (a, b) in front else "no"


def _percent(of: float, against: float) -> float | None:
    return 100 * (of / against - 1) if against else None


def _combine(rule: Rule, first: Cell, second: Cell) -> Cell:
    if not (first.applies and second.applies):
        return Cell()
    if first.number is None or second.number is None:
        absent = first if first.missing else second
        return Cell(missing=absent.missing, infeasible=absent.infeasible)
    return Cell(value=rule(first.number, second.number))
