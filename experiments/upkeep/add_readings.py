"""`make readings`: keeps a CPU's readings, with the programs that were timed.

Its arguments are a name for their folder, a hardware export, and optionally the output of
`radixlab calibrate --all --json`. Run it on the commit that took them.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from radixlab.experiments.evidence import indexing, readings
from radixlab.experiments.evidence.kept import Archive
from radixlab.experiments.hardware import machine
from radixlab.models import output
from radixlab.models.core import core_names
from radixlab.models.errors import RadixlabError, UsageError
from radixlab.models.names import resolve


def add(name: str, export: Path, calibration: Path | None = None) -> str:
    """Nothing is written unless every timing's program is found."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]*", name):
        raise UsageError(f"'{name}' cannot name a folder. Use lower-case letters, digits and '-'.")
    if (folder := readings.FOLDER / name) in readings.folders():
        raise UsageError(f"There are readings in {folder}. Choose another name, or delete them.")
    timed, probes = machine.read(export), _probes(calibration) if calibration else {}
    resolve(timed.core, core_names(), "core in the export:")
    archive = Archive(readings.FOLDER / readings.ARCHIVE)
    found = indexing.programs(timed, archive)
    lost = [t for t in timed.timings if readings.figure_name(t.code_hash, t.data_hash) not in found]
    if lost:
        raise UsageError(
            f"This checkout does not give {len(lost)} of the programs that were timed, such as "
            f"{lost[0].program}. Use the commit and compiler of the export, after `make peers`."
        )
    entries = [*found.values(), *indexing.probes(probes, archive).values()]
    files = {readings.PROGRAMS: export.read_bytes()}
    if calibration:
        files[readings.PROBE_FILE] = calibration.read_bytes()
    write(folder, files, entries, archive)
    return f"Kept {len(found)} programs and {len(entries) - len(found)} probes in {folder}."


def write(
    folder: Path, files: dict[str, bytes], entries: Sequence[readings.Indexed], archive: Archive
) -> None:
    """The index is last, since a folder counts only once it has one."""
    others = (each for path in readings.folders() for each in readings.Index.read(path).entries)
    folder.mkdir(parents=True, exist_ok=True)
    archive.save(each.program for each in (*others, *entries) if isinstance(each.program, str))
    index = readings.Index(entries=list(entries))
    for name, content in (files | {readings.INDEX: index.encode()}).items():
        output.replace(folder / name, content)


def _probes(path: Path) -> dict[str, float]:
    try:
        return readings.Probes.model_validate_json(path.read_bytes()).cycles()
    except (OSError, ValidationError):
        raise UsageError(f"{path} is not the output of `radixlab calibrate --json`.") from None


if __name__ == "__main__":
    try:
        if len(sys.argv) not in (3, 4):
            raise UsageError("Run `make readings NAME=zen6 EXPORT=FILE PROBES=FILE`.")
        print(add(sys.argv[1], *map(Path, sys.argv[2:])), "Now run `make record-peers scores`.")
    except RadixlabError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
