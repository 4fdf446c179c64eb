"""This CPU's latencies, throughputs and port conflicts, against those of a core file."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from radixlab.api.request import check_force
from radixlab.experiments.request.kernel import named_core
from radixlab.models import output
from radixlab.models.core import CORES, Core, OutOfOrderCore, core_names
from radixlab.models.errors import UsageError
from radixlab.models.names import resolve
from radixlab.models.toml_file import read_toml
from radixlab.sim.calibration import core_file, readings
from radixlab.sim.calibration.fitting import Change, Fit
from radixlab.sim.interface.isa import host_isa
from radixlab.sim.isa.x86 import host

FORMAT = 1
_KIND = "core"
NOT_INFERRED = (
    "Not inferred, and so inherited: decoders, caches, buffer and scheduler sizes, branch "
    "prediction, fusion, move elimination, load and store ports, most of store forwarding, and "
    "the ports of an instruction of several uops. An instruction with no probe follows its table. "
    "Probes show how many ports are shared, not which, nor which of two instructions has moved."
)


@dataclass(frozen=True)
class Probe:
    """Cycles on this CPU, on the core's model, and on that model with the changes made.

    `verdict` is agrees, corrected (by the changes), differs (even with them) or missing.
    """

    name: str
    host: float | None
    model: float | None
    calibrated: float | None
    verdict: str
    reason: str


@dataclass(frozen=True)
class Calibration:
    host: str
    core: str
    probes: tuple[Probe, ...]
    changes: tuple[Change, ...]
    nop_rate: int | None
    notes: tuple[str, ...]
    file: str | None

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}


def calibrate(
    *patterns: str,
    core: str | Path | None = None,
    out: str | Path | None = None,
    fresh: bool = False,
    force: bool = False,
    progress: Callable[[str, int, int], None] = lambda *_: None,
) -> Calibration:
    """Runs the probes that match `patterns`, or all, on this CPU and on the model of `core`.

    That is by default this CPU's, or else the nearest. `out` becomes a core file that extends it.
    """
    cpu = host.cpu()
    base = host.core() or core_file.nearest(cpu) if core is None else named_core(core)
    if base.isa != (own := host_isa().name) or not isinstance(base, OutOfOrderCore):
        raise UsageError(
            f"Core '{base.name}' is {base.isa}, and this CPU is {own}. Choose another core."
        )
    check_force(force, out)
    file = None if out is None else _core_file(out, _extends(core, base), force)
    names = readings.select([*patterns, "nops"] if patterns and file else patterns)
    taken = readings.take(names, fresh, lambda name, done, _: progress(name, done, len(names) + 1))
    progress("comparing with the model", len(names), len(names) + 1)
    fit = Fit(base, taken)
    rows = tuple(_compare(name, each, base, fit.core) for name, each in taken.items())
    nops = taken.get("nops")
    nop_rate = core_file.nop_rate(nops.cycles) if nops and nops.cycles else None
    notes = [NOT_INFERRED]
    if host.core() is None:
        notes.append(
            "No core file describes this CPU, so the best NOP rate seen is taken as undisturbed. "
            "If the machine was never quiet, every throughput is too low."
        )
    if file:
        text = core_file.text(cpu, base, _extends(core, base), nop_rate, fit.changes.values())
        file.write(f"# {output.seal(_KIND)}\n{text}".encode())
        notes += _advice(cpu, base, file.path, has_nop_rate=nop_rate is not None)
    changes = tuple(fit.changes.values())
    written = str(file.path) if file else None
    return Calibration(cpu.model, base.name, rows, changes, nop_rate, tuple(notes), written)


def _core_file(out: str | Path, extends: str, force: bool) -> output.File:
    file = output.File(out, _KIND, force)
    if not file.is_stream and file.path.suffix.lower() != ".toml":
        raise UsageError(f"A core file's name ends in .toml. Try {file.path}.toml.")
    if file.path.resolve() in _ancestors(extends, Path()):
        raise UsageError(
            f"The new core would extend {file.path}, so it cannot replace it. Give a new name."
        )
    return file


def _ancestors(core: str, folder: Path) -> Iterator[Path]:
    """The files that a core which has loaded is read from."""
    path = folder / Path(core).expanduser() if _is_path(core) else CORES / f"{core}.toml"
    if path.is_file():
        yield path.resolve()
        if parent := read_toml(path, "core file").get("extends"):
            yield from _ancestors(str(parent).strip(), path.parent)


def _is_path(core: str) -> bool:
    return "/" in core or core.lower().endswith(".toml")


def _extends(core: str | Path | None, base: Core) -> str:
    """A path is absolute, so that the written file can move."""
    text = str(core or "host").strip()
    if _is_path(text):
        return str(Path(text).expanduser().resolve())
    return base.name if text.lower() == "host" else resolve(text, core_names(), "core")


def _compare(name: str, reading: readings.Reading, base: Core, fitted: Core) -> Probe:
    before = after = None
    if reading.probe:
        before = readings.on_model(reading.probe, base)
        after = before if fitted is base else readings.on_model(reading.probe, fitted)
    reason = reading.reason
    if not (reading.cycles and before and after):
        verdict, reason = "missing", reason or f"Core '{base.name}' lacks one of its instructions."
    elif not readings.agree(reading.cycles, after):
        verdict = "differs"
        if name == "nops":
            reason = "The model does not fuse or skip NOPs. `nop_rate` records the CPU's rate."
    else:
        verdict = "agrees" if readings.agree(reading.cycles, before) else "corrected"
    return Probe(name, reading.cycles, before, after, verdict, reason)


def _advice(cpu: host.Cpu, base: Core, path: Path, has_nop_rate: bool) -> list[str]:
    notes = []
    if extra := (cpu.features & host.OPTIONAL) - host.spell(base.features):
        notes.append(
            f"Left out of `features`, since '{base.name}' does not describe them: "
            f"{' '.join(sorted(extra))}."
        )
    quoted = shlex.quote(str(path))
    if known := host.core():
        return [*notes, f"Use it as --core {quoted}. `host` remains '{known.name}'."]
    if not has_nop_rate:
        return [
            *notes,
            f"Use it as --core {quoted}. It cannot become `host`, since the NOP rate is missing. "
            "Run this again when the machine is quiet.",
        ]
    own = core_file.cpuid(cpu)
    target = shlex.quote(str(CORES / f"cpu-{own.family}-{own.models[0]}.toml"))
    return [
        *notes,
        f"Use it as --core {quoted}. To make it `host` and the default, copy it beside the "
        f"shipped cores, and again in each new environment:\n  cp -n {quoted} {target}",
    ]
