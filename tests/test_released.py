"""What release 0.1.0 wrote or read opens whole. The files in released/ never change."""

import csv
import json
import tomllib
from pathlib import Path

import pytest

import radixlab
from radixlab import hardware
from radixlab.experiments.peers import records as peer_records
from radixlab.experiments.recorded import gem5_records
from radixlab.experiments.sweep.manifest import Manifest
from radixlab.experiments.table.results import Table
from radixlab.models.core import load_core

RELEASED = Path(__file__).with_name("released")


def stored(name):
    return json.loads((RELEASED / name).read_text())


def holds(found, written):
    """Whether all that was written is there. A list may have been written as words."""
    if isinstance(written, dict):
        return all(key in found and holds(found[key], value) for key, value in written.items())
    if isinstance(written, str) and isinstance(found, list):
        return sorted(found) == sorted(written.split())
    if isinstance(written, list):
        return len(found) == len(written) and all(map(holds, found, written))
    return found == written


def test_what_is_lost_is_noticed():
    assert holds({"a": [["x", "y"]], "b": 1}, {"a": ["y x"]})
    assert not any(holds({"a": [1]}, lost) for lost in ({"b": 1}, {"a": [2]}, {"a": [1, 1]}))


@pytest.mark.parametrize("name", ["whole-core.toml", "three-alus.toml", "calibrated.toml"])
def test_a_core_file(name):
    written = tomllib.loads((RELEASED / name).read_text())
    written.pop("extends", None)
    assert holds(load_core(str(RELEASED / name)).model_dump(mode="json"), written)


@pytest.mark.parametrize("name", ["sweep.toml", "sweep-manifest.json"])
def test_a_sweep_gives_the_same_points_and_code(name, tmp_path):
    radixlab.sweep(RELEASED / name, out=tmp_path)
    now, then = (
        list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))
        for path in (tmp_path / "results.csv", RELEASED / "sweep-results.csv")
    )
    for row in then:
        for key in ("cycles", "cycles_per_element", "code_hash", "core_hash", "engine_version"):
            assert row.pop(key)
    assert holds(now, then)


def test_a_sweep_s_manifest():
    manifest = Manifest.read(RELEASED / "sweep-manifest.json")
    assert holds(manifest.model_dump(mode="json"), stored("sweep-manifest.json"))


def test_an_experiment_gives_the_same_rows_and_code():
    (table,) = radixlab.experiment(RELEASED / "experiment.toml")
    for now, then in zip(table.rows, stored("result.json")["rows"], strict=True):
        assert (now.label, now.cells["paper"].value) == (
            then["label"],
            then["cells"]["paper"]["value"],
        )
        counts = now.cells["model"].provenance, then["cells"]["model"]["provenance"]
        assert counts[0]["instructions"] == counts[1]["instructions"]


def test_a_result():
    table = Table.model_validate_json((RELEASED / "result.json").read_bytes())
    assert holds(table.model_dump(mode="json"), stored("result.json"))


@pytest.mark.parametrize(("name", "module"), [("gem5", gem5_records), ("peers", peer_records)])
def test_records(name, module, monkeypatch):
    monkeypatch.setattr(module, "FILE", RELEASED / f"{name}-records.json")
    found = [each.model_dump(mode="json") for each in module.ledger().load().values()]
    assert holds(found, stored(module.FILE.name)["records"])


def test_gem5_s_figures_stay_direct(monkeypatch):
    monkeypatch.setattr(gem5_records, "FILE", RELEASED / "gem5-records.json")
    assert {key.method for key in gem5_records.load()} == {"direct"}
    result = (RELEASED / "result.json").read_text().replace('"pipeline"', '"gem5"')
    table = Table.model_validate_json(result)
    assert {row.cells["model"].method for row in table.rows} == {"direct"}
    assert "By gem5's direct method: model." in table.machines()


def test_a_hardware_export(tmp_path, monkeypatch):
    monkeypatch.setenv("RADIXLAB_HARDWARE", str(tmp_path))
    hardware.load(RELEASED / "hardware.json")
    (machine,) = hardware.imports()
    assert holds(machine.model_dump(mode="json"), stored("hardware.json"))
