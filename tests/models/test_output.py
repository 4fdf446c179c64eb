import errno
import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from radixlab.models.errors import UsageError
from radixlab.models.output import File, Folder, seal

OLD = {"a.h": b"old a", "gone.s": b"old only", "sub/b": b"old b"}
NEW = {"a.h": b"new a", "added.s": b"new only", "sub/b": b"new b"}
CHANGES = {"os.chmod", "os.remove", "os.rename", "os.rmdir", "os.symlink"}
PAGE = f"# {seal('page')}\ntext\n".encode()


def shown(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    named = {str(path.relative_to(folder)): path for path in paths}
    return {name: path.read_bytes() for name, path in named.items() if ".radixlab" not in name}


def write(folder, files, force=False):
    return Folder(folder, force).write({"build": files})


def test_a_rerun_replaces_its_own_and_keeps_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(".", OLD)
    Folder(".").write({"other": {"other.sv": b"other"}})
    Path("mine").write_text("mine")
    Path("link").symlink_to("mine")
    Path("a.h").chmod(0o600)
    write(".", NEW)
    assert shown(Path()) == NEW | {"other.sv": b"other", "mine": b"mine", "link": b"mine"}
    assert Path("link").is_symlink() and Path("a.h").stat().st_mode & 0o777 == 0o600
    assert [path.name for path in Path().glob(".*")] == [".radixlab.json"]


@pytest.mark.parametrize("name", ["a.h", "added.s", "sub/b", ".radixlab.json"])
def test_a_changed_or_foreign_file_stops_everything_until_forced(tmp_path, name):
    write(tmp_path, OLD)
    (tmp_path / name).write_text("mine")
    before = shown(tmp_path)
    with pytest.raises(UsageError, match=f"{name} would be lost.*--force"):
        write(tmp_path, NEW)
    assert shown(tmp_path) == before and (tmp_path / name).read_text() == "mine"
    write(tmp_path, NEW, force=True)
    assert NEW.items() <= shown(tmp_path).items()


def test_a_changed_file_that_is_outdated_stays(tmp_path, caplog):
    write(tmp_path, OLD)
    (tmp_path / "gone.s").write_text("mine")
    write(tmp_path, NEW, force=True)
    assert shown(tmp_path) == NEW | {"gone.s": b"mine"} and "gone.s" in caplog.text


def test_force_spares_a_links_target_and_a_folder(tmp_path):
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "a.h").symlink_to("mine")
    with pytest.raises(UsageError, match="would be lost"):
        write(tmp_path, OLD)
    write(tmp_path, OLD, force=True)
    (tmp_path / "added.s").mkdir()
    with pytest.raises(UsageError, match="not a regular file"):
        write(tmp_path, NEW, force=True)
    assert shown(tmp_path) == OLD | {"mine": b"mine"}


def test_a_linked_subfolder_stays_a_link(tmp_path):
    for name in ("out", "paper"):
        (tmp_path / name).mkdir()
    (tmp_path / "out/sub").symlink_to("../paper")
    write(tmp_path / "out", OLD)
    write(tmp_path / "out", NEW)
    assert shown(tmp_path / "paper") == {"b": b"new b"}


def test_a_disk_without_links_is_still_written(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    write(tmp_path, OLD)
    write(tmp_path, NEW)
    assert shown(tmp_path) == NEW


def is_killed(step, work):
    """Runs `work` in a child that is killed before its so-manyth change to the disk."""
    if (child := os.fork()) == 0:
        calls = itertools.count()

        def kill(event, _):
            if event in CHANGES and next(calls) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(kill)
        try:
            work()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_step_leaves_one_whole_version_and_a_rerun_tidies(tmp_path):
    seen = []
    for step in itertools.count():
        write(folder := tmp_path / str(step), OLD)
        if not is_killed(step, lambda folder=folder: write(folder, NEW)):
            break
        seen.append(shown(folder))
        write(folder, {"last": b"last"})
        assert {path.name for path in folder.rglob("*")} == {".radixlab.json", "last", "sub"}
    assert [version for version, _ in itertools.groupby(seen)] == [OLD, NEW]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_leaves_a_lone_file_whole(tmp_path):
    path, seen = tmp_path / "page", set()
    File(path, "page").write(PAGE)
    for step in itertools.count():
        killed = is_killed(step, lambda: File(path, "page").write(PAGE + b"more"))
        seen.add(path.read_bytes().partition(b"\n")[2])
        if not killed:
            break
    assert seen == {b"text\n", b"text\nmore"}


def test_a_lone_file_is_replaced_only_while_unchanged_and_of_its_kind(tmp_path):
    (path := tmp_path / "page").touch()
    (link := tmp_path / "link").symlink_to(path)
    File(path, "page").write(PAGE)
    File(link, "page").write(PAGE + b"again")
    assert link.is_symlink() and path.read_bytes().endswith(b"again")
    with pytest.raises(UsageError, match="would be lost"):
        File(path, "log")
    checked = File(path, "page")
    path.write_bytes(edited := path.read_bytes().replace(b"text", b"mine"))
    with pytest.raises(UsageError, match="would be lost"):
        checked.write(PAGE)
    assert path.read_bytes() == edited
    File(path, "page", force=True).write(PAGE)
    assert path.read_bytes().endswith(b"text\n")


def test_streams_are_written_to_and_never_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen(["cat", pipe], stdout=subprocess.PIPE) as reader:
        File(pipe, "page").write(b"piped")
        assert reader.stdout.read() == b"piped" and pipe.is_fifo()
    (log := tmp_path / "log").write_text("before ")
    with log.open("a") as appended:
        File(f"/dev/fd/{appended.fileno()}", "page").write(b"after")
    assert log.read_text() == "before after"
