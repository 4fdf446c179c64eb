import os
import shutil
import signal
import subprocess
import sys

import pytest

from radixlab.models.errors import UsageError
from radixlab.sim.program import cache

A, B, C = cache.key("a"), cache.key("b"), cache.key("c")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RADIXLAB_CACHE", str(tmp_path))
    return tmp_path


def python(code):
    return [
        sys.executable,
        "-c",
        f"from radixlab.sim.program import cache\nA, B = {A!r}, {B!r}\n{code}",
    ]


def test_keys_tell_apart_values_types_and_divisions():
    parts = [("ab", "c"), ("a", "bc"), ("abc",), (b"abc",), (1,), ("1",), (None,), ("None",), ()]
    assert len({cache.key(*each) for each in parts}) == len(parts)


def test_code_digest_follows_sources_and_not_where_they_lie(tmp_path):
    def digest(place, text, other):
        engine = tmp_path / place / "engine"
        (engine / "inner").mkdir(parents=True)
        (engine / "inner" / "loop.cpp").write_text(text)
        (engine / "loop.pyc").write_text(other)
        return cache.code_digest(engine)

    assert digest("1", "x", "p") == digest("2", "x", "q") != digest("3", "y", "p")


def test_computes_once_unless_fresh():
    assert cache.remember(A, lambda: b"") == b""
    assert cache.remember(A, lambda: b"second") == b""
    assert cache.remember(A, lambda: b"third", fresh=True) == b"third"
    assert cache.get(A) == b"third"


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"?", lambda b: b + b"\0"]
)
def test_a_corrupt_entry_is_computed_again(folder, damage):
    cache.put(A, b"right")
    path = folder / cache.FORMAT / A
    path.write_bytes(damage(path.read_bytes()))
    assert cache.get(A) is None
    assert cache.remember(A, lambda: b"right") == cache.get(A) == b"right"


def test_an_entry_under_another_name_is_not_believed(folder):
    cache.put(A, b"belongs to a")
    (folder / cache.FORMAT / A).rename(folder / cache.FORMAT / B)
    assert cache.get(B) is None


def test_runs_at_once_see_only_whole_entries_and_lose_none():
    code = """
for round in range(60):
    cache.put(A, bytes([{0}]) * 300_000)
    cache.put(cache.key({0}, round), b"mine")
    seen = cache.get(A)
    assert seen == seen[:1] * 300_000
"""
    runs = [subprocess.Popen(python(code.format(run))) for run in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert all(cache.get(cache.key(run, n)) == b"mine" for run in range(3) for n in range(60))


def test_a_kill_in_mid_write_keeps_the_old_entry_and_its_litter_goes(folder):
    cache.put(A, b"finished")
    code = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
cache.put(A, bytes(100_000))
"""
    assert subprocess.run(python(code)).returncode == -signal.SIGXFSZ
    (litter,) = folder.rglob("*.partial")
    assert litter.stat().st_size == 50_000
    assert cache.get(A) == b"finished"
    os.utime(litter, (0, 0))
    cache.put(B, b"next")
    assert not litter.exists()


REFUSED = """
assert cache.remember(B, lambda: bytes(500_000)) == bytes(500_000)
assert cache.remember(A, lambda: bytes(500_000), fresh=True) == bytes(500_000)
assert (cache.get(A), cache.get(B)) == (b"finished", None)
assert not list(cache.folder().rglob("*.partial"))
"""


def test_a_write_that_is_cut_short_loses_nothing():
    cache.put(A, b"finished")
    quota = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))"
    run = subprocess.run(python(quota + REFUSED), capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stderr.count("not being cached") == 1


@pytest.mark.parametrize(("mode", "reason"), [("rw", "No space left"), ("ro", "Read-only")])
def test_a_full_or_read_only_disk_loses_nothing(folder, mode, reason):
    private = ["unshare", "--map-root-user", "--mount"]
    mount = ["mount", "-t", "tmpfs", "-o", "size=64k", "none", str(folder)]
    probe = [*private, *mount]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("there is no `unshare` that lets a user mount a small private disk")
    prepare = f"""
import subprocess
subprocess.run({mount}, check=True)
cache.put(A, b"finished")
subprocess.run(["mount", "-o", "remount,bind,{mode}", cache.folder()], check=True)
"""
    run = subprocess.run([*private, *python(prepare + REFUSED)], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert reason in run.stderr


def test_the_cap_drops_the_least_recently_used(folder, monkeypatch):
    monkeypatch.setenv("RADIXLAB_CACHE_MB", "1")
    for age, key in enumerate([A, B]):
        cache.put(key, bytes(400_000))
        os.utime(folder / cache.FORMAT / key, (age, age))
    cache.get(A)
    cache.put(C, bytes(400_000))
    cache.put(cache.key("too large"), bytes(2_000_000))
    assert [cache.get(key) is not None for key in (A, B, C)] == [True, False, True]
    assert cache.usage().size <= cache.usage().limit


def test_a_bad_cap_is_named(monkeypatch):
    monkeypatch.setenv("RADIXLAB_CACHE_MB", "lots")
    with pytest.raises(UsageError, match="RADIXLAB_CACHE_MB"):
        cache.put(A, b"")


def test_clearing_spares_other_files_and_programs_in_use(folder):
    with cache.executable(A, lambda: b"#!/bin/sh\necho ran\n") as program:
        notes = folder / cache.FORMAT / "notes.txt"
        notes.write_text("mine")
        cache.clear()
        assert subprocess.check_output([program]) == b"ran\n"
    assert cache.usage().entries == 0
    assert notes.exists()
