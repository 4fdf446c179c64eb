"""The share of a generated program's cycles that one phase of its work is charged with."""

import json
from collections import defaultdict
from pathlib import Path

from radixlab.experiments.analysis import origins
from radixlab.models.core import Core
from radixlab.models.program import Program
from radixlab.sim.pipeline import engine, model
from radixlab.sim.pipeline.profile import profile
from radixlab.sim.program import build, cache


def shares(program: Program, core: Core) -> dict[str, float]:
    """In percent, as `explain` charges them. A phase that never ran is left out."""

    def simulate() -> bytes:
        trace = engine.trace_of(program, core, False)
        found = profile(trace, core, model.lower(trace, core))
        percent: dict[str, float] = defaultdict(float)
        charged = zip(origins.origins(program, trace), found.charges["cycles"], strict=True)
        for origin, cycles in charged:
            percent[origin.phase] += 100 * cycles / found.cycles
        return json.dumps(percent).encode()

    ours = cache.code_digest(Path(__file__), Path(origins.__file__))
    machine = engine.version(), engine.machine_key(core), core.digest
    marks = repr([source.phases for source in program.sources])
    key = cache.key("phases", ours, *machine, build.run_key(program), marks)
    return dict(json.loads(cache.remember(key, simulate)))
