"""The part `wiping` of `make bench`: what it costs to clear the stack and the registers."""

from dataclasses import replace

from radixlab.experiments.upkeep.bench_peers import interleaved
from radixlab.models.core import load_core
from radixlab.models.program import Program
from radixlab.sim import engines
from radixlab.sw.library import settings
from radixlab.sw.operations import OPERATIONS
from radixlab.sw.protocols.sources import names_in

LIMIT = 1.02


def unwiped(program: Program) -> Program:
    """The same program, whose `bench` calls the bodies of the functions that wipe."""
    bench, *others = program.sources
    renames = "".join(f"#define {name} {name}_unwiped\n" for name in names_in(bench.text))
    return replace(program, sources=(replace(bench, text=renames + bench.text), *others))


def _on_hardware(program: Program) -> float:
    cycles = engines.measure(program, None, "native", fresh=True).cycles
    assert cycles is not None
    return cycles


def wiping() -> None:
    core = load_core("host")
    for part, spec in settings.fastest(core).items():
        for operation in (each for each in settings.PARTS[part] if OPERATIONS[each].wipes):
            program = OPERATIONS[operation].benchmark(spec, core).program
            timings = interleaved({"with": program, "without": unwiped(program)}, _on_hardware)
            if failure := next((t.failure for t in timings.values() if not t.rounds), None):
                print(f"wiping, {operation}: missing. {failure}")
                continue
            wiped, bare = (each.cycles for each in timings.values())
            print(
                f"wiping, {operation}: {wiped:,.0f} cycles, {wiped / bare:.3f} × those without; "
                f"limit {LIMIT} {'met' if wiped / bare < LIMIT else 'missed'}"
            )
