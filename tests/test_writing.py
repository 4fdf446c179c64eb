"""What each command that writes does with a user's files, and with output that has no hashes."""

import os
import re

import pytest

import radixlab
from radixlab.models.errors import UsageError

SMALL = {"backend": "x64", "core": "sandybridge", "options": {"carries": "off"}}
TABLE = """format = 1
title = "Mine"
columns = [{ key = "paper", title = "paper", kind = "published", citation = "A paper" }]
rows = [{ label = "theirs", kind = "published", published.paper = 3 }]
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def without_record(folder):
    (folder / ".radixlab.json").unlink()
    for path in contents(folder):
        os.utime(path, (1, 1))


@pytest.fixture
def commands(tmp_path):
    (table := tmp_path / "mine.toml").write_text(TABLE)
    out = tmp_path / "out"
    return out, {
        "build": lambda **more: radixlab.build(out, **SMALL | more),
        "unit": lambda **more: radixlab.unit(out=out, **more),
        "experiment": lambda **more: radixlab.experiment(table, out=out, **more),
    }


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("build", "radixlab.h"),
        ("build", "x64_mul.s"),
        ("unit", "vmul_pkg.sv"),
        ("experiment", "index.html"),
        ("experiment", "exports/mine.tex"),
    ],
)
def test_a_users_file_survives_until_forced(commands, command, name):
    out, run = commands[0], commands[1][command]
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    with pytest.raises(UsageError, match=f"{name} would be lost"):
        run()
    assert contents(out) == {out / name: b"mine"}
    run(force=True)
    run()
    assert (out / name).read_text() != "mine"


def test_an_experiment_is_refused_before_it_runs(commands):
    out, run = commands[0], commands[1]["experiment"]
    out.mkdir()
    (out / "mine.csv").write_text("mine")
    with pytest.raises(UsageError, match="would be lost"):
        run(finished=lambda _: pytest.fail("It ran."))


def test_a_library_with_no_record_is_replaced_but_for_the_users_files(commands):
    out, build = commands[0], commands[1]["build"]
    build()
    (out / "limbs.h").write_text("mine")
    without_record(out)
    (out / "x64_square.s").write_text("edited")
    with pytest.raises(UsageError, match=r"x64_square\.s would be lost"):
        build()
    written = build(backend="avx")
    kept = {".radixlab.json", "limbs.h", "x64_square.s"}
    assert {*out.iterdir()} == {*written, *(out / name for name in kept)}


def test_a_report_with_no_record_takes_a_rerun_unless_edited(commands):
    out, run = commands[0], commands[1]["experiment"]
    run()
    without_record(out)
    run()
    without_record(out)
    (out / "exports/mine.md").write_text("edited")
    with pytest.raises(UsageError, match=r"mine\.md would be lost"):
        run()


def test_a_timeline_replaces_only_an_unchanged_one(tmp_path):
    timeline = radixlab.explain("mul", **SMALL).timeline()
    for write in (timeline.write_html, timeline.write_konata):
        write(path := tmp_path / write.__name__)
        write(path)
        path.write_text(edited := path.read_text().replace("mul", "mine"))
        with pytest.raises(UsageError, match="would be lost"):
            write(path)
        assert path.read_text() == edited
        write(path, force=True)
    sealed = path.read_text()
    path.write_text(re.sub(r" \| radixlab-konata-\w+", "", sealed))
    timeline.write_konata(path)
    assert path.read_text() == sealed
    path.write_text("Kanata\t0004\nC=\t0\nI\t0\t0\t0\nS\t0\t0\tF\n")  # Another simulator's.
    with pytest.raises(UsageError, match="would be lost"):
        timeline.write_konata(path)


def test_a_forced_lab_replaces_a_notebook(tmp_path):
    first, *_ = radixlab.lab(tmp_path).written
    first.write_text("my work")
    assert radixlab.lab(tmp_path, force=True).kept == ()
    assert first.read_text() != "my work"
