"""Which samples the native engine believes. No test here depends on a quiet machine."""

import os

import numpy as np
import pytest

from radixlab.models.core import load_core
from radixlab.models.errors import UnavailableError
from radixlab.models.program import Program, Source
from radixlab.sim import engines
from radixlab.sim.isa.x86 import host, process
from radixlab.sim.native import chain, cpus, engine
from radixlab.sim.native.samples import SAMPLE, Samples
from radixlab.sim.program import build

CHAIN = Program(
    "chain.s",
    (Source("chain.s", ".globl bench\nbench: .rept 1000\nimul %rax, %rax\n.endr\nret\n"),),
)


def sample(cycles, nop_rate=3.95, drift=1.0, switches=0, stores=1.0):
    """Ten calls, on a clock that ticks once in two cycles."""
    nops = 192_000 / nop_rate / 2
    before = 192_000 / 3.95 / 2
    return (before, 15_000, cycles * 5, 15_000 * drift, nops, switches, 15_000, 15_000 * stores)


def samples(rows, counter=False, latency=3):
    return Samples(counter, 10, 10_000, 192_000, np.array(rows, SAMPLE), latency)


def test_disturbed_samples_are_dropped():
    rows = [sample(100), sample(190, nop_rate=2), sample(90, drift=1.1), sample(999, switches=1)]
    assert samples(rows).clean_cycles(4).tolist() == [100]


def test_a_sibling_that_only_takes_half_of_the_store_buffer_is_noticed():
    assert samples([sample(100), sample(115, stores=1.3)]).clean_cycles(4).tolist() == [100]


def test_a_disturbance_that_outlasts_the_run_is_not_taken_for_quiet():
    assert samples([sample(190)] * 100).clean_cycles(8).size == 0


def test_a_counter_is_read_directly_unless_it_has_stopped():
    rows = [(48_500, 30_000, 1230, 30_000, 48_500, 0, 30_000, 30_000), (1, 1, 1, 1, 1, 0, 1, 1)]
    assert samples(rows, counter=True).clean_cycles(4).tolist() == [123]


def test_the_apparent_width_ignores_a_few_outliers():
    def at(rate):
        return (192_000 / rate, 30_000, 1, 30_000, 192_000 / rate, 0, 30_000, 30_000)

    assert samples([at(3)] * 500 + [at(5.9)] * 20 + [at(7)] * 2).apparent_width() == 6
    assert samples([at(2)] * 500).apparent_width() == 4


def scripted(monkeypatch, runs):
    runs = iter(runs)
    monkeypatch.setattr(host, "core", lambda: load_core("sandybridge"))
    monkeypatch.setattr(engine, "_imul_latency", lambda _: 3)
    monkeypatch.setattr(engine, "_sample", lambda *_: (samples(next(runs)), 5))


def test_the_figure_is_the_median_of_five_lower_quartiles(monkeypatch, tmp_path):
    monkeypatch.setenv("RADIXLAB_CACHE", str(tmp_path))
    runs = [[sample(low + extra) for extra in (-2, 0, 9, 9, 50)] for low in (102, 100, 110, 98, 96)]
    scripted(monkeypatch, [[sample(50)] * 4, *runs])
    measurement = engines.measure(CHAIN, None, "native")
    assert (measurement.cycles, measurement.spread) == (100, pytest.approx(0.14))
    assert measurement.notes == ("The 5 processes differ by 14.0%.",)
    assert engines.measure(CHAIN, None, "native").origin == "cached"
    monkeypatch.setattr(host, "cpu", lambda: host.Cpu("another", frozenset()))
    scripted(monkeypatch, runs)
    assert engines.measure(CHAIN, None, "native").origin == "run"


def test_too_few_clean_samples_give_no_figure_and_store_none(monkeypatch):
    monkeypatch.setattr(
        host, "core", lambda: load_core("sandybridge").override({"rename.width": 16})
    )
    monkeypatch.setattr(engine, "_imul_latency", lambda _: 3)
    monkeypatch.setattr(engine, "TURN_SECONDS", 0.05)
    monkeypatch.setattr(engine, "DEADLINE_SECONDS", 0.1)
    for _ in range(2):
        with pytest.raises(UnavailableError, match=r"only 0 of \d+ samples"):
            engines.measure(CHAIN, None, "native")


