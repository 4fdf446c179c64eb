"""Replacing one file, or several together, so that a kill leaves all the old or all the new.

One rename changes only one name. So each name first becomes a link through `current`, which leads
to copies of the old files. One rename points `current` at the new ones, and the links then become
files again. The folder itself stays, so it may be a mount point or a shell's directory.
"""

import errno
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

STAGE = ".radixlab-stage"
# FAT and some shared drives have no links. There each file is still whole.
_NO_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS)


def replace(path: Path, content: bytes) -> None:
    """The file keeps its permissions."""
    partial = path.with_name(f".radixlab-{os.urandom(6).hex()}")
    try:
        _write(partial, content, like=path)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def replace_together(folder: Path, files: Mapping[str, bytes], remove: Sequence[str]) -> None:
    """The caller has locked the folder, and settled it."""
    stage, names = folder / STAGE, [*files, *remove]
    try:
        for name in names:
            for parent in (folder, stage / "old", stage / "new"):
                (parent / name).parent.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            _write(stage / "new" / name, content, like=folder / name)
        try:
            _link(stage / "current", "old")
        except OSError as error:
            if error.errno not in _NO_LINKS:
                raise
            for name in files:
                (stage / "new" / name).replace(folder / name)
            for name in remove:
                (folder / name).unlink()
            return
        for name in names:
            if (folder / name).is_file():
                shutil.copy2(folder / name, stage / "old" / name)
        for name in names:
            _link(folder / name, _through_stage(folder, name))
        _link(stage / "current", "new")
    finally:
        settle(folder)


def settle(folder: Path) -> None:
    """Ends a replacement, even a killed one: each link becomes the file that it shows."""
    if not (stage := folder / STAGE).exists():
        return
    for side in (stage / "old", stage / "new"):
        for name in [str(each.relative_to(side)) for each in side.rglob("*") if each.is_file()]:
            path = folder / name
            if path.is_symlink() and path.readlink() == Path(_through_stage(folder, name)):
                _become(path, stage / "current" / name)
            _partial(path).unlink(missing_ok=True)
    shutil.rmtree(stage)


def _write(path: Path, content: bytes, like: Path) -> None:
    path.touch(exist_ok=False)
    with path.open("wb") as file:
        with suppress(FileNotFoundError, PermissionError):  # Not every disk has permissions.
            shutil.copymode(like, path)
        file.write(content)


def _become(path: Path, staged: Path) -> None:
    if staged.exists():
        _partial(path).unlink(missing_ok=True)
        shutil.copy2(staged, _partial(path))  # A linked subfolder may be on another disk.
        _partial(path).replace(path)
    else:
        path.unlink(missing_ok=True)


def _link(path: Path, target: str) -> None:
    _partial(path).symlink_to(target)
    _partial(path).replace(path)


def _through_stage(folder: Path, name: str) -> str:
    target = folder.resolve() / STAGE / "current" / name
    return os.path.relpath(target, (folder / name).parent.resolve())


def _partial(path: Path) -> Path:
    return path.with_name(".radixlab-partial")
