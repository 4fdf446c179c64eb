"""One file that a user names. It holds its own hash, so that nothing is left beside it."""

import hashlib
import os
import re
from pathlib import Path

from radixlab.models.errors import UsageError
from radixlab.models.output import refusals, swap, unrecorded

_DIGITS = 32


def seal(kind: str) -> str:
    """Text for a comment in a file of this kind. `File.write` puts the hash in it."""
    return f"radixlab-{kind}-{'0' * _DIGITS}"


class File:
    """Making one raises if it cannot be written, so that no long work is wasted.

    A link is followed. A pipe, a device or an open descriptor is only written to.
    """

    def __init__(self, path: str | Path, kind: str, force: bool = False) -> None:
        self.path, self._kind, self._force = Path(path).expanduser(), kind, force
        with refusals.explained(self.path):
            self._descriptor = _descriptor(self.path)
            special = self.path.is_fifo() or self.path.is_char_device()
            self.is_stream = special or self._descriptor is not None
            if not self.is_stream:
                self._check()

    def write(self, content: bytes) -> None:
        """`content` holds the `seal` of this kind."""
        content = self._sealed(content)
        with refusals.explained(self.path):
            if self._descriptor is not None:  # Opened anew, a file behind `>>` would be emptied.
                with os.fdopen(os.dup(self._descriptor), "wb") as stream:
                    stream.write(content)
            elif self.is_stream:
                self.path.write_bytes(content)
            else:
                self._check()
                swap.replace(self.path.resolve(), content)

    def _check(self) -> None:
        target = self.path.resolve() if self.path.is_symlink() else self.path
        if not target.parent.is_dir():
            raise UsageError(
                f"Cannot write {self.path}: {target.parent} is not a folder. "
                "Name a file in a folder that exists."
            )
        refusals.check_place(target)
        if target.exists() and not self._force and not self._is_ours(target.read_bytes()):
            raise refusals.not_ours([self.path])

    def _is_ours(self, content: bytes) -> bool:
        """An empty file, as mktemp makes it, has nothing to lose."""
        pattern = f"radixlab-{self._kind}-[0-9a-f]{{{_DIGITS}}}".encode()
        blank, found = re.subn(pattern, seal(self._kind).encode(), content, count=1)
        if found:
            return self._sealed(blank) == content
        return not content or unrecorded.is_whole(self._kind, content)

    def _sealed(self, content: bytes) -> bytes:
        blank = seal(self._kind).encode()
        digest = hashlib.sha256(content).hexdigest()[:_DIGITS].encode()
        return content.replace(blank, blank[:-_DIGITS] + digest, 1)


def _descriptor(path: Path) -> int | None:
    """The number of the open file that a name such as /dev/stdout stands for."""
    seen = set()
    while path.is_symlink():
        path = path.parent.resolve() / path.name
        if path.parent == Path("/proc/self/fd").resolve():
            return int(path.name)
        if path in seen:
            raise UsageError(f"Cannot write {path}: it is a link that leads back to itself.")
        seen.add(path)
        path = path.parent / path.readlink()
    return None
