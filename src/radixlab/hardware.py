"""Sharing hardware timings: the functions behind `radixlab hardware`."""

from pathlib import Path
from typing import TYPE_CHECKING

from radixlab.experiments import exporting
from radixlab.experiments.hardware import machine, store
from radixlab.experiments.hardware.machine import Machine
from radixlab.experiments.runner import Progress, Runner, read_all
from radixlab.experiments.table import definition
from radixlab.models import output
from radixlab.models.core import load_core
from radixlab.models.errors import UsageError
from radixlab.sim.interface.isa import host_isa
from radixlab.sim.isa.x86 import host

if TYPE_CHECKING:
    import pandas

__all__ = ["Machine", "compare", "export", "imports", "load", "remove"]

_COMPARED = ("machine", "cpu", "core", "table", "row", "column", "model", "hardware", "gap")


def export(
    file: str | Path,
    *experiments: str | Path,
    name: str | None = None,
    core: str | Path | None = None,
    fresh: bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> Machine:
    """Times here what the experiments run on `core`, and writes the figures to `file`.

    The defaults are the usual experiments, the model of this CPU, and the file's name.
    """
    target = output.File(file, machine.EXPORT, force)
    name = machine.checked_name(target.path.stem if name is None else name)
    model = host.core() if core is None else load_core(str(core))
    if model is None:
        raise UsageError("No core file describes this CPU. Name the nearest model with --core.")
    if model.isa != (own := host_isa().name):
        raise UsageError(f"Only {own} code runs on hardware. '{model.name}' is {model.isa}.")
    chosen = read_all(experiments or definition.default_names())
    timed = exporting.time_all(chosen, model.name, name, fresh, progress or (lambda *_: None))
    target.write(timed.exported())
    return timed


def load(file: str | Path, name: str | None = None, *, force: bool = False) -> Machine:
    """Imports a file, so that later tables show its figures under `name`, or its own."""
    return store.add(machine.read(Path(file).expanduser()), name, force)


def imports() -> list[Machine]:
    return store.machines()


def remove(name: str) -> None:
    store.remove(name)


def compare(*experiments: str | Path) -> "pandas.DataFrame":
    """Each imported figure of the experiments, or of sandy2x-field, beside our model's.

    `gap` is the percent by which the model exceeds the hardware. With no import, nothing is run.
    """
    import pandas

    chosen, runner, found = read_all(experiments or ["sandy2x-field"]), Runner(), []
    for table in map(runner.run, chosen if imports() else []):
        for row in table.rows:
            for cell in row.cells.values():
                if "imported" in (origin := cell.provenance):
                    key = str(origin["beside"])
                    model, hardware = row.cells[key].number, cell.number
                    assert model is not None and hardware
                    machine = origin["imported"], origin["cpu"], origin["core"]
                    figures = model, hardware, 100 * (model / hardware - 1)
                    found.append((*machine, table.name, row.label, key, *figures))
    return pandas.DataFrame(found, columns=list(_COMPARED))
