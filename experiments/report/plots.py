"""Drawing charts, as Matplotlib figures and as SVG and PDF files."""

import functools
import io
import math
from importlib.metadata import version
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from radixlab.experiments.report.charts import Bars, Chart, Curves, Scatter, Series
from radixlab.experiments.table import pareto
from radixlab.sim.program import cache

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

Format = Literal["svg", "pdf"]

# With more points than this, only those on the front are named.
MOST_NAMED = 16
_FRONT, _REST, _PUBLISHED = "#1f5fa8", "#777777", "#b4b9c0"
_BAR_COLOURS = (_FRONT, "#d9822b", "#1e8449", "#8e44ad")
_LEVEL_STYLES = (("#c0392b", "--"), ("#1e8449", "-."), ("#b9770e", ":"))
STYLE = {"font.size": 9, "text.parse_math": False, "svg.hashsalt": "radixlab"}
_REPORT_STYLE = STYLE | {"axes.spines.top": False, "axes.spines.right": False, "pdf.fonttype": 42}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def picture(chart: Chart, format: Format) -> bytes:
    """Kept in the cache, since drawing would be most of the time of a rerun."""

    def draw() -> bytes:
        from matplotlib import style

        file = io.BytesIO()
        with style.context(["default", _REPORT_STYLE]):
            figure(chart).savefig(file, format=format, metadata=_UNDATED[format])
        return file.getvalue()

    return cache.remember(cache.key("plot", _drawing_code(), repr(chart), format), draw)


@functools.cache
def _drawing_code() -> str:
    ours = cache.code_digest(Path(__file__), Path(pareto.__file__))
    return cache.key(ours, version("matplotlib"))


def figure(chart: Chart) -> "Figure":
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", _REPORT_STYLE]):
        drawn = Figure(figsize=(9, 4.8), layout="constrained")
        if isinstance(chart, Bars):
            _draw_bars(drawn, chart)
            return drawn
        axes = drawn.add_subplot(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
        axes.margins(0.08)
        axes.grid(alpha=0.25)
        if isinstance(chart, Scatter):
            _draw_scatter(axes, chart)
        else:
            _draw_curves(axes, chart)
        axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    return drawn


def _draw_bars(drawn: "Figure", chart: Bars) -> None:
    """A section's heading takes a line of its own among the rows' labels."""
    lines: list[str] = []
    places: list[int] = []
    for heading, labels in chart.sections:
        lines.append(heading)
        places += range(len(lines), len(lines) + len(labels))
        lines += labels
    thickest = max(len(series) for _, series in chart.panels)
    drawn.set_size_inches(
        max(9, 2 + 2.5 * len(chart.panels)), 1.1 + len(lines) * (0.07 + 0.13 * thickest)
    )
    grid = drawn.subplots(1, len(chart.panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (group, series) in zip(grid, chart.panels, strict=True):
        axes.set(title=group, xlabel=chart.x_label, ylim=(len(lines) - 0.4, -0.5))
        _draw_panel(axes, series, places)
    grid[0].set_yticks(range(len(lines)), lines)
    for place, label in enumerate(grid[0].get_yticklabels()):
        label.set_fontweight("normal" if place in places else "bold")
    drawn.suptitle(chart.title, fontsize=12, fontweight="bold")
    if thickest > 1:
        named = {bars.get_label(): bars for axes in grid for bars in axes.containers}
        drawn.legend(named.values(), named, loc="outside lower right", ncols=4, frameon=False)


def _draw_panel(axes: "Axes", series: tuple[Series, ...], places: list[int]) -> None:
    from matplotlib import ticker

    colours, height = cycle(_BAR_COLOURS), 0.8 / len(series)
    for number, each in enumerate(series):
        bars = axes.barh(
            [place - 0.4 + (number + 0.5) * height for place in places],
            [length or 0 for length, _ in each.bars],
            height,
            color=_PUBLISHED if each.kind == "published" else next(colours),
            label=each.name,
        )
        ink = "#666666" if each.kind == "published" else "black"
        captions = [caption for _, caption in each.bars]
        for text in axes.bar_label(bars, captions, padding=3, fontsize=7.5, color=ink):
            text.set_in_layout(False)
    axes.margins(x=0.55 if len(series) > 1 else 0.2)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(4))
    axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))


def _draw_curves(axes: "Axes", chart: Curves) -> None:
    for (name, figures), marker in zip(chart.points, cycle("os^Dv")):
        axes.plot([math.nan if y is None else y for y in figures], marker=marker, label=name)
    axes.set_xticks(range(len(chart.ticks)), chart.ticks, rotation=30, ha="right")
    if axes.get_ylim()[0] < 0:
        axes.axhline(0, color="black", linewidth=1)


def _draw_scatter(axes: "Axes", chart: Scatter) -> None:
    axes.set(xscale="log", yscale="log")
    _draw_points(axes, chart)
    for (y, label), (colour, dashes) in zip(chart.levels, cycle(_LEVEL_STYLES)):
        axes.axhline(y, color=colour, linestyle=dashes, label=f"{label}: {y:,.0f}")
    _label_ticks(axes.xaxis)
    _label_ticks(axes.yaxis)


def _draw_points(axes: "Axes", chart: Scatter) -> None:
    """A named point carries a number, which the legend explains: labels would overlap."""
    front = pareto.front(point for point, _ in chart.points) if chart.pareto else []
    if front:
        xs, ys = zip(*front, strict=True)
        axes.step(xs, ys, where="post", color=_FRONT, linewidth=1, label="Pareto front")
    number = 0
    for point, label in chart.points:
        colour = _FRONT if point in front or not front else _REST
        if point in front or len(chart.points) <= MOST_NAMED:
            number += 1
            axes.plot(*point, "o", color=colour, markersize=5, label=f"{number}: {label}", zorder=3)
            side = (-4, -10) if point in front else (9, 4)
            axes.annotate(
                str(number), point, side, textcoords="offset points", ha="right", color=colour
            )
        else:
            axes.plot(*point, "o", color=colour, markersize=3, alpha=0.6)


def _label_ticks(axis: "Axis") -> None:
    """Plain numbers, since a logarithmic axis here often spans less than a power of ten."""
    from matplotlib import ticker

    low, high = axis.get_view_interval()
    steps = (1, 1.5, 2, 3, 5, 7) if high < 30 * low else (1,)
    narrow = high < 3 * low
    axis.set_major_locator(ticker.AutoLocator() if narrow else ticker.LogLocator(subs=steps))
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_locator(ticker.NullLocator())
