"""A finished sweep: one row for each point, in the order of the file."""

import csv
import io
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radixlab.experiments.sweep import grid
from radixlab.experiments.sweep.task import Outcome
from radixlab.experiments.table.results import inert

if TYPE_CHECKING:
    import pandas

Row = dict[str, Any]

_CHOICES = ("backend", "limbs", "form")
_FINDINGS = (
    *("radix", "status", "reason", "cycles", "elements", "cycles_per_element", "chained"),
    *("instructions", "cpu", "spread", "notes", "code_hash", "core_hash", "engine_version"),
    "method",
)
_NOT_DISPLAYED = {"automatic", "reason", "notes", "code_hash", "core_hash", "engine_version"}
MOST_DISPLAYED = 60
_TYPES = dict.fromkeys(("limbs", "elements", "instructions"), "Int64") | dict.fromkeys(
    ("cycles", "cycles_per_element", "spread"), "float64"
)


def row(point: grid.Point, outcome: Outcome) -> Row:
    """Where the point leaves a choice open, the row shows what the generator chose."""
    found = outcome.model_dump()
    per_element = outcome.cycles and outcome.elements and outcome.cycles / outcome.elements
    found["cycles_per_element"] = per_element
    automatic = [key for key in _CHOICES if point[key] is None]
    return (
        {key: grid.spell(v) if isinstance(v, list) else v for key, v in point.items()}
        | {key: found[key] for key in automatic}
        | {"automatic": " ".join(automatic)}
        | {key: found[key] for key in _FINDINGS}
    )


@dataclass(frozen=True)
class Results:
    """`resumed` rows come from an earlier run. `warnings` say how a rerun left its manifest."""

    folder: Path
    rows: list[Row] = field(repr=False)
    resumed: int
    warnings: tuple[str, ...]

    @property
    def statuses(self) -> Counter[str]:
        return Counter(each["status"] for each in self.rows)

    def frame(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows).astype(_TYPES)

    def csv(self) -> str:
        text = io.StringIO()
        lines = [list(self.rows[0]), *(list(each.values()) for each in self.rows)]
        csv.writer(text).writerows(map(inert, line) for line in lines)
        return text.getvalue()

    def _repr_html_(self) -> str:
        """What all points share is said once, above the columns that vary."""
        from radixlab.experiments.report import templates

        first, shown = self.rows[0], self.rows[:MOST_DISPLAYED]
        keys = [key for key in first if key not in _NOT_DISPLAYED]
        varied = [k for k in keys if k == "cycles" or any(r[k] != first[k] for r in self.rows)]
        shared = [key for key in keys if key not in varied and first[key] not in (None, "")]
        notes = [each[key] for each in shown for key in ("reason", "notes") if each[key]]
        if len(shown) < len(self.rows):
            notes.append(f"These are the first {len(shown)} points. frame() has them all.")
        return templates.render(
            "notebook-sweep",
            summary=", ".join(f"{count:,} {name}" for name, count in self.statuses.most_common()),
            shared=[f"{key}: {_text(key, first[key])}" for key in shared],
            keys=varied,
            rows=[[_text(key, each[key]) for key in varied] for each in shown],
            notes=dict.fromkeys(notes),
        )


def _text(key: str, value: object) -> str:
    if value is None:
        return "–"
    if key == "spread":
        return f"{value:.2%}"
    return f"{value:,.1f}" if key.startswith("cycles") else str(value)
