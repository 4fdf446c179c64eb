"""A user's own C or assembly files as a program."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from radixlab.models.errors import UsageError
from radixlab.models.program import Program, Source
from radixlab.sim.interface.isa import host_isa
from radixlab.sim.program import build

LARGEST_SOURCE_BYTES = 16 * 10**6
# The name of a header, which `#include MACRO` may ask for.
_IN_A_MACRO = re.compile(r'^[ \t]*#[ \t]*define[ \t]+\w+[ \t]+"([^"\n]+\.(?:h|inc))"', re.M)


def program_from_file(
    paths: Path | str | Sequence[Path | str], libraries: Iterable[str] = (), isa: str | None = None
) -> Program:
    """One file, or several to link together, with all that they include in quotes.

    It is for this CPU unless `isa` says otherwise.
    """
    given = [paths] if isinstance(paths, Path | str) else paths
    units = [_unit(path) for path in given]
    if not units:
        raise UsageError("There is no source to build. Give --source a .c, .s or .S file.")
    for path, unit in zip(given, units, strict=True):
        if units.count(unit) > 1:
            raise UsageError(f"'{path}' is given twice. Name each source once.")
    name = " + ".join(unit.name for unit in units)

    texts: dict[Path, str] = {}
    room = LARGEST_SOURCE_BYTES
    waiting = [(unit, _read) for unit in reversed(units)]
    while waiting:
        file, read = waiting.pop()
        if file in texts or not file.is_file():  # The compiler finds it elsewhere, or says so.
            continue
        room -= file.stat().st_size
        if room < 0:
            limit = LARGEST_SOURCE_BYTES // 10**6
            raise UsageError(f"'{name}' and its includes exceed the limit of {limit} MB.")
        texts[file] = read(file)
        if read is _read:
            source = Source(file.name, texts[file])
            headers = (*build.includes(source), *_IN_A_MACRO.findall(source.text))
            waiting += [(_beside(file, each), _read) for each in headers]
            data = (each for each in build.embeds(source) if not each.startswith("/"))
            waiting += [(_beside(file, each), _read_exactly) for each in data]

    root = os.path.commonpath([file.parent for file in texts])
    sources = tuple(Source(str(file.relative_to(root)), text) for file, text in texts.items())
    return Program(name, sources, isa or host_isa().name, libraries=tuple(libraries))


def _unit(path: Path | str) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        raise UsageError(f"There is no file '{path}'. Give --source a .c, .s or .S file.")
    if file.suffix not in build.SUFFIXES:
        raise UsageError(
            f"Cannot tell the language of '{path}'. Its name must end in .c, .s or .S."
        )
    return file.parent.resolve() / file.name


def _beside(file: Path, name: str) -> Path:
    return Path(os.path.normpath(file.parent / name))


def _read_exactly(file: Path) -> str:
    try:
        return file.read_bytes().decode(errors="surrogateescape")
    except OSError as error:
        raise UsageError(f"Cannot read '{file}': {error.strerror}.") from None


def _read(file: Path) -> str:
    text = re.sub(r"\r\n?", "\n", _read_exactly(file).removeprefix("\ufeff"))
    if "\0" in text:
        raise UsageError(f"'{file}' is UTF-16 or not text. Save it as UTF-8.")
    return text
