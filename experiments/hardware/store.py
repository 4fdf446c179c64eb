"""The imported machines, one file each. They are not in the cache, which may be emptied."""

import logging
import os
from pathlib import Path

import platformdirs

from radixlab.experiments.hardware.machine import Machine, checked_name, read
from radixlab.experiments.recorded.ledger import short_hash
from radixlab.models import output
from radixlab.models.errors import UsageError

MAX_IMPORTS = 20


def folder() -> Path:
    if chosen := os.environ.get("RADIXLAB_HARDWARE"):
        return Path(chosen).expanduser()
    return platformdirs.user_data_path("radixlab") / "hardware"


def machines() -> list[Machine]:
    found = []
    for path in _stored():
        try:
            found.append(read(path))
        except UsageError as error:
            logging.getLogger("radixlab").warning("%s Delete it, and import it again.", error)
    return sorted(found, key=lambda machine: machine.name)


def add(machine: Machine, name: str | None = None, force: bool = False) -> Machine:
    """Only `force` replaces other timings."""
    name = checked_name(machine.name if name is None else name)
    machine, path = machine.model_copy(update={"name": name}), _path(name)
    if path.exists() and path.read_bytes() != machine.encode() and not force:
        raise UsageError(
            f"Other timings are already imported as '{name}'. Give these another --name, or "
            "replace those with --force."
        )
    if not path.exists() and len(_stored()) >= MAX_IMPORTS:
        raise UsageError(
            f"Tables hold at most {MAX_IMPORTS} imports. Run `radixlab hardware remove` first."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    output.replace(path, machine.encode())
    return machine


def remove(name: str) -> None:
    if not (path := _path(name)).exists():
        known = ", ".join(machine.name for machine in machines()) or "none"
        raise UsageError(f"Nothing is imported as {name[:60]!r}. The imports are: {known}.")
    path.unlink()


def _stored() -> list[Path]:
    return sorted(folder().glob("import-*.json"))


def _path(name: str) -> Path:
    """A stranger's name for a machine never becomes part of a path."""
    return folder() / f"import-{short_hash(' '.join(name.split()).casefold())}.json"
