"""The command that measures this CPU."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import radixlab
from radixlab.cli.flags import Force, Fresh, Json, examples

if TYPE_CHECKING:
    from radixlab.api.calibrating import Calibration

commands = typer.Typer()


@commands.command(
    epilog=examples(
        "calibrate",
        "calibrate 'imul-*' '*-with-vpsrlq' --json",
        "calibrate --out mine.toml",
        "calibrate --core zen3 --out mine.toml",
    )
)
def calibrate(
    patterns: Annotated[
        list[str] | None, Argument(metavar="PATTERN", help="Probes to run. Default: all.")
    ] = None,
    core: Annotated[
        str | None,
        Option(metavar="C", help="The core to start from. Default: host, else the nearest."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write a core file for this CPU.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Also show the probes that agree.")] = False,
    as_json: Json = False,
    fresh: Fresh = False,
    force: Force = False,
) -> None:
    """Compare this CPU with a core file, or write one for it.

    Measures latencies, throughputs and port conflicts. It needs a quiet machine.
    """
    from radixlab.show import terminal

    with terminal.progress() as progress:
        result = radixlab.calibrate(
            *patterns or [], core=core, out=out, fresh=fresh, force=force, progress=progress
        )
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        print("\n".join(_report(result, every or bool(patterns))))


def _report(result: "Calibration", every: bool) -> Iterator[str]:
    counts = Counter(probe.verdict for probe in result.probes)
    yield f"{result.host} against {result.core}"
    yield (
        f"Probes: {counts['agrees']} agree, {counts['corrected']} corrected, "
        f"{counts['differs']} still differ, {counts['missing']} missing."
    )
    if shown := [probe for probe in result.probes if every or probe.verdict != "agrees"]:
        yield f"\n{'cycles each':32}{'this CPU':>9}{'model':>9}{'changed':>9}"
    for probe in shown:
        figures = (probe.host, probe.model, probe.calibrated)
        cells = "".join(f"{each:9.2f}" if each else f"{'missing':>9}" for each in figures)
        yield f"{probe.name:32}{cells}  {probe.verdict}"
        if probe.reason:
            yield fill(probe.reason, 80, initial_indent="  ", subsequent_indent="  ")
    yield "\nChanges:" if result.changes else "\nNo figure was found to change."
    for change in result.changes:
        after = change.after
        if change.key.count(".") == 1 and isinstance(after, dict):
            after = {key: value for key, value in after.items() if key != "source"}
        before = "" if change.before is None else f"{json.dumps(change.before)} -> "
        yield f"  {change.key}: {before}{json.dumps(after)}\n    by {', '.join(change.probes)}"
    if result.nop_rate:
        yield f"NOPs a cycle: {result.nop_rate}"
    if result.file:
        yield f"Written to {result.file}."
    for note in result.notes:
        prose, newline, command = note.partition("\n")
        yield "\n" + fill(prose, 80, break_long_words=False, break_on_hyphens=False)
        if newline:
            yield command
