"""`--keep`: a run of gem5, left in a folder of the user's."""

import tempfile
from dataclasses import replace
from pathlib import Path

from radixlab.api.explaining import gem5_timeline
from radixlab.models.core import Core
from radixlab.models.output import Folder
from radixlab.models.program import Program
from radixlab.sim import engines
from radixlab.sim.gem5 import simulation
from radixlab.sim.measurement import Measurement

_WRITER = "gem5"


def measure(
    program: Program, core: Core | None, engine: str, keep: str | Path, force: bool
) -> Measurement:
    """Its last note says what the folder holds."""
    folder = Folder(keep, force)
    folder.check({_WRITER: simulation.ALWAYS_KEPT})
    with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
        measured = engines.measure(program, core, engine, fresh=True, keep=Path(scratch))
        files = {path.name: path.read_bytes() for path in sorted(Path(scratch).glob("[!.]*"))}
    views = _views(program, measured, files)
    folder.write({_WRITER: files | views})
    kept = f"{folder.path} has this run, and {simulation.RERUN} there repeats it."
    if views:
        trace = f"Its pipeline trace is in {' and '.join(views)}."
    elif core and core.in_order:
        trace = "There is no pipeline trace, since only gem5's out-of-order CPU writes one."
    elif simulation.TRACE not in files:
        trace = "There is no pipeline trace, since gem5.fast has no debug flags. gem5.opt has."
    else:
        trace = "The timed part is too short for a pipeline trace."
    return replace(measured, notes=(*measured.notes, f"{kept} {trace}"))


def _views(program: Program, measured: Measurement, files: dict[str, bytes]) -> dict[str, bytes]:
    if simulation.TRACE not in files:
        return {}
    facts = measured.statistics
    listing = files[simulation.LISTING].decode() if simulation.LISTING in files else None
    return gem5_timeline.files(
        f"{program.name} on {measured.core}, in gem5",
        f"{measured.cycles:,.1f} cycles per call on gem5 {facts['gem5_version']}. "
        f"Method: {facts['method']}.",
        files[simulation.TRACE].decode(errors="replace"),
        listing,
    )
