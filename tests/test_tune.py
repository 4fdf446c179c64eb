import json
import shlex
from dataclasses import replace

import pytest
from kernels import check_machine_code, core_for, largest_operands, rfc7748_vectors, run, spec_of
from typer.testing import CliRunner

import radixlab
from radixlab import cli, tuning
from radixlab.models.core import load_core
from radixlab.models.errors import ProofError, UnavailableError, UsageError
from radixlab.sim import engines, host
from radixlab.sw import jobs, library, search, settings
from radixlab.sw.machine.variant import DIGITS

SMALL = {"backend": "x64", "prime": "2^127-1", "limbs": 3, "core": "sandybridge", "rounds": 4}


def searched(seed):
    asked = []

    def cost(setting):
        asked.append(setting)
        words = search.words(setting)
        return -sum(map(int, words.get("variant", "0"))) + {"a": 5, "b": -5}.get(words.get("x"), 0)

    return search.tune("avx", [["x=a", "x=b"]], cost, seed, 300), asked, cost


def test_the_search_climbs_and_follows_its_seed():
    best, asked, cost = searched(1)
    assert asked == searched(1)[1] != searched(2)[1]
    assert cost(best) == min(map(cost, list(asked))) < -70
    assert search.words(best)["x"] == "b"


def test_given_choices_stay():
    choices = search.kernel_choices("ladder-step", spec_of("avx"), {"chain", "limbs"})
    keys = {key for group in choices for choice in group for key in search.words(choice)}
    assert keys == {"ladder", "order", "reduction", "method", "interleave"}


def test_every_digit_changes_the_code():
    def code(variant):
        return library.assembly("square", spec_of("avx", variant=variant), core_for("avx"))

    variants = [0, 1, *(9 * 10**place for place in range(1, DIGITS - 1)), 990_000_000]
    assert len(set(map(code, variants))) == len(variants)


@pytest.mark.parametrize("backend", ["sse2", "avx2", "adx", "f64"])
def test_a_variant_computes_the_same(backend):
    spec = spec_of(backend, variant=379_456_345)
    check_machine_code("square", spec, largest_operands("square", spec))


def test_the_winner_s_flags_give_its_code(monkeypatch):
    monkeypatch.setattr(host, "core", lambda: None)
    found = radixlab.tune("square", **SMALL)
    assert found.winner.cycles <= found.start.cycles
    assert found.winner.hardware_cycles is None
    flags = [f"--{key}={value}" for key, value in SMALL.items()]
    printed = CliRunner().invoke(cli.app, ["tune", "square", *flags, "--json"]).stdout
    assert json.loads(printed) == json.loads(found.to_json())
    assert len(found.finalists) > 1
    for each in found.finalists:
        timed = ["cycles", "square", "--core=sandybridge", "--json", *shlex.split(each.flags)]
        again = json.loads(CliRunner().invoke(cli.app, timed).stdout)
        assert (again["code_hash"], again["cycles"]) == (each.code_hash, each.cycles)


def test_the_start_wins_if_the_hardware_prefers_it(monkeypatch):
    modelled, busy = engines.measure, False

    def measure(program, core, engine="pipeline", fresh=False):
        found = modelled(program, core)
        if engine == "pipeline":
            return found
        if busy:
            raise UnavailableError("Too busy.")
        return replace(found, cycles=1000 - found.cycles)

    monkeypatch.setattr(host, "core", lambda: load_core("sandybridge"))
    monkeypatch.setattr(engines, "measure", measure)
    found = radixlab.tune("square", **SMALL)
    assert found.finalists[0].cycles < found.start.cycles
    assert all(each.hardware_cycles == 1000 - each.cycles for each in found.finalists)
    assert found.winner == found.start
    busy = True
    unchecked = radixlab.tune("square", **SMALL)
    assert unchecked.winner.code_hash == found.finalists[0].code_hash
    assert "No hardware has confirmed it" in unchecked.verdict


@pytest.mark.parametrize(
    ("finalists", "winner"),
    [
        ([(30.8, 43, 0)], "start"),
        ([(35, 30, 0), (36, 30, 0)], "start"),
        ([(30, 40.8, 0)], "start"),
        ([(30, 40, 0.08)], "start"),
        ([(30, None, None), (31, 43, 0)], "start"),
        ([(30, 40, 0)], "0"),
        ([(30, None, None)], "0"),
        ([(30, 43, 0), (31, 39, 0)], "1"),
        ([(30, 39.1, 0), (31, 39, 0)], "0"),
        ([(30, 39, 0), (31, 36, 0)], "1"),
    ],
)
def test_a_winner_beats_the_start_in_the_model_and_beyond_the_noise(finalists, winner):
    start = tuning.Candidate({}, "start", 35, "", 41, 0)
    rivals = [
        tuning.Candidate({}, str(n), c, "", *timed) for n, (c, *timed) in enumerate(finalists)
    ]
    assert tuning.judge(start, rivals)[0].flags == winner


@pytest.mark.parametrize(
    ("operation", "keywords", "error", "message"),
    [
        ("x25519", {}, UsageError, "Tune one of"),
        ("mul", {"rounds": -1}, UsageError, "--rounds runs from"),
        ("mul", {"seed": -1}, UsageError, "--seed is"),
        ("mul", {"options": {"schedule": "off"}}, UsageError, "no order to tune"),
        ("mul", {"options": {"variant": 10**DIGITS}}, UsageError, "runs from 0"),
        ("mul", {"backend": "avx2"}, UsageError, "cannot execute"),
        ("mul", {"backend": "avx", "limbs": 4}, ProofError, "No proof"),
    ],
)
def test_bad_requests(operation, keywords, error, message):
    with pytest.raises(error, match=message):
        radixlab.tune(operation, core="sandybridge", **keywords)


def test_the_stored_winner_for_sandy_bridge():
    """Sandy2x takes 153,106 cycles on this model."""
    core = load_core("sandybridge")
    spec = settings.fastest(core)["ladder"]
    for scalar, point, shared in rfc7748_vectors():
        program = jobs.x25519_program(spec, core, scalar, point)
        assert run(program, spec.backend) == shared
    assert engines.measure(program, core).cycles <= 0.95 * 153_106
