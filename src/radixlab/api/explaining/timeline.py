"""A stretch of the simulation, uop by uop."""

import io
from collections.abc import Hashable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from radixlab.api.explaining import konata, pages
from radixlab.api.explaining.stages import STAGES
from radixlab.api.explaining.subject import Subject
from radixlab.models import output
from radixlab.models.errors import UsageError
from radixlab.sim.interface.trace import X87_STACK, Idiom
from radixlab.sim.pipeline.profile import measured_instructions, profile

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HTML, KONATA = "timeline", "konata"
MOST_INSTRUCTIONS = 20_000
# As a picture or as text.
MOST_DRAWN = 400
_FEWEST_BY_DEFAULT = 200
_TIMES = ["issued", "ready", "dispatched", "completed", "retired"]


class Timeline:
    """`frame` has a row for each uop, or in order for each instruction.

    Its `position` counts instructions from the start of a call, and on into the next calls. Its
    times are cycles since the first row was issued.
    """

    def __init__(self, subject: Subject, start: int, count: int | None, verdict: str) -> None:
        trace, core = subject.trace, subject.core
        if count is None:
            count = min(max(2 * len(trace), _FEWEST_BY_DEFAULT), MOST_INSTRUCTIONS)
        check_range(start, count)
        if start >= (simulated := measured_instructions(trace)):
            raise UsageError(
                f"A timeline cannot start at {start:,}: a call has {len(trace):,} instructions. "
                "Choose a smaller start."
            )
        self._subject, self._verdict = subject, verdict
        self.positions = range(start, min(start + count, simulated))
        self.title = f"{subject.program.name} on {core.name}"
        rows = profile(trace, core, subject.tables, self.positions).rows
        self._static: list[int] = trace.sequence.take(rows["position"], mode="wrap").tolist()
        origins, ports = [subject.origins[k] for k in self._static], (*core.ports, "")
        self.frame = pd.DataFrame(
            {
                "position": rows["position"],
                "function": [each.function for each in origins],
                "text": [trace.instructions[k].text for k in self._static],
                "note": [each.note for each in origins],
                "phase": [each.phase for each in origins],
                "port": [ports[number] for number in rows["port"]],
                **{time: rows[time] - rows["issued"][0] for time in _TIMES},
            }
        )

    @cached_property
    def _producers(self) -> list[list[int]]:
        """For each instruction's first row, the last rows of those whose results it reads."""
        positions = self.frame["position"].tolist()
        last_row = {position: row for row, position in enumerate(positions)}
        sources = dict(zip(self.positions, _sources(self._subject, self.positions), strict=True))
        return [[last_row[each] for each in sources.pop(position, ())] for position in positions]

    def write_html(self, path: str | Path, *, force: bool = False) -> None:
        """One page, which needs no other file."""
        frame, trace = self.frame, self._subject.trace
        kinds = {index: number for number, index in enumerate(dict.fromkeys(self._static))}
        columns = frame[["position", "port", *_TIMES]].to_dict("list")
        data = {
            "instructions": [
                (trace.instructions[k].text, *self._subject.origins[k]) for k in kinds
            ],
            "headings": ["instruction", "phase", "port"],
            "rows": {**columns, "kind": [kinds[k] for k in self._static], "from": self._producers},
            "stages": [stage._asdict() for stage in STAGES],
        }
        page = pages.render(
            "timeline",
            title=self.title,
            verdict=self._verdict,
            extent=f"Instructions {self.positions[0]:,} to {self.positions[-1]:,}, in steady "
            f"state. A call has {len(trace):,}.",
            searchable="instruction, limb, phase, port, function",
            hint="Click a row for its times, and to mark the instructions whose results it reads.",
            stages=STAGES,
            data=data,
            seal=output.seal(HTML),
        )
        output.File(path, HTML, force).write(page.encode(errors="replace"))

    def write_konata(self, path: str | Path, *, force: bool = False) -> None:
        """A log for the Konata viewer."""
        log = konata.log(self.frame, self._producers, output.seal(KONATA))
        output.File(path, KONATA, force).write(log.encode(errors="replace"))

    def plot(self) -> "Figure":
        from radixlab.api.explaining import plots

        if len(self.positions) > MOST_DRAWN:
            raise UsageError(
                f"A plot holds at most {MOST_DRAWN} instructions. Take fewer, or use write_html."
            )
        return plots.timeline(self.frame, self.title)

    def __str__(self) -> str:
        shown = self.frame[self.frame["position"] < self.positions.start + MOST_DRAWN]
        labels = shown["text"].mask(shown["position"].duplicated(), "")
        text, port = labels.str.len().max(), shown["port"].str.len().max()
        lines = [", ".join(f"{stage.letter} {stage.meaning}" for stage in STAGES) + ", R retired"]
        for label, row in zip(labels, shown.to_dict("records"), strict=True):
            stages = "".join(each.letter * (row[each.end] - row[each.start]) for each in STAGES)
            lines.append(f"{label:{text}}  {row['port']:{port}} |{' ' * row['issued']}{stages}R")
        return "\n".join(lines + ["..."] * (len(shown) < len(self.frame)))

    def __repr__(self) -> str:
        return f"<Timeline of {self.title}: {len(self.positions):,} instructions>"

    def _repr_png_(self) -> bytes | None:
        if len(self.positions) > MOST_DRAWN:
            return None
        self.plot().savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def check_range(start: int, count: int | None) -> None:
    if start < 0 or (count is not None and not 1 <= count <= MOST_INSTRUCTIONS):
        raise UsageError(
            f"A timeline has a start of 0 or more, and a count of 1 to {MOST_INSTRUCTIONS:,} "
            "instructions. Show a longer stretch in parts."
        )


def _sources(subject: Subject, positions: range) -> Iterator[list[int]]:
    """For each of these instructions, the earlier ones whose registers or stores it reads."""
    trace = subject.trace
    accesses = np.array([each.accesses for each in trace.instructions], dtype=np.uint8)
    access = int(accesses[trace.sequence[: positions.start % len(trace)]].sum())
    writer: dict[Hashable, int] = {}
    top = 0

    def named(registers: tuple[str, ...]) -> list[Hashable]:
        return [
            ("st", (top + int(name[2])) % len(X87_STACK)) if name in X87_STACK else name
            for name in registers
        ]

    for position in positions:
        each = trace.instructions[trace.sequence[position % len(trace)]]
        reads = [] if each.idiom == Idiom.ZERO else named(each.reads + each.address_reads)
        writes = named(each.writes)
        for size, places in ((each.load_bytes, reads), (each.store_bytes, writes)):
            if size:
                address = int(trace.addresses[access % len(trace.addresses)])
                places += range(address, address + size)
                access += 1
        yield sorted({writer[place] for place in reads if place in writer})
        writer |= dict.fromkeys(writes, position)
        top += each.x87_pops
