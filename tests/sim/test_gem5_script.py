"""The script, the reading back of its configuration, and `--keep`, on a mock gem5."""

import ast
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import radixlab
from radixlab.api.explaining import gem5_timeline
from radixlab.models.core import core_names, load_core
from radixlab.models.errors import UnavailableError, UsageError
from radixlab.sim.gem5 import composing, pipeview, probe, simulation
from radixlab.sim.gem5.direct import engine as direct
from radixlab.sim.gem5.direct import mapping

MOCK = Path(__file__).parents[1] / "mock_gem5.py"
STRETCH = {"start": 100, "end": 350}


@pytest.fixture
def mock(tmp_path, monkeypatch):
    def install(quirks="none"):
        path = tmp_path / f"a gem5 with {quirks}"
        path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(MOCK), quirks])} "$@"\n')
        path.chmod(0o700)
        for variable in ("GEM5_X86", "GEM5_RISCV"):
            monkeypatch.setenv(variable, str(path))

    return install


@pytest.fixture
def idle(tmp_path):
    (source := tmp_path / "idle.c").write_text("int n; void bench(void) { n++; }")
    return {"source": source, "core": "sandybridge", "engine": "gem5-direct"}


def machine(core="sandybridge-rv"):
    described = mapping.describe(load_core(core))
    described["units"][0]["count"] = 3
    return described | {"predictor": {"history": 40}, "btb_entries": 512}


def simulate(described, plan=STRETCH, keep=None):
    return simulation.simulate("it", "rv64", described, plan, {"program": b""}, keep)


@pytest.mark.parametrize("quirks", ["none", "queues"])
@pytest.mark.parametrize("core", ["sandybridge-rv", "x280"])
def test_a_stretch_is_timed_with_either_kind_of_gem5(mock, quirks, core):
    mock(quirks)
    assert simulate(machine(core)).result["runs"] == [{"cycles": 500, "instructions": 250}]


@pytest.mark.parametrize(
    ("core", "quirks", "named"),
    [
        ("sandybridge-rv", "stray", "number of functional units.* is 0"),
        ("sandybridge-rv", "queues,numEntries=64", "instruction queue's size.* is 64"),
        ("sandybridge-rv", "opLat=9", "opLat of IntAlu on unit p0 should be 1, and is 9"),
        ("sandybridge-rv", "opClass=Matrix", "classes of unit p0"),
        ("sandybridge-rv", "count=1", "count of unit p0 should be 3"),
        ("sandybridge-rv", "renameWidth=8", "renameWidth of the CPU should be 4, and is 8"),
        ("sandybridge-rv", "numROBEntries=192", "numROBEntries"),
        ("sandybridge-rv", "size=1024", "size of l1i should be 32768"),
        ("sandybridge-rv", "cache_line_size=32", "cache line"),
        ("sandybridge-rv", "queues,maxHist=130", "TAGE's history"),
        ("sandybridge-rv", "vlen=64", "vlen of the ISA"),
        ("x280", "extraAssumedLat=0", "extraAssumedLat of"),
        ("x280", "issueLat=9", "issueLat of unit"),
        ("x280", "executeIssueLimit=1", "executeIssueLimit"),
    ],
)
def test_another_machine_than_was_asked_for_is_refused(mock, tmp_path, core, quirks, named):
    mock(quirks)
    with pytest.raises(UnavailableError, match=f"gem5 99.0 did not build .*{named}"):
        simulate(machine(core), keep=tmp_path / "kept")
    assert not (tmp_path / "kept").exists()


@pytest.mark.parametrize("core", core_names())
def test_a_script_holds_its_machine_and_only_its_own_parts(core):
    described = mapping.describe(load_core(core))
    script = composing.script(described, STRETCH)
    assigned = {
        node.targets[0].id: node.value
        for node in ast.parse(script).body
        if isinstance(node, ast.Assign)
    }
    assert ast.literal_eval(assigned["MACHINE"]) == described
    assert max(map(len, script.splitlines())) <= 100
    assert ("MinorFU" in script, "FUDesc" in script) == (
        described["model"] == "Minor",
        described["model"] == "O3",
    )
    assert "m5_exit" not in script


def test_doctor_distrusts_a_gem5_whose_latency_is_wrong(mock, monkeypatch):
    mock()
    monkeypatch.setattr(direct, "execute", lambda *_: None)
    with pytest.raises(UnavailableError, match=r"latency of 6 reads back as 0\.\d+\. Do not trust"):
        probe.examine("gem5-direct", "x86-64")


