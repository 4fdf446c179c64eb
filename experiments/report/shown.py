"""A table as users get it, which can also show and export itself."""

from typing import TYPE_CHECKING

from radixlab.experiments.report import charts, exports, templates
from radixlab.experiments.table.results import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ShownTable(Table, frozen=True):
    def markdown(self) -> str:
        return exports.markdown(self)

    def latex(self) -> str:
        return exports.latex(self)

    def figures(self) -> "list[Figure]":
        """The plots that have something to show."""
        from radixlab.experiments.report import plots  # Matplotlib is slow to load.

        return [plots.figure(chart) for chart in charts.of(self).values()]

    def _repr_html_(self) -> str:
        return templates.render("notebook-table", table=self)