def test_a_core_that_fuses_nops_is_disturbed_at_its_width(monkeypatch):
    shared = [sample(190, nop_rate=6)] * 5
    alone = [(8_050, 15_000, 500, 15_000, 8_050, 0, 15_000, 15_000)] * 5
    scripted(monkeypatch, [[(16_000, *row[1:]) for row in shared]] * 5 + [alone] * 5)
    monkeypatch.setattr(host, "core", lambda: load_core("zen4"))
    assert engines.measure(CHAIN, None, "native", fresh=True).cycles == 100


def test_a_real_chain_of_multiplications_reads_their_latency(monkeypatch):
    """A busy sibling thread hardly slows such a chain, so its samples need not be screened out."""
    monkeypatch.setattr("radixlab.sim.native.samples.SMALLEST_SHARE_OF_WIDTH", 0)
    monkeypatch.setattr("radixlab.sim.native.samples.LARGEST_STORE_DELAY", float("inf"))
    monkeypatch.setattr(engine, "DEADLINE_SECONDS", 60)
    measurement = engines.measure(CHAIN, None, "native", fresh=True)
    assert measurement.cycles == pytest.approx(
        1000 * measurement.statistics["imul_latency"], rel=0.05
    )
    assert measurement.host == host.cpu().model


def sums(latency, delay=1.0):
    """Ten calls of the clock's check, on a clock that ticks once in two cycles."""
    products = 5_000 * latency
    return (24_300, products, 5 * chain.SUMS * delay, products, 24_300, 0, products, products)


@pytest.mark.parametrize("latency", [3, 4, 5, 6])
def test_the_latency_of_imul_is_measured_and_gives_the_cycles(latency):
    rows = [sums(latency)] * 10 + [sums(latency, delay) for delay in (1.1, 1.25, 1.5, 2) * 4]
    assert chain.imul_latency(samples(rows)) == latency
    assert samples(rows[:1], latency=latency).clean_cycles(4).tolist() == [chain.SUMS]


@pytest.mark.parametrize("rows", [[], [sums(3)] * 7, [sums(3.5)] * 99, [sums(3, delay=1.5)] * 99])
def test_samples_that_agree_on_no_possible_latency_give_none(rows):
    assert chain.imul_latency(samples(rows)) is None


def test_a_clock_that_fails_its_check_gives_no_figure(monkeypatch):
    monkeypatch.setattr(chain, "TOLERANCE", -1)
    monkeypatch.setattr(engine, "TURN_SECONDS", 0.02)
    monkeypatch.setattr(engine, "DEADLINE_SECONDS", 0.05)
    with pytest.raises(UnavailableError, match="clock cannot be trusted"):
        engines.measure(CHAIN, None, "native", fresh=True)


# It stands in for the C library's `syscall`, so that the harness's counter is a file.
COUNTER = """
#include <fcntl.h>
long syscall(long number, ...) { return open("%s", O_RDONLY); }
void bench(void) {}
"""


@pytest.mark.parametrize("fault", ["ended", "short", "multiplexed"])
@pytest.mark.parametrize(("good_reads", "outcome"), [(0, (False, 64)), (600, (True, 0))])
def test_a_counter_that_fails_is_given_up_with_its_samples(tmp_path, fault, good_reads, outcome):
    readings = np.arange(5000, dtype="<u8").repeat(3).reshape(-1, 3) ** 2 * 10**5
    readings[:, 0] = np.arange(5000) * 20_000
    readings[416:, 0] *= 100  # From here on, one call fills a sample.
    readings[good_reads:, 2] += 1
    end = {"ended": 24 * good_reads, "short": 24 * good_reads + 8, "multiplexed": None}[fault]
    (tmp_path / "counter").write_bytes(readings.tobytes()[:end])
    program = Program("counted.c", (Source("counted.c", COUNTER % (tmp_path / "counter")),))
    with process.start(program, build.build(program), "time") as running:
        counted = engine._begin(program, running, 0).counter
        assert (counted, len(engine._take(running, 64))) == outcome
        assert bool(len(engine._take(running, 1))) != counted


def test_a_reserved_cpu_is_given_to_nobody_else(monkeypatch):
    with cpus.reserve() as cpu:
        assert cpu in os.sched_getaffinity(0)
        monkeypatch.setattr(cpus, "usable", lambda: [cpu])
        monkeypatch.setattr(cpus, "WAIT_SECONDS", 0.05)
        with pytest.raises(UnavailableError, match="every CPU"), cpus.reserve():
            pass