def test_a_kept_run_repeats_from_anywhere(mock, idle, tmp_path):
    mock()
    unkept = radixlab.cycles(**idle)
    kept = radixlab.cycles(**idle, keep=(folder := tmp_path / "my run's folder"))
    assert (kept.cycles, kept.origin, kept.method) == (unkept.cycles, "run", "direct")
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert {*simulation.ALWAYS_KEPT, "input", "timeline.html", "konata.log"} <= before.keys()
    for _ in range(2):
        subprocess.run(["sh", folder / "rerun.sh"], cwd="/", check=True, capture_output=True)
        assert (folder / "m5out/result.json").read_bytes() == before["result.json"]
    assert all((folder / name).read_bytes() == content for name, content in before.items())
    assert len(pipeview.rows(before[simulation.TRACE].decode())) <= simulation.TRACED


def test_keeping_loses_no_edit(mock, idle, tmp_path):
    mock()
    radixlab.cycles(**idle, keep=(folder := tmp_path / "kept"))
    radixlab.cycles(**idle, keep=folder)
    (script := folder / "configuration.py").write_text("mine")
    with pytest.raises(UsageError, match=r"configuration\.py would be lost"):
        radixlab.cycles(**idle, keep=folder)
    assert script.read_text() == "mine"
    radixlab.cycles(**idle, keep=folder, force=True)
    assert "MACHINE" in script.read_text()


@pytest.mark.parametrize(
    ("quirks", "core", "why"),
    [("fast", "sandybridge", "gem5.fast"), ("none", "u74", "out-of-order")],
)
def test_a_missing_trace_is_explained(mock, idle, tmp_path, quirks, core, why):
    mock(quirks)
    kept = radixlab.cycles(**idle | {"core": core}, keep=tmp_path / "kept")
    assert any("no pipeline trace" in note and why in note for note in kept.notes)
    assert not (tmp_path / "kept/timeline.html").exists()


def test_only_gem5_keeps(idle, tmp_path):
    with pytest.raises(UsageError, match="--keep leaves a run of gem5, and the engine is pipeline"):
        radixlab.cycles(**idle | {"engine": "pipeline"}, keep=tmp_path / "kept")
    assert not (tmp_path / "kept").exists()
    with pytest.raises(UsageError, match="Add --keep"):
        radixlab.cycles(**idle, force=True)


def test_the_command_names_its_method_and_its_folder(mock, idle, tmp_path):
    mock()
    flags = [f"--{key}={value}" for key, value in (idle | {"keep": tmp_path / "kept"}).items()]
    command = [sys.executable, "-c", "from radixlab.cli import main; main()", "cycles", *flags]
    shown = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "method        direct" in shown and f"{tmp_path / 'kept'} has this run" in shown


def record(number, address, retired=9000, issued=5000):
    return (
        f"O3PipeView:fetch:1000:{address:#010x}:0:{number}:  fadd_d  f{number}\n"
        "O3PipeView:decode:2000\nO3PipeView:rename:3000\nO3PipeView:dispatch:4000\n"
        f"O3PipeView:issue:{issued}\nO3PipeView:complete:7000\n"
        f"O3PipeView:retire:{retired}:store:0\n"
    )


# Out of order, with one squashed, one that skipped a stage, and one beyond a hole.
TRACE = record(3, 8, issued=0) + record(1, 0) + record(2, 4, 0) + record(4, 12) + record(9, 0)


def test_a_trace_gives_the_committed_micro_ops_in_order():
    assert pipeview.rows(TRACE) == [
        (0, "fadd_d f1", 3, 5, 7, 9),
        (8, "fadd_d f3", 3, 3, 7, 9),
        (12, "fadd_d f4", 3, 5, 7, 9),
    ]


def test_a_replays_views_name_the_x86_code_and_hide_the_padding():
    listing = "0\tfadd.d f1, f2, f3\tvpmuludq xmm1, xmm2, xmm3\n8\taddi x0\t\nc\tld a0\tpop rbx\n"
    files = gem5_timeline.files("title", "verdict", TRACE, listing)
    log = [line.split("\t") for line in files["konata.log"].decode().splitlines()]
    labels = [line[3] for line in log if line[0] == "L" and line[2] == "0"]
    assert labels == ["vpmuludq xmm1, xmm2, xmm3", "pop rbx"]
    data = files["timeline.html"].decode().partition('application/json">')[2].partition("</")[0]
    rows = json.loads(data)["rows"]
    assert (rows["issued"], rows["dispatched"], rows["retired"]) == ([0, 0], [2, 2], [6, 6])
