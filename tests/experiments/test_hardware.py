import json
import os
import sys
import zlib

import pytest

import radixlab
from radixlab import cli, hardware
from radixlab.experiments.hardware import machine, store
from radixlab.models.errors import UnavailableError, UsageError
from radixlab.sim import engines
from radixlab.sim.isa.x86 import host
from radixlab.sim.measurement import Measurement
from radixlab.sim.program import build

TABLE = """
format = 1
title = "Shared"
columns = [
    { key = "sb", group = "SB", title = "model", kind = "measured", core = "sandybridge" },
    { key = "each", group = "SB", title = "each", kind = "measured", core = "sandybridge", quantity = "per-element" },
    { key = "ib", group = "IB", title = "model", kind = "measured", core = "ivybridge" },
]
rows = [
    { label = "pair", kind = "kernel", operation = "add", backend = "sse2" },
    { label = "over", kind = "difference", of = "pair", against = "own" },
    { label = "own", kind = "source", source = "own.c" },
    { label = "changed", kind = "kernel", operation = "add", backend = "sse2", core_figures = { "instructions.mul.latency" = 9 } },
]
"""  # noqa: E501


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.setenv("RADIXLAB_HARDWARE", str(tmp_path / "imports"))
    (tmp_path / "own.c").write_text("void bench(void) {}\n")
    (tmp_path / "shared.toml").write_text(TABLE)
    return tmp_path / "shared.toml"


@pytest.fixture(autouse=True)
def timed(monkeypatch):
    """Stands in for a quiet machine: the cycles that it gave each program."""
    given, measure = {}, engines.measure

    def quiet(program, core, engine, fresh):
        if engine != "native":
            return measure(program, core, engine, fresh=fresh)
        given[program.name] = cycles = 10.0 + zlib.crc32(program.name.encode()) % 100
        return Measurement(
            cycles=cycles,
            core="host",
            engine=engine,
            engine_version="",
            code_hash=build.build(program).digest,
            statistics={"clock": "imul chain"},
        )

    monkeypatch.setattr(engines, "measure", quiet)
    return given


@pytest.fixture
def file(table, tmp_path):
    hardware.export(tmp_path / "lab.json", table, core="sandybridge")
    return tmp_path / "lab.json"


def edit(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


def test_an_import_stands_beside_the_model_of_its_core(file, table, timed):
    pair_cycles, own_cycles = timed.values()
    assert hardware.compare(table).empty
    hardware.load(file)
    (found,) = radixlab.experiment(table)
    keys = ["sb", "each", "sb@lab", "sb gap@lab", "each@lab", "each gap@lab", "ib"]
    assert [column.key for column in found.columns] == list(found.rows[0].cells) == keys
    pair, own, changed, over = (row.cells for row in found.rows)
    assert (pair["sb@lab"].value, pair["each@lab"].value) == (pair_cycles, pair_cycles / 2)
    assert pair["sb@lab"].provenance["code_hash"] == pair["sb"].provenance["code_hash"]
    assert own["sb gap@lab"].value == pytest.approx(100 * (own["sb"].value / own_cycles - 1))
    assert over["sb@lab"].value == pytest.approx(100 * (pair_cycles / own_cycles - 1))
    assert not changed["sb@lab"].applies
    assert f"Imported as lab, and not verified: {host.cpu().model}" in found.machines()[-1]
    compared = hardware.compare(table).query("column == 'sb'")
    assert list(compared["hardware"]) == [pair_cycles, own_cycles]
    hardware.remove("LAB")
    assert len(radixlab.experiment(table)[0].columns) == 3


def test_other_bytes_and_other_inputs_get_no_figure(file, table, tmp_path):
    edit(file, lambda content: content["timings"][0].update(data_hash="0" * 16))
    hardware.load(file)
    (tmp_path / "own.c").write_text('void bench(void) { __asm__("nop"); }\n')
    for row in radixlab.experiment(table)[0].rows[:2]:
        assert row.cells["sb@lab"].value is None
        assert "no timing of these bytes" in row.cells["sb@lab"].missing


def test_an_import_never_replaces_another(file):
    first = hardware.load(file)
    assert hardware.load(file) == first
    edit(file, lambda content: content["timings"][0].update(cycles=1))
    with pytest.raises(UsageError, match="another --name"):
        hardware.load(file)
    assert hardware.imports() == [first]
    hardware.load(file, name="../second")
    assert [each.name for each in hardware.imports()] == ["../second", "lab"]
    assert len(list(store.folder().iterdir())) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(file, encoding):
    clean = machine.read(file)
    file.write_text(file.read_text(), encoding=encoding, newline="\r\n")
    assert hardware.load(file) == clean


def test_a_bad_file_is_refused_and_nothing_is_stored(file, tmp_path):
    good = file.read_text()
    for text, named in [
        (good[:-20], "not whole JSON"),
        ("[" * 100_000, "not whole JSON"),
        ("[]", "lacks"),
        (good + " " * machine.MAX_FILE_BYTES, "larger than 1 MB"),
        (good.replace('"format":1', '"format":2'), "format 2"),
        (good.replace('"lab"', r'"\u001b[2J"'), "printable"),
        (good.replace('"lab"', f'"{"x" * 41}"'), "--name"),
        (good.replace('"spread":0.0', '"spread":NaN'), "spread"),
        (good.replace('"cycles":', '"cycles":-'), "cycles"),
        (good.replace('"name"', '"run":"x","name"'), "run"),
    ]:
        file.write_text(text)
        with pytest.raises(UsageError, match=named):
            hardware.load(file)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UsageError, match="no such file"):
        hardware.load(tmp_path / "pipe")
    assert hardware.imports() == []


def test_a_damaged_import_is_left_out_with_a_warning(file, caplog):
    hardware.load(file)
    next(store.folder().iterdir()).write_text("{")
    assert hardware.imports() == []
    assert "import it again" in caplog.text


def test_an_export_loses_nothing(file, table, monkeypatch):
    with pytest.raises(UsageError, match="would be lost"):
        hardware.export(table, table, core="sandybridge")

    def noisy(*_, **__):
        raise UnavailableError("Too noisy.")

    earlier = file.read_bytes()
    monkeypatch.setattr(engines, "measure", noisy)
    with pytest.raises(UsageError, match=r"nothing was written\. Too noisy"):
        hardware.export(file, table, core="sandybridge")
    assert (file.read_bytes(), table.read_text()) == (earlier, TABLE)


def test_the_commands(table, tmp_path, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["radixlab", "hardware", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, "".join(capsys.readouterr())

    assert "2 timings" in run("export", tmp_path / "a.json", table, "--core", "sandybridge")[1]
    assert run("import", tmp_path / "a.json", "--name", "Lab 3")[0] == 0
    assert "Lab 3: 2 timings beside the model sandybridge" in run("list")[1]
    code, message = run("remove", "Lab 4")
    assert code == 2 and "The imports are: Lab 3." in message
    assert run("remove", "Lab 3")[0] == 0
    assert "Nothing is imported" in run("list")[1]
