import dataclasses
from types import SimpleNamespace

import pytest

import radixlab
from radixlab.experiments.recorded import gem5_records
from radixlab.experiments.upkeep import record_gem5
from radixlab.models.core import load_core
from radixlab.sim import engines
from radixlab.sim.gem5 import launcher, mapping
from radixlab.sim.measurement import Measurement
from radixlab.sim.program.source import program_from_file

TABLE = """
format = 1
title = "Recorded"
columns = [{ key = "gem5", title = "gem5", kind = "measured", engine = "gem5" }]
rows = [
    { label = "idle", kind = "source", source = "idle.c", core = "CORE" },
    { label = "avx", kind = "kernel", operation = "mul", backend = "avx", core = "sandybridge" },
]
"""
CORE = 'format = 1\nextends = "sandybridge"\n'


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A table with one recorded run, on a machine with no gem5. `runs` lists the simulations."""
    runs = []

    def simulate(program, core, engine, fresh=False):
        runs.append(program.name)
        figures = {"gem5_version": "1.2", "cpu": "O3", "micro_ops": 9}
        origin = {"core": core.name, "engine": engine, "engine_version": "", "code_hash": ""}
        return Measurement(cycles=7.5, instructions=4, statistics=figures, **origin)

    source, core, table = (tmp_path / name for name in ("idle.c", "mine.toml", "table.toml"))
    source.write_text("void bench(void) {}\n")
    core.write_text(CORE)
    table.write_text(TABLE.replace("CORE", str(core)))
    monkeypatch.setattr(gem5_records, "FILE", tmp_path / "gem5.json")
    monkeypatch.setattr(launcher, "find", lambda isa: None)
    monkeypatch.setattr(engines, "measure", simulate)
    run = program_from_file(source), load_core(str(core))
    record_gem5.refresh({gem5_records.Key.of(*run): run}, print)
    runs.clear()

    def cells(**how):
        return [row.cells["gem5"] for row in radixlab.experiment(table, **how)[0].rows]

    return SimpleNamespace(source=source, core=core, run=run, runs=runs, cells=cells)


def test_the_shipped_records_are_those_that_the_tables_need():
    wanted, shipped = record_gem5.wanted(), gem5_records.load()
    outdated = [
        f"{p.name} on {core.name}" for key, (p, core) in wanted.items() if key not in shipped
    ]
    assert not outdated, "Run `make record` with a gem5."
    assert shipped.keys() == wanted.keys(), "Run `make record` to drop the unused records."


def test_a_record_is_marked_with_its_version(lab):
    idle, avx = lab.cells()
    assert (idle.value, idle.notes) == (7.5, ("Recorded from gem5 1.2.",))
    assert idle.provenance["origin"] == "recorded"
    assert "no AVX" in avx.missing
    assert not lab.runs


def test_a_comment_in_the_core_file_outdates_nothing(lab):
    lab.core.write_text(f"# A remark.\n{CORE}")
    assert lab.cells()[0].value == 7.5


@pytest.mark.parametrize("change", ["source", "core", "mapping"])
def test_any_change_makes_it_stale(lab, monkeypatch, change):
    if change == "source":
        lab.source.write_text("volatile int n; void bench(void) { n++; }\n")
    elif change == "core":
        lab.core.write_text(f"{CORE}[instructions.adc]\nlatency = 1\n")
    else:
        monkeypatch.setattr(mapping, "_WIDEST", 4)
    cell = lab.cells()[0]
    assert (cell.value, cell.missing) == (None, gem5_records.STALE)


def test_a_run_that_was_never_recorded_is_not_called_stale(lab):
    gem5_records.FILE.unlink()
    assert lab.cells()[0].missing == gem5_records.ABSENT


@pytest.mark.parametrize(
    ("version", "fresh", "origin"),
    [("1.2", False, "recorded"), ("1.2", True, "run"), ("1.3", False, "run")],
)
def test_a_gem5_runs_when_it_could_say_something_new(lab, monkeypatch, version, fresh, origin):
    monkeypatch.setattr(launcher, "find", lambda isa: SimpleNamespace(version=version))
    assert lab.cells(fresh=fresh)[0].provenance["origin"] == origin


def test_refreshing_runs_only_what_is_outdated_and_drops_what_is_unused(lab):
    other = dataclasses.replace(lab.run[0], name="other", input=b"1"), lab.run[1]
    record_gem5.refresh({gem5_records.Key.of(*run): run for run in (lab.run, other)}, print)
    assert len(gem5_records.load()) == 2
    record_gem5.refresh({gem5_records.Key.of(*other): other}, print)
    assert lab.runs == ["other"]
    assert [record.program for record in gem5_records.load().values()] == ["other"]
