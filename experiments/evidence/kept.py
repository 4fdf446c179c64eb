"""The programs that were timed, as object code, in one archive that all CPUs' readings share.

An entry has only the program's own objects. They are linked with the harness of the day, behind
padding that returns each section to its place in a page, since timing depends on alignment.
"""

import functools
import io
import tarfile
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Symbol, SymbolTableSection
from pydantic import BaseModel

from radixlab.experiments.recorded.ledger import short_hash
from radixlab.models import output
from radixlab.models.program import Program, Source
from radixlab.sim.program import build, cache

_PAGE = 4096
_SECTIONS = (".text", ".rodata", ".data", ".bss")


class _Entry(BaseModel, frozen=True, ser_json_bytes="hex", val_json_bytes="hex"):
    objects: list[str]
    starts: dict[str, int]
    features: list[str]
    libraries: tuple[str, ...]
    input: bytes
    secret: bytes
    expected: bytes | None


class Archive:
    """Each member is named by a hash of its content."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._members = dict(_unpack(file.read_bytes())) if file.exists() else {}

    def add(self, program: Program, timed: bytes) -> str:
        """The name of a new entry. `timed` is the executable that the hardware ran."""
        assert not program.archives, "Nobody else's code is kept."
        with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
            objects = list(build.compile_program(program, Path(scratch)))
        entry = _Entry(
            objects=[self._put(each, ".o") for each in objects],
            starts=_starts(objects, timed),
            features=sorted(program.features),
            libraries=program.libraries,
            input=program.input,
            secret=program.secret,
            expected=program.expected,
        )
        return self._put(entry.model_dump_json().encode(), ".json")

    def program(self, member: str, name: str) -> Program:
        entry = self._entry(member)
        padding = "".join(
            f".section {section}\n.balign {_PAGE}\n.skip {start}\n"
            for section, start in entry.starts.items()
        )
        return Program(
            name,
            (Source("padding.s", padding),),
            features=frozenset(entry.features),
            libraries=entry.libraries,
            input=entry.input,
            secret=entry.secret,
            expected=entry.expected,
            archives=tuple(map(self._on_disk, entry.objects)),
        )

    def save(self, entries: Iterable[str]) -> None:
        """With these entries and no others. The same content gives the same bytes."""
        names = {name for entry in entries for name in (entry, *self._entry(entry).objects)}
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:xz", preset=9) as tar:
            for name in sorted(names):
                header = tarfile.TarInfo(name)
                header.size = len(self._members[name])
                tar.addfile(header, io.BytesIO(self._members[name]))
        output.replace(self._file, packed.getvalue())

    def _entry(self, member: str) -> _Entry:
        return _Entry.model_validate_json(self._members[member])

    def _put(self, content: bytes, suffix: str) -> str:
        self._members[name := short_hash(content) + suffix] = content
        return name

    def _on_disk(self, member: str) -> Path:
        """At a path that stays, since a build is cached by the paths of its inputs."""
        content = self._members[member]
        path = cache.folder().absolute() / "objects" / f"{short_hash(content)}.o"
        if not (path.is_file() and path.read_bytes() == content):
            path.parent.mkdir(parents=True, exist_ok=True)
            output.replace(path, content)
        return path


@functools.lru_cache(maxsize=1)
def _unpack(packed: bytes) -> Mapping[str, bytes]:
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        return {each.name: file.read() for each in tar if (file := tar.extractfile(each))}


def _symbols(elf: ELFFile) -> list[Symbol]:
    table = elf.get_section_by_name(".symtab")
    found = table.iter_symbols() if isinstance(table, SymbolTableSection) else ()
    return [symbol for symbol in found if symbol.name]


def _starts(objects: Iterable[bytes], timed: bytes) -> dict[str, int]:
    """Where in a page the program's part of each section began, if a symbol shows it."""
    # The program is linked after the harness, so of two symbols of one name, its own is the last.
    addresses = {each.name: each["st_value"] for each in _symbols(ELFFile(io.BytesIO(timed)))}
    starts: dict[str, int | None] = {}
    for elf in (ELFFile(io.BytesIO(each)) for each in objects):
        symbols = [each for each in _symbols(elf) if each.name in addresses]
        for number, section in enumerate(elf.iter_sections()):
            if section["sh_size"] and not section["sh_flags"] & SH_FLAGS.SHF_MERGE:
                inside = (each for each in symbols if each["st_shndx"] == number)
                found = ((addresses[each.name] - each["st_value"]) % _PAGE for each in inside)
                starts.setdefault(".".join(section.name.split(".")[:2]), next(found, None))
    return {name: start for name in _SECTIONS if (start := starts.get(name)) is not None}
