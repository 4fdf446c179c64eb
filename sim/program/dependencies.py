"""The files that a build read, and the places where a new file would be read instead.

The compiler and the linker list theirs in dependency files. The assembler of clang writes none,
and the linker leaves out the members of a thin archive, so those are found here.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from radixlab.sim.program import watching

LINKER_FILE = "radixlab.link.d"
LINKER_FLAG = f"-Wl,--dependency-file={LINKER_FILE}"
# In C, the quotes are escaped. A name that a macro makes leaves the second group empty.
DIRECTIVE = re.compile(r'\.(include|incbin)\b[ \t]*(?:\\?"([^"\\\n]+)\\?"(?![ \t]*"))?', re.I)
_QUOTED = re.compile(r'#[ \t]*(?:include|embed)[ \t]*"([^"\n]+)"')
_ASKED_FOR = re.compile(r'__has_(?:include|include_next|embed)\s*\(\s*(?:[<"]([^>"\n]+)[>"])?')
_THIN_ARCHIVE = b"!<thin>\n"


@dataclass(frozen=True)
class Driver:
    """Where a compiler driver searches, and the programs and settings that it is made of."""

    headers: Sequence[str]
    libraries: Sequence[str]
    parts: Sequence[str]

    @classmethod
    def described_by(cls, report: str) -> "Driver":
        """`report` is what it prints for `-v` when compiling, and for `-###` when linking."""
        absent = re.findall(r'^ignoring nonexistent directory "(.*)"$', report, re.MULTILINE)
        searched = report.partition("<...> search starts here:\n")[2].partition("End of search")
        linking = searched[2].splitlines()
        commands = [shlex.split(line) for line in linking if re.match(r' "?/', line)]
        words = "\n".join(word for command in commands for word in command)
        settings = re.findall(r"^Configuration file: (.*)$", report, re.MULTILINE)
        return cls(
            headers=[*absent, *(line.strip() for line in searched[0].splitlines())],
            libraries=re.findall(r"^-L\n?(.+)$", words, re.MULTILINE),
            parts=[*settings, *(command[0] for command in commands)],
        )


def compiler_flags(number: int) -> list[str]:
    return ["-MD", "-MP", "-MF", f"radixlab.unit{number}.d"]


def of_build(folder: Path, sources: Iterable[str], driver: Driver) -> set[str]:
    """For a build in `folder`, the paths outside it. `sources` are the files that it was given."""
    headers = {name for file in folder.glob("radixlab.unit*.d") for name in _listed(file)}
    texts = {name: _text(folder / name) for name in {*sources, *headers}}
    own = {Path(name).name for name in sources}
    linked = _listed(folder / LINKER_FILE)
    paths = {
        *driver.parts,
        *headers,
        *_rival_headers(texts, driver.headers, own),
        *_assembled(texts.values(), own),
        *linked,
        *_rival_libraries(linked, driver.libraries),
        *(member for name in linked for member in _thin_members(folder / name)),
    }
    placed = {p if p[0] == "/" else os.path.normpath(folder / p) for p in paths if p}
    outside = {path for path in placed if not f"{path}/".startswith(f"{folder}/")}
    return outside | (paths & {watching.UNKNOWN})


def _text(file: Path) -> str:
    return os.fsdecode(file.read_bytes()) if file.is_file() else ""


def _listed(file: Path) -> set[str]:
    """The files for which a dependency file has a rule with no prerequisites."""
    names = re.findall(r"^(.+):$", os.fsdecode(file.read_bytes()), re.MULTILINE)
    return {re.sub(r"\\([ #])|\$(\$)", r"\1\2", name) for name in names}


def _rival_headers(texts: dict[str, str], folders: Sequence[str], own: set[str]) -> Iterator[str]:
    """Each name that was found or asked for, in each place where the compiler looks."""
    names = {
        file.removeprefix(f"{folder}/")
        for file in texts
        for folder in folders
        if file.startswith(f"{folder}/")
    }
    for file, text in texts.items():
        asked = _ASKED_FOR.findall(text)
        if "" in asked and Path(file).name in own:
            yield watching.UNKNOWN
        names.update(filter(None, asked))
        beside = filter(None, (*asked, *_QUOTED.findall(text)))
        yield from (str(Path(file).parent / name) for name in beside)
    yield from (str(Path(folder, name)) for folder in folders for name in names)


def _assembled(texts: Iterable[str], own: set[str]) -> set[str]:
    """What `.include` and `.incbin` name, other than the build's own sources."""
    found, waiting = set[str](), list(texts)
    while waiting:
        for directive, name in DIRECTIVE.findall(waiting.pop()):
            if name.startswith("/"):
                if name not in found and directive.lower() == "include":
                    waiting.append(_text(Path(name)))
                found.add(name)
            elif Path(name).name not in own:
                found.add(watching.UNKNOWN)
    return found


def _rival_libraries(linked: Iterable[str], folders: Sequence[str]) -> Iterator[str]:
    """`-lname`, on the command line or in a linker script, takes the first of either kind."""
    for path in map(Path, linked):
        if path.name.startswith("lib") and path.suffix in (".so", ".a"):
            for folder in folders:
                yield from (f"{folder}/{path.stem}{suffix}" for suffix in (".so", ".a"))


def _thin_members(archive: Path) -> list[str]:
    """A thin archive holds only the paths of its members, in its table of long names."""
    if archive.suffix == ".o" or not archive.is_file():
        return []
    with archive.open("rb") as file:
        if file.read(len(_THIN_ARCHIVE)) != _THIN_ARCHIVE:
            return []
        table = re.search(rb"// {46}(\d+) *`\n(.*)", file.read(), re.DOTALL)
    names = table[2][: int(table[1])].split(b"/\n")[:-1] if table else []
    return [str(archive.parent / os.fsdecode(name)) for name in names]
