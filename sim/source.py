"""A user's own C or assembly files as a program."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from radixlab.models.errors import UsageError
from radixlab.models.program import Program, Source
from radixlab.sim import build

LARGEST_SOURCE_BYTES = 16 * 10**6


def program_from_file(
    paths: Path | str | Sequence[Path | str], libraries: Iterable[str] = (), isa: str = "x86-64"
) -> Program:
    """One file, or several to link together, with all that they include in quotes."""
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
    waiting = units[::-1]
    while waiting:
        file = waiting.pop()
        if file in texts or not file.is_file():  # The compiler finds it elsewhere, or says so.
            continue
        room -= file.stat().st_size
        if room < 0:
            limit = LARGEST_SOURCE_BYTES // 10**6
            raise UsageError(f"'{name}' and its includes exceed the limit of {limit} MB.")
        texts[file] = _read(file)
        for included in build.includes(Source(file.name, texts[file])):
            waiting.append(Path(os.path.normpath(file.parent / included)))

    root = os.path.commonpath([file.parent for file in texts])
    sources = tuple(Source(str(file.relative_to(root)), text) for file, text in texts.items())
    return Program(name, sources, isa, libraries=tuple(libraries))


def _unit(path: Path | str) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        raise UsageError(f"There is no file '{path}'. Give --source a .c, .s or .S file.")
    if file.suffix not in build.SUFFIXES:
        raise UsageError(
            f"Cannot tell the language of '{path}'. Its name must end in .c, .s or .S."
        )
    return file.parent.resolve() / file.name


def _read(file: Path) -> str:
    try:
        text = file.read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise UsageError(f"Cannot read '{file}': {error.strerror}.") from None
    if "\0" in text:
        raise UsageError(f"'{file}' is UTF-16 or not text. Save it as UTF-8.")
    return text
