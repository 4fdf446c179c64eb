import pytest
from made_up_code import SANDY, alu, load, placed, store

from radixlab.experiments.upkeep import bench_against
from radixlab.experiments.upkeep.bench_against import Timing
from radixlab.models.errors import UnavailableError, UsageError
from radixlab.sim.interface.trace import Trace
from radixlab.sim.pipeline.model import simulate

TRACE = Trace.straight_line("x86-64", placed([store("r8"), load("r8"), alu("imul", "r8")]))


def test_another_process_gets_the_same_trace_and_says_when_it_fails():
    with bench_against.timer(bench_against.CHECKOUT) as timer:
        assert timer.time(TRACE, "sandybridge").cycles == simulate(TRACE, SANDY).cycles
        with pytest.raises(UnavailableError, match="on no-such-core"):
            timer.time(TRACE, "no-such-core")


def test_a_ratio_is_taken_within_each_pair_and_a_change_of_cycles_is_shown():
    rates = [(2e6, 1e6), (9e6, 3e6), (8e6, 8e6)]
    pairs = [(Timing(ours, 1200, 0.5), Timing(its, 1100, 0)) for ours, its in rates]
    assert " ".join(bench_against.summary(pairs).split()) == (
        "8.00 against 3.00 M/s 2.00 × (1.00 to 3.00), 50% skipped, 1,200 cycles, were 1,100"
    )


def test_an_unknown_revision_is_refused(tmp_path):
    with pytest.raises(UsageError, match="AGAINST is '--list'"):
        bench_against.build("--list", tmp_path)
