"""The functions behind the commands that generate and run code.

`backend`, `prime`, `limbs`, `form` and `options` choose the kernel, as the flags of those names
do. A core is a name, the path of a TOML file, or "host". Options that describe the vmul unit
also reshape the core's, and the core's name then says so. `force` lets a function that
writes replace files that it did not write, or that have been changed since.
"""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, overload

from radixlab import archive, cards
from radixlab.experiments import definition, report, typed_options, units
from radixlab.experiments.kernels import Kernel
from radixlab.experiments.peers import measuring as peers
from radixlab.experiments.results import Table
from radixlab.experiments.runner import Progress, Runner, read_all
from radixlab.experiments.sweep.estimate import Estimate
from radixlab.experiments.sweep.running import Run
from radixlab.experiments.sweep.table import Results
from radixlab.models import output
from radixlab.models.core import core_names, load_core
from radixlab.models.errors import UsageError
from radixlab.models.names import resolve
from radixlab.models.vmul.unit import Unit
from radixlab.request import Options, Request, Sources, check_force, core_to_run_on, target_core
from radixlab.rtl import design
from radixlab.rtl.synthesis.cost import Cost
from radixlab.sim import cache as store
from radixlab.sim import cost, engines, host
from radixlab.sim.measurement import Measurement
from radixlab.sw import jobs, library, proof
from radixlab.sw.multiples import MULTIPLES


@dataclass(frozen=True, kw_only=True)
class Cycles(Measurement):
    """A measurement and what it is of. One call gives `elements` results."""

    program: str
    elements: int = 1
    latency: bool = False
    scheduled_for: str | None = None

    def _repr_html_(self) -> str:
        return cards.cycles(self)


@dataclass(frozen=True)
class Proved(proof.Proof):
    """The proofs in the IR, and the core whose machine code was checked to have its data flow."""

    core: str

    def _repr_html_(self) -> str:
        return cards.proof(self)


@dataclass(frozen=True)
class UnitReport:
    """A configuration of the vmul unit, with either its cost or the files of its export."""

    core: str
    parameters: Unit
    cost: Cost | None = None
    files: tuple[Path, ...] = ()

    def to_json(self) -> str:
        content = asdict(self) | {"parameters": self.parameters.model_dump()}
        return json.dumps({"format": 1, **content}, default=str)

    def _repr_html_(self) -> str:
        return cards.unit(self)


def experiment(
    *names: str | Path,
    out: str | Path | None = None,
    full: bool = False,
    fresh: bool = False,
    force: bool = False,
    progress: Progress | None = None,
    finished: Callable[[Table], None] | None = None,
) -> list[Table]:
    """Runs the named experiments, or the default ones, and writes their report into any `out`.

    `full` adds the costly tables. `progress` is told the activity, steps done and steps in all;
    `finished` gets each table.
    """
    large = definition.large_names() if full else []
    experiments = read_all([*(names or definition.default_names()), *large])
    check_force(force, out)
    folder = None if out is None else output.Folder(out, force)
    if folder:
        report.check(folder, experiments)
    runner = Runner(fresh, progress)
    tables = []
    try:
        for each in experiments:
            tables.append(runner.run(each))
            if finished:
                finished(tables[-1])
    finally:
        if folder and tables:  # A run that stops early still reports what it has.
            report.write(folder, tables)
    return tables


