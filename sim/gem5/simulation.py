"""One run of gem5 on a described machine, for either method."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from radixlab.models.errors import UnavailableError, UsageError
from radixlab.models.output import Folder
from radixlab.sim.gem5 import composing, launcher, readback

# Of the timed part, so many instructions of a kept run are traced.
TRACED = 6_000
TRACE, RERUN, LISTING = "o3pipeview.txt", "rerun.sh", "listing.txt"
_OUTPUTS = ("stats.txt", "config.ini", "result.json")
ALWAYS_KEPT = ("program", launcher.SCRIPT, RERUN, *_OUTPUTS)


@dataclass(frozen=True)
class Outcome:
    """What a run left: the script's `result`, the program's output, and gem5's stats.txt."""

    result: Mapping[str, Any]
    output: bytes
    statistics: str


def simulate(
    name: str,
    isa: str,
    machine: Mapping[str, Any],
    plan: Mapping[str, Any],
    files: Mapping[str, bytes],
    keep: Path | None = None,
) -> Outcome:
    """Runs `files["program"]`, which is code for `isa`. Messages speak of `name`.

    script/calls.py and script/stretch.py say what the two kinds of `plan` hold.
    """
    gem5 = launcher.require_built(isa)
    if keep and machine["model"] == "O3":
        plan = {**plan, "traced": TRACED}
    inputs = {**files, launcher.SCRIPT: composing.script(machine, plan).encode()}
    left = gem5.run(inputs, name)
    if difference := readback.difference(machine, left.get("config.ini", b"").decode()):
        raise UnavailableError(
            f"gem5 {gem5.version} did not build the machine that radixlab asked for: {difference}. "
            f"Use a gem5 from 24.0 to 25.1 in place of {gem5.path}."
        )
    result = json.loads(left["result.json"])
    if stopped := result.get("stopped"):
        raise UsageError(f"gem5 stopped before {name} had finished: {stopped}.")
    if keep:
        outputs = {file: left[file] for file in (*_OUTPUTS, TRACE) if file in left}
        Folder(keep).write({"gem5": inputs | outputs | {RERUN: _rerun(gem5).encode()}})
    return Outcome(result, left.get("output", b""), left.get("stats.txt", b"").decode())


def _rerun(gem5: launcher.Gem5) -> str:
    return (
        "# Run this with sh. gem5 writes into m5out/, so the files here stay as they are.\n"
        f'cd "$(dirname "$0")" && exec {shlex.join(gem5.command)}\n'
    )
