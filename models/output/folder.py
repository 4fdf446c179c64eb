"""A folder that commands write into, and that may hold the user's files too."""

import fcntl
import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from radixlab.models.output import refusals, swap, unrecorded

RECORD = ".radixlab.json"

# A file or a subfolder's file. No record can name one outside its folder.
_Name = Annotated[str, Field(pattern=r"^(\w+/)?[^/\x00]+$")]
_Hashes = dict[str, dict[str, str]]


class _Record(BaseModel):
    format: Literal[1]
    sha256: dict[str, dict[_Name, str]]


class Folder:
    """Files are grouped by their writer, such as "build". Each replaces only its own."""

    def __init__(self, path: str | Path, force: bool = False) -> None:
        self.path, self._force = Path(path).expanduser(), force

    def check(self, names: Mapping[str, Iterable[str]]) -> None:
        """Raises if `write` would, so that no long work is wasted."""
        with refusals.explained(self.path):
            if (self.path / swap.STAGE).exists():
                with self._locked():
                    swap.settle(self.path)
            self._check(names, self._hashes(names), {})

    def write(self, outputs: Mapping[str, Mapping[str, bytes]]) -> list[Path]:
        """Also removes what these writers wrote before and no longer have, unless it is changed."""
        files = {name: content for each in outputs.values() for name, content in each.items()}
        with refusals.explained(self.path):
            refusals.check_place(self.path / RECORD)
            self.path.mkdir(parents=True, exist_ok=True)
            with self._locked():
                swap.settle(self.path)
                hashes = self._hashes(outputs)
                self._check(outputs, hashes, files)
                outdated = {n: h for w in outputs for n, h in hashes[w].items() if n not in files}
                remove = [name for name, known in outdated.items() if self._hash(name) == known]
                record = _record(hashes, outputs)
                swap.replace_together(self.path, files | {RECORD: record}, remove)
        for name in outdated:
            if os.path.lexists(path := self.path / name):
                logging.getLogger("radixlab").warning(
                    "%s is no part of this output. It stays, since it has been changed.", path
                )
        return [self.path / name for name in files]

    def _check(
        self, names: Mapping[str, Iterable[str]], hashes: _Hashes, files: Mapping[str, bytes]
    ) -> None:
        refusals.check_place(self.path / RECORD)
        foreign = []
        for writer, wanted in names.items():
            for name in wanted:
                refusals.check_place(path := self.path / name)
                harmless = {hashes[writer].get(name), name in files and _sha256(files[name])}
                if os.path.lexists(path) and self._hash(name) not in harmless:
                    foreign.append(path)
        if foreign and not self._force:
            raise refusals.not_ours(foreign)

    def _hashes(self, writers: Iterable[str]) -> _Hashes:
        """What each writer wrote, and those of the record that are not among `writers`."""
        hashes: _Hashes = {}
        if (record := self.path / RECORD).is_file():
            try:
                hashes = _Record.model_validate_json(record.read_bytes()).sha256
            except ValidationError:
                if not self._force:
                    raise refusals.not_ours([record]) from None
        recorded = {name for each in hashes.values() for name in each}
        for writer in {*writers} - hashes.keys():
            found = {*unrecorded.names(self.path, writer)} - recorded
            hashes[writer] = {name: known for name in found if (known := self._hash(name))}
        return hashes

    def _hash(self, name: str) -> str:
        """Empty for what we never leave behind, such as a link."""
        path = self.path / name
        return _sha256(path.read_bytes()) if path.is_file() and not path.is_symlink() else ""

    @contextmanager
    def _locked(self) -> Iterator[None]:
        descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def _record(earlier: _Hashes, outputs: Mapping[str, Mapping[str, bytes]]) -> bytes:
    new = {w: {name: _sha256(each) for name, each in files.items()} for w, files in outputs.items()}
    return _Record(format=1, sha256=earlier | new).model_dump_json(indent=1).encode() + b"\n"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
