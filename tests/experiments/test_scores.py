"""The committed scores are those of today's models, and no model has got worse than they say."""

import functools

import pytest

from radixlab.experiments.evidence import comparing, scoring
from radixlab.experiments.evidence import observation as sets
from radixlab.experiments.peers.programs import AbsentError
from radixlab.models.core import accuracy
from radixlab.models.errors import UnavailableError

RECORDS = accuracy.records()
# The other sets take minutes. `make scores` runs them, and refuses a worse score itself.
RERUN = (sets.CORPUS, sets.CORPUS_ASIDE, sets.SUITE, sets.SUITE_ASIDE, sets.OUR_X25519, sets.TABLES)
observations = functools.cache(comparing.observations)


def members(core, name):
    return [each for each in observations() if each.core == core and name in each.sets]


def test_the_scores_are_of_these_models_and_this_evidence():
    cores = {each.core for each in observations()}
    models = {core: scoring.model_hash(core) for core in cores}
    assert {core: each.model for core, each in RECORDS.items()} == models, "Run `make scores`."
    for core, record in RECORDS.items():
        figures = {name: count for name in sets.SETS if (count := len(members(core, name)))}
        assert {k: each.figures for k, each in record.scores.items()} == figures, (
            "Run `make scores`."
        )


@pytest.mark.slow
@pytest.mark.parametrize("core", RECORDS)
def test_no_score_has_got_worse(core):
    kept = {name: score for name, score in RECORDS[core].scores.items() if name in RERUN}
    wanted = [each for each in observations() if each.core == core and each.sets & kept.keys()]
    compared, worse, skipped = comparing.compare(wanted), [], []
    for name, before in kept.items():
        own = [each for each in compared if name in each.observed.sets]
        # A peer that is absent has a record, so only a stale one raises AbsentError.
        failures = [each.failure for each in own if not isinstance(each.failure, AbsentError)]
        if here := [each for each in failures if isinstance(each, UnavailableError)]:
            skipped.append(f"{name}: {here[0]}")
        else:
            worse += [f"{name}: {each}" for each in scoring.setbacks(before, scoring.score(own))]
    assert not worse
    if skipped:
        pytest.skip(f"The other sets hold, but not all could run. {' '.join(skipped)}")
