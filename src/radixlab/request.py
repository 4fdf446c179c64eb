"""What `cycles`, `explain` and `audit` are asked to run, and the cores that they work with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from radixlab.experiments import typed_options, units
from radixlab.experiments.kernels import Kernel
from radixlab.models.core import Core, load_core
from radixlab.models.errors import UsageError
from radixlab.models.names import resolve
from radixlab.models.program import Program
from radixlab.sim import engines
from radixlab.sim.source import program_from_file
from radixlab.sw import jobs

Options = Mapping[str, str | int]
# One file, or several that are linked together.
Sources = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class Request:
    """A `source`, a `peer`'s operation or a generated one. `model` is the core that runs it."""

    operation: str
    source: Program | None
    peer: str | None
    kernel: Kernel
    engine: str
    model: Core | None
    schedule_for: str | Path | None

    @classmethod
    def read(
        cls,
        operation: str | None,
        source: Sources | None,
        link: str | Sequence[str],
        peer: str | None,
        kernel: Kernel,
        core: str | Path | None,
        schedule_for: str | Path | None,
        engine: str,
        latency: bool,
    ) -> "Request":
        """Raises if the arguments do not go together."""
        engine = resolve(engine, engines.ENGINES, "engine")
        model = core_to_run_on(core, engine, kernel)
        shaped = schedule_for is not None or latency
        if peer is not None and (not operation or source or link or shaped or kernel != Kernel()):
            raise UsageError(
                "--peer runs a library as it stands. Give it an operation, such as x25519, and "
                "leave out --source, --link and the flags that shape generated code."
            )
        if (operation is None) == (source is None):
            raise UsageError(
                f"Give either an operation ({', '.join(jobs.OPERATIONS)}) or --source FILE."
            )
        if source is None:
            if link:
                raise UsageError("--link goes with --source. Generated code needs no library.")
            operation = resolve(operation or "", jobs.OPERATIONS, "operation")
            typed_options.check_use(kernel.options.items(), [operation])
            scheduled = core if schedule_for is None else schedule_for
            return cls(operation, None, peer, kernel, engine, model, scheduled)
        if (
            shaped
            or replace(kernel, options={}) != Kernel()
            or not units.only_shape(kernel.options)
        ):
            raise UsageError(
                "--source is run as it stands. Leave out --backend, --prime, --limbs, --form, "
                "--option (except the vmul unit's), --schedule-for and --latency, which shape "
                "generated code."
            )
        isa = model.isa if model else "rv64" if engine == "spike" else "x86-64"
        program = program_from_file(source, [link] if isinstance(link, str) else link, isa)
        return cls("", program, None, kernel, engine, model, None)

    def target(self) -> Core:
        """The core that the code is generated for."""
        target = target_core(self.schedule_for, self.kernel, self.engine)
        self.kernel.check_engine(self.engine, target)
        return target


def check_force(force: bool, out: str | Path | None) -> None:
    if force and out is None:
        raise UsageError("--force replaces files, and none is written. Add --out, or drop it.")


def target_core(name: str | Path | None, kernel: Kernel, engine: str = "pipeline") -> Core:
    """The named core, or the default one, with the unit that the options describe."""
    typed_options.check_agreement(kernel.options, kernel.form)
    return kernel.reshape(kernel.default_core(engine) if name is None else load_core(str(name)))


def core_to_run_on(name: str | Path | None, engine: str, kernel: Kernel) -> Core | None:
    """Hardware and Spike need no model, unless it describes a unit."""
    core = target_core(name, kernel, engine)
    return None if name is None and engine in ("native", "spike") and not core.unit else core
