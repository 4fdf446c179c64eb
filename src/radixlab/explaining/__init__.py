"""The function behind `radixlab explain`."""

from collections.abc import Sequence
from pathlib import Path

from radixlab.experiments.kernels import Kernel
from radixlab.experiments.peers.programs import Choice
from radixlab.explaining.explanation import Explanation
from radixlab.explaining.subject import Subject
from radixlab.models.errors import UsageError
from radixlab.request import Options, Request, Sources
from radixlab.sim import engines
from radixlab.sim.pipeline.engine import trace_of


def explain(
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
) -> Explanation:
    """Simulates what `cycles` would time, and says where the cycles go."""
    kernel = Kernel(backend, prime, limbs, form, options or {})
    asked = Request.read(operation, source, link, peer, kernel, core, schedule_for, engine, latency)
    if asked.engine != "pipeline" or asked.model is None:
        raise UsageError(
            f"Only the pipeline model can say where cycles go. Leave out --engine {asked.engine}."
        )
    model, elements, repeats = asked.model, 1, 1
    if asked.source:
        program = asked.source
    elif asked.peer is not None:
        choice = Choice.of(asked.peer, model, model.isa)
        job = choice.job(asked.operation)
        choice.version()  # Says what to do if the library is absent.
        program, repeats = job.program, job.repeats
    else:
        made = kernel.benchmark(asked.operation, asked.target(), latency=latency, fresh=fresh)
        program, elements, repeats = made.program, made.elements, made.repeats
    engines.check_fit(program, model, asked.engine)
    return Explanation(Subject(program, model, trace_of(program, model, fresh), repeats), elements)
