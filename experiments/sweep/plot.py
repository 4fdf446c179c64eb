"""A picture of any sweep: one axis across, others as colours and as panels."""

import io
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from radixlab.experiments.report.plots import STYLE
from radixlab.experiments.sweep import grid
from radixlab.experiments.sweep.table import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_SERIES, MOST_PANELS, PANELS_ACROSS, MOST_TICKS = 10, 12, 3, 16
_MARKERS = "osD^vP<X>*"
# Rows that differ in these are not rivals, so they get panels before they get colours.
_APART = ("operation", "latency", "prime", "core")
_SELF_EXPLAINING = ("operation", "prime", "backend", "form", "core", "engine", "cpu")


def picture(sweep: grid.Sweep, rows: Sequence[Row], kind: str = "svg") -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure

    timed = [row for row in rows if row["cycles_per_element"]]
    content = io.BytesIO()
    with style.context(["default", STYLE]):
        figure = Figure(figsize=(6, 1), layout="constrained")
        remarks = [f"{len(timed):,} of {len(rows):,} points have cycles."]
        if timed:
            remarks += _draw(figure, sweep, timed)
        heading = [textwrap.shorten(sweep.title, 200), " ".join(remarks)]
        width = int(13 * figure.get_figwidth())
        figure.suptitle("\n".join(textwrap.fill(line, width) for line in heading))
        figure.savefig(content, format=kind, metadata={"Date": None})
    return content.getvalue()


def _draw(figure: "Figure", sweep: grid.Sweep, rows: Sequence[Row]) -> list[str]:
    """Fills the figure, and says what the picture leaves out."""
    # What the generator chose follows from the other axes, so only those asked for count.
    varied = [axis for axis in sweep.axes if len(sweep.axes[axis]) > 1]
    varied += ["cpu"] * (len({row["cpu"] for row in rows} - {None}) > 1)
    varied = [axis for axis in varied if len(_groups(rows, [axis])) > 1]
    x = sweep.plot_against or _across(rows, varied)
    others = [axis for axis in varied if axis != x]
    panels = _as_many_as_fit(rows, [axis for axis in _APART if axis in others], MOST_PANELS)
    # A mark is the fastest of its colour, so gem5's two methods never share one.
    colours = ["method"] * (len({row["method"] for row in rows} - {None}) > 1)
    colours = _as_many_as_fit(rows, colours + [a for a in others if a not in panels], MOST_SERIES)
    rest = [axis for axis in others if axis not in panels + colours]
    panels = _as_many_as_fit(rows, panels + rest, MOST_PANELS)

    by_panel, series = _groups(rows, panels), list(_groups(rows, colours))
    across = min(len(by_panel), PANELS_ACROSS if len(by_panel) != 4 else 2)
    down = -(-len(by_panel) // across)
    inches = 3.4 * across + 3
    labels = [textwrap.shorten(label, int(14 * inches)) for label in series]
    columns = max(int(11 * inches) // (max(map(len, labels)) + 8), 1)
    figure.set_size_inches(inches, 2.8 * down + 1.2 + 0.2 * -(-len(series) // columns))
    places = list(dict.fromkeys(row[x] for row in rows))
    legend = {}
    for number, (title, own) in enumerate(by_panel.items(), 1):
        axes = figure.add_subplot(down, across, number, ylabel="cycles per element", xlabel=x)
        axes.set_title(textwrap.fill(title or own[0]["operation"], 45), fontsize=9)
        for label, members in _groups(own, colours).items():
            legend[label] = _draw_series(axes, members, x, places, series.index(label))
        _frame(axes, places, max(row["cycles_per_element"] for row in own))
    if colours:
        marks = [legend[label] for label in series]
        figure.legend(marks, labels, loc="outside lower center", ncols=columns, frameon=False)
    hidden = [axis for axis in rest if axis not in panels]
    return [f"Marks are the fastest over {', '.join(hidden)}; dots, the rest."] * bool(hidden)


def _draw_series(axes: "Axes", rows: Sequence[Row], x: str, places: list[Any], index: int) -> Any:
    numeric = _numeric(places)
    # Names have no order to join them in, and their marks stand side by side.
    where = {v: v if numeric else at + 0.04 * index for at, v in enumerate(places)}
    pairs = sorted((where[row[x]], row["cycles_per_element"]) for row in rows)
    fastest = dict(reversed(pairs))
    colour = f"C{index}"
    axes.plot(*zip(*pairs, strict=True), ".", color=colour, alpha=0.3, markersize=4)
    style = _MARKERS[index] + "-" * numeric
    return axes.plot(list(fastest), list(fastest.values()), style, color=colour, markersize=5)[0]


def _frame(axes: "Axes", places: list[Any], highest: float) -> None:
    axes.set_ylim(0, 1.08 * highest)
    axes.grid(alpha=0.25)
    if not _numeric(places):
        labels = [textwrap.shorten(grid.spell(place), 40) for place in places]
        step = -(-len(places) // (2 * MOST_TICKS))
        axes.set_xticks(range(len(places))[::step], labels[::step], rotation=40, ha="right")
        axes.set_xlim(-0.5, len(places) - 0.3)
    elif len(places) <= MOST_TICKS:
        if min(places) > 0 and max(places) >= 10 * min(places):
            axes.set_xscale("log")
        axes.set_xticks(places, map(str, places))
        axes.set_xticks([], minor=True)


def _across(rows: Sequence[Row], varied: list[str]) -> str:
    """The numeric axis with the most values or, failing that, any with the most."""

    def merit(axis: str) -> tuple[bool, bool, int]:
        values = list({row[axis] for row in rows})
        return _numeric(values), axis != "operation", len(values)

    return max(varied, key=merit, default="backend")


def _numeric(values: Sequence[object]) -> bool:
    return all(type(value) is int for value in values)


def _as_many_as_fit(rows: Sequence[Row], axes: Sequence[str], most: int) -> list[str]:
    taken: list[str] = []
    for axis in axes:
        if len(_groups(rows, [*taken, axis])) <= most:
            taken.append(axis)
    return taken


def _groups(rows: Sequence[Row], axes: Sequence[str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[", ".join(_label(axis, row[axis]) for axis in axes)].append(row)
    return groups


def _label(axis: str, value: object) -> str:
    if axis == "method":
        return f"{value} method" if value else "not gem5"
    if axis in _SELF_EXPLAINING:
        return str(value or "simulated")
    name = axis.removeprefix(grid.OPTION).removeprefix(grid.PARAMETER)
    return f"{name.removeprefix('instructions.')}={grid.spell(value)}"
