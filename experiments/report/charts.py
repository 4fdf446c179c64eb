"""What a table's plots show, as plain data."""

from dataclasses import dataclass
from itertools import groupby

from radixlab.experiments.table import pareto
from radixlab.experiments.table.results import Cell, Heading, Line, Plot, Table, mixed


@dataclass(frozen=True)
class Scatter:
    """A row with both figures is a point; one with no x is a level, drawn right across."""

    title: str
    x_label: str
    y_label: str
    points: tuple[tuple[pareto.Point, str], ...]
    levels: tuple[tuple[float, str], ...]
    pareto: bool


@dataclass(frozen=True)
class Curves:
    """`points` has, for each line, its name and its figure at each tick."""

    title: str
    x_label: str
    y_label: str
    ticks: tuple[str, ...]
    points: tuple[tuple[str, tuple[float | None, ...]], ...]


@dataclass(frozen=True)
class Series:
    """A column's figure and caption in each row."""

    name: str
    kind: str
    bars: tuple[tuple[float | None, str], ...]


@dataclass(frozen=True)
class Bars:
    """`sections` has the rows' labels under their headings, and `panels` each group's series."""

    title: str
    x_label: str
    sections: tuple[tuple[str, tuple[str, ...]], ...]
    panels: tuple[tuple[str, tuple[Series, ...]], ...]


Chart = Scatter | Curves | Bars


def of(table: Table) -> dict[int, Chart]:
    """The plots that have something to show, by their number from 1."""
    found: dict[int, Chart] = {}
    for number, plot in enumerate(table.plots, 1):
        chart = (bars if plot.bars else scatter if plot.x else curves)(table, plot)
        if chart.panels if isinstance(chart, Bars) else chart.points:
            found[number] = chart
    return found


def bars(table: Table, plot: Plot) -> Bars:
    sections = [
        (title, chosen)
        for title, rows in table.sections()
        if (chosen := [row for row in rows if row.label in plot.bars])
    ]
    rows = [row for _, chosen in sections for row in chosen]
    panels = []
    for group, members in groupby(map(table.column, plot.y), lambda column: column.group):
        columns = list(members)
        paper = next((column for column in columns if column.kind == "published"), None)
        named = mixed(row.cells[c.key] for row in rows for c in columns)
        series = tuple(
            Series(c.title, c.kind, tuple(_bar(table, row, c, paper, named) for row in rows))
            for c in columns
        )
        if any(length is not None for each in series for length, _ in each.bars):
            panels.append((group, series))
    labels = tuple((title, tuple(row.label for row in chosen)) for title, chosen in sections)
    return Bars(plot.title, plot.x_label, labels, tuple(panels))


def _bar(
    table: Table, row: Line, column: Heading, paper: Heading | None, name_method: bool
) -> tuple[float | None, str]:
    """Beside a published bar, the caption also has the distance from it."""
    cell = row.cells[column.key]
    caption = table.figure_text(row, column) if cell.applies else ""
    if paper and column != paper and cell.number and (published := row.cells[paper.key].number):
        caption += f" ({100 * (cell.number / published - 1):+z.1f}%)"
    return cell.number, caption + _method(cell) * name_method


def _method(cell: Cell) -> str:
    return f" ({cell.method})" * bool(cell.method)


def curves(table: Table, plot: Plot) -> Curves:
    rows = [row for row in table.rows if not row.compares and plot.part in ("", row.part)]
    named = mixed(row.cells[key] for row in rows for key in plot.y)
    lines = []
    for key in plot.y:  # No line joins figures from both of gem5's methods.
        cells = [row.cells[key] for row in rows]
        for method in dict.fromkeys(map(_method, cells)):
            figures = tuple(cell.number if _method(cell) == method else None for cell in cells)
            lines.append((table.name_of(key) + method * named, figures))
    drawn = tuple((name, ys) for name, ys in lines if any(y is not None for y in ys))
    return Curves(plot.title, plot.x_label, plot.y_label, tuple(row.label for row in rows), drawn)


def scatter(table: Table, plot: Plot) -> Scatter:
    """Among figures from both of gem5's methods, each is labelled, and none is on a front."""
    shown = [
        (row.label, row.cells[plot.x], y)
        for row in table.rows
        if not row.compares and plot.part in ("", row.part)
        for y in [row.cells[key] for key in plot.y if row.cells[key].number][:1]
    ]
    named = mixed(cell for _, *cells in shown for cell in cells)
    points, levels = [], []
    for label, across, up in shown:
        label += (_method(up) or _method(across)) * named
        x, y = across.number, up.number or 0
        if y <= 0:  # The axes are logarithmic.
            continue
        if x is None:
            levels.append((y, label))
        elif x > 0:
            points.append(((x, y), label))
    x_label = plot.x_label or table.name_of(plot.x)
    y_label = plot.y_label or table.name_of(plot.y[0])
    front = plot.pareto and not named
    return Scatter(plot.title, x_label, y_label, tuple(sorted(points)), tuple(levels), front)
