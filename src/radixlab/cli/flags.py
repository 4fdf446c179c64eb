"""The flags that commands share."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from radixlab.models.errors import UsageError


def examples(*commands: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  radixlab {command}" for command in commands)


Operation = Annotated[str | None, Argument(metavar="OP", help="See `radixlab list`.")]
Source = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE",
        help="C or assembly that defines void bench(void). Several are linked together.",
    ),
]
Link = Annotated[list[str] | None, Option(metavar="LIB", help="A library for --source.")]
Peer = Annotated[str | None, Option(metavar="NAME", help="This library's OP. See `radixlab list`.")]
ScheduleFor = Annotated[
    str | None, Option(metavar="C", help="The core to generate code for. Default: --core.")
]
Latency = Annotated[bool, Option("--latency", help="Feed each result to the next call.")]
Backend = Annotated[str | None, Option(metavar="B", help="Default: one that suits the core.")]
Prime = Annotated[
    str | None,
    Option(metavar="P", help="Any odd prime below 2^768. Default: a protocol's own, or 2^255-19."),
]
Limbs = Annotated[int | None, Option(metavar="N", help="Limbs per element, which sets the radix.")]
Form = Annotated[str | None, Option(metavar="F", help="The form of the limbs.")]
Options = Annotated[
    list[str] | None, Option("--option", metavar="KEY=VALUE", help="See `radixlab list`.")
]
Core = Annotated[
    str | None,
    Option(
        metavar="C",
        help="A name, a TOML file, or host. Default: host, else sandybridge, haswell or skylake; "
        "for RISC-V, u74, x280 or u74-vmul.",
    ),
]
Engine = Annotated[
    str,
    Option(
        metavar="E",
        help="pipeline, gem5 or llvm-mca (simulated), cosim (with the vmul unit's RTL), "
        "native (this CPU) or spike (counts only).",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Fresh = Annotated[bool, Option("--fresh", help="Measure again instead of using the cache.")]
Force = Annotated[bool, Option("--force", help="Replace files that you wrote or changed.")]


def parse_options(options: list[str] | None) -> dict[str, str]:
    parsed: dict[str, str] = {}
    for option in options or []:
        key, equals, value = (part.strip() for part in option.partition("="))
        if not equals:
            raise UsageError(f"--option takes KEY=VALUE, such as carries=off, not '{option}'.")
        if parsed.setdefault(key, value) != value:
            raise UsageError(f"--option gives '{key}' two values. Keep one.")
    return parsed


def note_reshaping(options: list[str] | None) -> None:
    """For the commands whose output has no place for the core's name."""
    from radixlab.experiments import units

    if shape := units.spell(units.shape(parse_options(options))):
        print(f"Note: this is for the core's unit reshaped to {shape}.", file=sys.stderr)
