"""One folder of finished results, each stored under a hash of everything that went into it.

An entry is a checksum of its key and content, then the content. It is written under a temporary
name and renamed, so runs need no lock, and whatever fails the checksum counts as absent.
"""

import fcntl
import functools
import hashlib
import logging
import os
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from radixlab.models.errors import UsageError

Part = str | bytes | int | float | None

FORMAT = "entries-1"
DEFAULT_LIMIT_MB = 2000
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_PARTIAL = ".partial"
_ABANDONED_AFTER_SECONDS = 3600
_SOURCE_SUFFIXES = {".py", ".c", ".h", ".cpp", ".hpp", ".s", ".S", ".ld", ".j2"}
# Only files with such names are ever deleted, wherever RADIXLAB_CACHE points.
_OURS = re.compile(rf"[0-9a-f]{{64}}(\.\w+{re.escape(_PARTIAL)})?")
# How much this process may add to a folder before it next checks the folder's size.
_unchecked_bytes: Counter[Path] = Counter()


@dataclass(frozen=True)
class Usage:
    """What the cache holds. Sizes are in bytes."""

    folder: Path
    entries: int
    size: int
    limit: int

    def __str__(self) -> str:
        size = f"{self.size / 10**6:,.1f} of {self.limit // 10**6:,} MB"
        return f"{self.folder}: {self.entries:,} entries, {size}"


def folder() -> Path:
    chosen = os.environ.get("RADIXLAB_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("radixlab")


def limit() -> int:
    """The size in bytes above which the least recently used entries go."""
    text = os.environ.get("RADIXLAB_CACHE_MB", "").strip() or str(DEFAULT_LIMIT_MB)
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise UsageError(f"RADIXLAB_CACHE_MB is '{text}'. Set it to a whole number of megabytes.")
    return int(text) * 10**6


def key(*parts: Part) -> str:
    """A hash that differs whenever the parts differ in value, type or where they divide."""
    digest = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        digest.update(f"{type(part).__name__} {len(data)} ".encode())
        digest.update(data)
    return digest.hexdigest()


@functools.cache
def code_digest(*paths: Path) -> str:
    """A hash of these source files, and of those anywhere under these folders."""
    parts: list[Part] = []
    for path in paths:
        inside = sorted(file for file in path.rglob("*") if file.suffix in _SOURCE_SUFFIXES)
        for file in inside if path.is_dir() else [path]:
            parts += [str(file.relative_to(path.parent)), file.read_bytes()]
    return key(*parts)


def get(key: str) -> bytes | None:
    """The content stored under `key`, or None if there is none or it is damaged."""
    path = folder() / FORMAT / key
    try:
        with path.open("rb", buffering=0) as file:
            checksum, content = file.read(_CHECKSUM_BYTES), file.readall()
    except OSError:
        return None
    if checksum != _checksum(key, content):
        return None
    with suppress(OSError):
        os.utime(path)
    return content


def put(key: str, content: bytes) -> None:
    """Stores `content`. If the disk refuses, warns and carries on: the caller has its result."""
    room = limit() - _CHECKSUM_BYTES - len(content)
    if room < 0:
        _warn_not_stored("an entry is larger than RADIXLAB_CACHE_MB")
        return
    entries = folder() / FORMAT
    partial = entries / f"{key}.{os.urandom(8).hex()}{_PARTIAL}"
    try:
        entries.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            file.write(_checksum(key, content))
            file.write(content)
        partial.replace(entries / key)
        _unchecked_bytes[folder()] -= len(content)
        if _unchecked_bytes[folder()] <= 0:
            _shrink(to=room, sparing=key)
    except OSError as error:
        _warn_not_stored(f"{folder()}: {error.strerror}")
    finally:
        with suppress(OSError):
            partial.unlink()


def remember(key: str, compute: Callable[[], bytes], *, fresh: bool = False) -> bytes:
    """The stored content, or else what `compute` returns, which is then stored."""
    content = None if fresh else get(key)
    if content is None:
        content = compute()
        put(key, content)
    return content


def executable(
    key: str, build: Callable[[], bytes], *, name: str = "program", fresh: bool = False
) -> AbstractContextManager[Path]:
    """A private, runnable copy of an entry, which eviction by another run cannot take away."""
    return runnable(remember(key, build, fresh=fresh), name)


@contextmanager
def runnable(content: bytes, name: str = "program") -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
        path = Path(scratch, name)
        # A process that another thread starts meanwhile holds the file open for writing until its
        # exec, and such a file cannot run. It holds the lock as long, so the second one waits.
        with path.open("wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(content)
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
        path.chmod(0o700)
        yield path


def usage() -> Usage:
    sizes = [status.st_size for path, status in _files() if path.suffix != _PARTIAL]
    return Usage(folder(), len(sizes), sum(sizes), limit())


def clear() -> None:
    for path, _ in _files():
        path.unlink(missing_ok=True)


def _checksum(key: str, content: bytes) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(content)
    return digest.digest()


def _files() -> Iterator[tuple[Path, os.stat_result]]:
    for path in (folder() / FORMAT).glob("*"):
        if _OURS.fullmatch(path.name):
            with suppress(FileNotFoundError):  # Another run has just removed it.
                yield path, path.stat()


def _shrink(to: int, sparing: str) -> None:
    kept, files = 0, sorted(_files(), key=lambda file: -file[1].st_mtime_ns)
    # A look at every file costs more than an entry does to make, once there are thousands.
    _unchecked_bytes[folder()] = min(len(files) // 100 * 100_000, limit() // 200)
    for path, status in files:
        if path.suffix == _PARTIAL:
            if time.time() - status.st_mtime > _ABANDONED_AFTER_SECONDS:
                path.unlink(missing_ok=True)
        elif path.name != sparing:
            kept += status.st_size
            if kept > to:
                path.unlink(missing_ok=True)


@functools.cache
def _warn_not_stored(reason: str) -> None:
    logging.getLogger("radixlab").warning("Results are not being cached (%s).", reason)
