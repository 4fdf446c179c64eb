"""Running each core's model on all the programs for which hardware's figures are known."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from radixlab.experiments.evidence import corpus, readings, tables
from radixlab.experiments.evidence.observation import Observation
from radixlab.experiments.peers import measuring, records
from radixlab.experiments.peers.programs import Job, UnfitError
from radixlab.models.core import Core, load_core
from radixlab.models.errors import UsageError
from radixlab.sim import engines
from radixlab.sim.isa.x86 import host


@dataclass(frozen=True)
class Comparison:
    """With no `model`, `failure` says why. If this machine is to blame, it is UnavailableError."""

    observed: Observation
    model: float | None
    failure: UsageError | None = None

    @property
    def error(self) -> float:
        """By how many percent the model exceeds the hardware."""
        assert self.model is not None
        return 100 * (self.model / self.observed.cycles - 1)


def observations() -> list[Observation]:
    return [*readings.observations(), *corpus.observations(), *tables.observations()]


def peer_runs() -> Iterator[tuple[Job, Core]]:
    """What a machine that lacks the peers needs records of."""
    for each, core in _with_cores(observations()):
        if isinstance(each.subject, Job) and not _lacking(each.subject, core):
            yield each.subject, core


def compare(observed: Sequence[Observation], fresh: bool = False) -> list[Comparison]:
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        return list(pool.map(lambda pair: _compare(pair[0], pair[1], fresh), _with_cores(observed)))
    finally:
        pool.shutdown(cancel_futures=True)


def _with_cores(observed: Iterable[Observation]) -> list[tuple[Observation, Core]]:
    listed = list(observed)
    cores = {name: load_core(name) for name in {each.core for each in listed}}
    return [(each, cores[each.core]) for each in listed]


def _lacking(job: Job, core: Core) -> frozenset[str]:
    return host.spell(job.program.features) - host.spell(core.features)


def _compare(observed: Observation, core: Core, fresh: bool) -> Comparison:
    subject = observed.subject
    if isinstance(subject, str):
        return Comparison(observed, None, UsageError(subject))
    if isinstance(subject, Job) and (lacking := _lacking(subject, core)):
        return Comparison(observed, None, UnfitError(f"The core lacks {min(lacking)}."))
    try:
        if not isinstance(subject, Job):
            cycles = engines.measure(subject, core, fresh=fresh).cycles
        # A record that is current has the figure that a run would give, at no cost.
        elif not fresh and (record := records.find(subject, core, "pipeline")):
            cycles = record.cycles
        else:
            cycles = measuring.for_table(subject, core, "pipeline", fresh).cycles
    except UsageError as error:
        return Comparison(observed, None, error)
    assert cycles is not None
    return Comparison(observed, cycles / observed.units)
