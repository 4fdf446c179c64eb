"""Running llvm-mca on a trace. docs/reference/engines.md gives the reason for each setting."""

import re
import subprocess
from dataclasses import dataclass

from radixlab.models.errors import UnavailableError, UsageError
from radixlab.sim.interface.isa import isa_named
from radixlab.sim.interface.trace import Trace
from radixlab.sim.program import tools

OLDEST_LLVM = 19  # The first with -call-latency.
RUN_SECONDS = 300
# Debian gives the plain name to its default LLVM alone.
_NUMBERED = tuple(f"llvm-mca-{major}" for major in reversed(range(OLDEST_LLVM, 30)))
_WARM_UP_INSTRUCTIONS = 20_000
# From here on, filling and draining the pipeline is lost in the total.
_ONE_ITERATION_FROM = 100_000
_FLAGS = ("-call-latency=1", "-all-views=false", "-summary-view")


@dataclass(frozen=True)
class Analysis:
    """`cycles` and `uops` are the means of so many `iterations`."""

    cycles: float
    uops: float
    iterations: int


def tool() -> tools.Tool:
    found = tools.find(*_NUMBERED, "llvm-mca") or tools.require("llvm-mca")
    major = re.search(r"version (\d+)", found.version)
    if major and int(major[1]) < OLDEST_LLVM:
        raise UnavailableError(
            f"{found.path} is from LLVM {major[1]}, and the engine needs {OLDEST_LLVM} or later. "
            + tools.how_to_get("llvm-mca")
        )
    return found


def steady_state(trace: Trace, cpu: str) -> Analysis:
    triple, stream = isa_named(trace.isa).llvm_input(trace)
    if len(trace) >= _ONE_ITERATION_FROM:
        return Analysis(*_totals(stream, triple, cpu, 1), iterations=1)
    iterations = -(-_WARM_UP_INSTRUCTIONS // len(trace))
    (early, uops), (late, _) = (
        _totals(stream, triple, cpu, n) for n in (iterations, 2 * iterations)
    )
    return Analysis((late - early) / iterations, uops / iterations, iterations)


def _totals(stream: str, triple: str, cpu: str, iterations: int) -> tuple[int, int]:
    """The cycles and uops of so many iterations, from an empty pipeline to an empty one."""
    try:
        run = subprocess.run(
            [
                tool().path,
                *_FLAGS,
                f"-mtriple={triple}",
                f"-mcpu={cpu}",
                f"-iterations={iterations}",
            ],
            input=stream,
            capture_output=True,
            text=True,
            timeout=RUN_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise UsageError(f"llvm-mca takes over {RUN_SECONDS} seconds on this code.") from None
    if re.search("not a recognized processor|unable to find instruction-level", run.stderr):
        raise UsageError(
            f"{tool().version} has no model of '{cpu}'. Set the core's llvm_cpu to a name from "
            "`llvm-mca -mcpu=help`, or use a newer LLVM."
        )
    totals = dict(re.findall(r"^Total (Cycles|uOps): +(\d+)$", run.stdout, re.MULTILINE))
    if run.returncode != 0 or len(totals) != 2:
        error = re.search(r"error: (.*\n?.*)", run.stderr)
        reason = " ".join(error[1].split()) if error else f"exit status {run.returncode}"
        raise UsageError(f"llvm-mca cannot time this code ({reason}). Use --engine pipeline.")
    return int(totals["Cycles"]), int(totals["uOps"])
