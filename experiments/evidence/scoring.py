"""From a model's figures and hardware's to scores, of size and of order."""

import math
import statistics
from collections.abc import Iterator, Sequence
from itertools import combinations

from radixlab.experiments.evidence.comparing import Comparison
from radixlab.experiments.evidence.observation import ALL, SETS
from radixlab.experiments.recorded.ledger import short_hash
from radixlab.models.core import load_core
from radixlab.models.core.accuracy import SEPARATION, Record, Score
from radixlab.sim.pipeline import engine as pipeline

# The share of pairs whose error the margin covers, and the fewest pairs that can show it.
COVERED = 0.95
FEWEST_PAIRS = 20
# In points. Traces differ a little between machines, with their C libraries.
SLACK = 0.2


def records(compared: Sequence[Comparison]) -> dict[str, Record]:
    """By core, for those that have a figure for any whole program."""
    found = {}
    for core in sorted({each.observed.core for each in compared}):
        own = [each for each in compared if each.observed.core == core]
        members = {name: [each for each in own if name in each.observed.sets] for name in SETS}
        if programs := _run(members[ALL]):
            found[core] = Record(
                model=model_hash(core),
                against=list(dict.fromkeys(each.observed.machine for each in programs)),
                margin=round(margin(programs), 1),
                scores={name: score(each) for name, each in members.items() if each},
            )
    return found


def model_hash(core: str) -> str:
    return short_hash(load_core(core).digest, pipeline.version())


def score(compared: Sequence[Comparison]) -> Score:
    sizes = [abs(each.error) for each in _run(compared)]
    separated = [
        (fast, slow)
        for fast, slow in _pairs(compared)
        if slow.observed.cycles > fast.observed.cycles * (1 + SEPARATION / 100)
    ]
    return Score(
        figures=len(compared),
        scored=len(sizes),
        median=round(statistics.median(sizes), 1) if sizes else None,
        worst=round(max(sizes), 1) if sizes else None,
        pairs=len(separated),
        ordered=sum((fast.model or 0) < (slow.model or 0) for fast, slow in separated),
    )


def margin(programs: Sequence[Comparison]) -> float:
    """How far, in percent, the model can misjudge one program's lead over another."""
    ratios = ((100 + a.error) / (100 + b.error) for a, b in _pairs(programs))
    errors = sorted(100 * (max(ratio, 1 / ratio) - 1) for ratio in ratios)
    if len(errors) < FEWEST_PAIRS:
        return max(*errors, *(abs(each.error) for each in programs), 0)
    return errors[math.ceil(COVERED * len(errors)) - 1]


def setbacks(before: Score, now: Score) -> Iterator[str]:
    """Each way in which a score has got worse."""
    if now.scored < before.scored:
        yield f"{now.scored} figures are scored, down from {before.scored}"
    for name in ("median", "worst"):
        old, new = getattr(before, name), getattr(now, name)
        if None not in (old, new) and round(new - old, 1) > SLACK:
            yield f"the {name} error is {new}%, up from {old}%"
    if now.ordered * before.pairs < before.ordered * now.pairs:
        yield f"{now.order} pairs are in order, down from {before.order}"


def _run(compared: Sequence[Comparison]) -> list[Comparison]:
    return [each for each in compared if each.model is not None]


def _pairs(compared: Sequence[Comparison]) -> Iterator[tuple[Comparison, Comparison]]:
    """Those that do one task on one machine, each with the faster on the hardware first."""
    for a, b in combinations(sorted(_run(compared), key=lambda each: each.observed.cycles), 2):
        one, other = a.observed, b.observed
        if one.task and (one.task, one.machine) == (other.task, other.machine):
            yield a, b