@overload
def sweep(
    file: str | Path,
    *,
    out: str | Path | None = None,
    dry_run: Literal[False] = False,
    scheduler: str | None = None,
    fresh: bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> Results: ...
@overload
def sweep(
    file: str | Path,
    *,
    out: str | Path | None = None,
    dry_run: Literal[True],
    scheduler: str | None = None,
    fresh: bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> Estimate: ...
def sweep(
    file: str | Path,
    *,
    out: str | Path | None = None,
    dry_run: bool = False,
    scheduler: str | None = None,
    fresh: bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> Results | Estimate:
    """Measures every point of a sweep file or manifest that `out` lacks, and writes the results.

    The default `out` is a folder of this sweep's own under results/sweeps. `scheduler` is the
    address of a Dask cluster. A dry run writes nothing, and estimates the time.
    """
    run = Run(file, out, scheduler, fresh, force)
    return run.estimate() if dry_run else run.finish(progress or (lambda *_: None))


def cycles(
    operation: str | None = None,
    *,
    source: Sources | None = None,
    link: str | Sequence[str] = (),
    peer: str | None = None,
    backend: str | None = None,
    prime: str | None = None,
    limbs: int | None = None,
    form: str | None = None,
    options: Options | None = None,
    core: str | Path | None = None,
    schedule_for: str | Path | None = None,
    engine: str = "pipeline",
    latency: bool = False,
    fresh: bool = False,
) -> Cycles:
    """The cycles of one call of an `operation`, generated or a `peer`'s, or of a `source`."""
    kernel = Kernel(backend, prime, limbs, form, options or {})
    asked = Request.read(operation, source, link, peer, kernel, core, schedule_for, engine, latency)
    operation, model, engine = asked.operation, asked.model, asked.engine
    rerun = fresh or engine == "gem5"  # Whoever asks for gem5 gets a run of gem5.
    if peer is not None:
        name, measured = peers.cycles(operation, peer, model, engine, fresh=rerun)
        return Cycles(**vars(measured), program=name)
    if asked.source:
        if engine == "native" and core is not None and model != host.core():
            logging.getLogger("radixlab").warning(
                "--core changes nothing here: --engine native times a --source on this CPU."
            )
        measured = engines.measure(asked.source, model, engine, fresh=rerun)
        return Cycles(**vars(measured), program=asked.source.name)
    target = asked.target()
    benchmark = kernel.benchmark(operation, target, latency=latency, fresh=fresh)
    measured = engines.measure(benchmark.program, model, engine, fresh=rerun)
    return Cycles(
        **vars(measured.averaged_over(benchmark.repeats)),
        program=benchmark.program.name,
        elements=benchmark.elements,
        latency=benchmark.chained,
        scheduled_for=target.name,
    )


def eval(
    operation: str,
    *arguments: str | int,
    backend: str | None = None,
    prime: str | None = None,
    limbs: int | None = None,
    form: str | None = None,
    options: Options | None = None,
    core: str | Path | None = None,
    engine: str = "pipeline",
) -> str:
    """What the generated machine code makes of `arguments`, in hexadecimal."""
    engine = resolve(engine, engines.ENGINES, "engine")
    operation = resolve(operation, jobs.OPERATIONS, "operation")
    kernel = Kernel(backend, prime, limbs, form, options or {})
    target = target_core(core, kernel, engine)
    kernel.check_engine(engine, target)
    typed_options.check_use(kernel.options.items(), [operation])
    spec = kernel.spec(target, operation)
    evaluation = jobs.evaluation(operation, [str(each) for each in arguments], spec, target)
    result = engines.execute(evaluation.program, core_to_run_on(core, engine, kernel), engine)
    return evaluation.render(result)


def prove(
    *,
    backend: str | None = None,
    prime: str | None = None,
    limbs: int | None = None,
    form: str | None = None,
    options: Options | None = None,
    core: str | Path | None = None,
) -> Proved:
    """What is proved of each operation of the kernel. Raises if a proof fails. Nothing is run."""
    kernel = Kernel(backend, prime, limbs, form, options or {})
    target = target_core(core, kernel)
    typed_options.check_use(kernel.options.items(), jobs.OPERATIONS.keys() - MULTIPLES.keys())
    spec = kernel.spec(target)
    if core is None and not spec.target.runs_on(target):
        target = next(filter(spec.target.runs_on, map(load_core, core_names())), target)
    proved = proof.prove(spec, points=True)
    library.sources(
        [each.name for each in proved.operations], spec, target
    )  # Checks the data flow.
    return Proved(spec, proved.operations, target.name)


def build(
    out: str | Path,
    *,
    backend: str | None = None,
    prime: str | None = None,
    limbs: int | None = None,
    form: str | None = None,
    options: Options | None = None,
    core: str | Path | None = None,
    force: bool = False,
) -> list[Path]:
    """Writes the kernel's sources, radixlab.h and libradixlab.a into `out`, and lists them.

    If nothing chooses a kernel, each protocol gets the fastest settings for the core.
    """
    typed_options.check_use((options or {}).items(), typed_options.EXPORTED)
    folder = output.Folder(out, force)
    folder.check({"build": ("radixlab.h", "libradixlab.a")})
    files = archive.library(Kernel(backend, prime, limbs, form, options or {}), core)
    return folder.write({"build": files})


def unit(
    *,
    core: str | Path | None = None,
    options: Options | None = None,
    out: str | Path | None = None,
    fresh: bool = False,
    force: bool = False,
) -> UnitReport:
    """Synthesises the core's vmul unit or, given `out`, only writes its SystemVerilog there."""
    if not units.only_shape(options or {}):
        known = ", ".join(key.replace("_", "-") for key in Unit.model_fields)
        raise UsageError(f"The unit's options are {known}. Leave out those that shape code.")
    check_force(force, out)
    if fresh and out is not None:
        raise UsageError("--fresh synthesises again, and --out synthesises nothing. Drop one.")
    model = target_core(core, Kernel("vmul", options=options or {}))
    parameters = units.unit_of(model)
    if out is None:
        return UnitReport(model.name, parameters, cost.of(parameters, fresh=fresh))
    files = design.write(parameters, out, force)
    return UnitReport(model.name, parameters, files=tuple(files))


def cache(*, clear: bool = False) -> store.Usage:
    """Where the cache is and what it holds, after emptying it if `clear` is set."""
    if clear:
        store.clear()
    return store.usage()
