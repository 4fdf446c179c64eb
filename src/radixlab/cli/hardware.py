"""The commands that share hardware timings between machines."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from radixlab.cli.flags import Force, Fresh, examples

_group = typer.Typer(
    help="Export this CPU's timings, or import other people's.",
    epilog=examples("hardware export i5-2500.json", "hardware import i5-2500.json"),
    no_args_is_help=True,
)
commands = typer.Typer()
commands.add_typer(_group, name="hardware")

File = Annotated[Path, Argument(metavar="FILE", help="The timings, as JSON.")]


@_group.command(
    epilog=examples(
        "hardware export i5-2500.json", "hardware export broadwell.json pornin --core haswell"
    )
)
def export(
    file: File,
    experiments: Annotated[
        list[str] | None, Argument(metavar="EXPERIMENT", help="Default: all but the costly ones.")
    ] = None,
    name: Annotated[
        str | None, Option(metavar="TEXT", help="Heads its columns. Default: the file's name.")
    ] = None,
    core: Annotated[
        str | None, Option(metavar="C", help="The model to stand beside. Default: this CPU's.")
    ] = None,
    fresh: Fresh = False,
    force: Force = False,
) -> None:
    """Time on this CPU what the tables run on its model."""
    from radixlab import hardware
    from radixlab.show import terminal

    with terminal.progress() as progress:
        machine = hardware.export(
            file,
            *experiments or [],
            name=name,
            core=core,
            fresh=fresh,
            force=force,
            progress=progress,
        )
    print(f"{terminal.machine(machine)}\nWritten to {file}.")


@_group.command(
    "import",
    epilog=examples("hardware import i5-2500.json", "hardware import hw.json --name 'Lab 3'"),
)
def import_file(
    file: File,
    name: Annotated[
        str | None, Option(metavar="TEXT", help="Heads its columns. Default: the exporter's.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace an import of the same name.")] = False,
) -> None:
    """Show a file's timings in the tables from now on."""
    from radixlab import hardware
    from radixlab.show import terminal

    print(terminal.machine(hardware.load(file, name, force=force)))
    print("Imported. Run `radixlab experiment` to see it in the tables.")


@_group.command("list", epilog=examples("hardware list"))
def list_imports() -> None:
    """Show what is imported."""
    from radixlab import hardware
    from radixlab.show import terminal

    found = "\n".join(map(terminal.machine, hardware.imports()))
    print(found or "Nothing is imported. Add a file with `radixlab hardware import FILE`.")


@_group.command(epilog=examples("hardware remove i5-2500"))
def remove(name: Annotated[str, Argument(metavar="NAME", help="As `list` shows it.")]) -> None:
    """Leave an import out of later tables."""
    from radixlab import hardware

    hardware.remove(name)
    print(f"Removed {name}.")
