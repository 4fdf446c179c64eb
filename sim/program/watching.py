"""Cache entries that hold only while the files that went into them stay as they were.

A file is known by its status, so that a hit reads none of them. A path at which a tool looked
and found nothing is watched as well, since a file there would be taken in place of another.
"""

import functools
import hashlib
import json
import os
import stat
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from radixlab.sim.program import cache

# Stands for files whose names are not known. An entry that watches it never holds.
UNKNOWN = ""
_ABSENT, _CHANGING, _CONTENT = "absent", "changing", "sha256 "
# Two writes can get one time stamp, if they are closer than the coarsest file system's tick.
_TICK_NANOSECONDS = 2 * 10**9


def remember(
    key: str, compute: Callable[[], tuple[bytes, Iterable[str]]], *, fresh: bool = False
) -> bytes:
    """As `cache.remember`, where `compute` also returns the paths to watch."""
    if not fresh and (stored := cache.get(key)):
        states, _, content = stored.partition(b"\n")
        if all(_is_still(path, state) for path, state in json.loads(states).items()):
            return content
    started = time.time_ns()
    content, paths = compute()
    found = {path: _state(path, started) for path in {_first_absent(path) for path in paths}}
    cache.put(key, json.dumps(found).encode() + b"\n" + content)
    return content


def is_readable(path: str) -> bool:
    return os.access(path, os.R_OK) and Path(path).is_file()


def file_digest(path: Path) -> str:
    status = path.stat()
    if time.time_ns() - status.st_ctime_ns < _TICK_NANOSECONDS:
        return _digest.__wrapped__(path, "")
    return _digest(path, _signature(status))


@functools.cache
def _digest(path: Path, _version: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _first_absent(path: str) -> str:
    """One folder that is not there stands for all the paths below it."""
    for parent in map(str, Path(path).parents):
        if _status(parent):
            break
        path = parent
    return path


def _status(path: str) -> os.stat_result | None:
    try:
        return Path(path).stat()
    except OSError:
        return None


def _signature(status: os.stat_result | None) -> str:
    if status is None:
        return _ABSENT
    if not stat.S_ISREG(status.st_mode):
        return "no plain file"
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _state(path: str, started: int) -> str:
    """What a tool that ran from `started` on found at `path`."""
    if path == UNKNOWN:
        return _CHANGING
    status = _status(path)
    if status and is_readable(path):
        if status.st_ctime_ns >= started:
            return _CHANGING
        if status.st_ctime_ns > started - _TICK_NANOSECONDS:
            return _CONTENT + file_digest(Path(path))
    return _signature(status)


def _is_still(path: str, state: str) -> bool:
    if state.startswith(_CONTENT):
        return is_readable(path) and state == _CONTENT + file_digest(Path(path))
    return state == _signature(_status(path))
