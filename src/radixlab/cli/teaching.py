"""The command that hands out the course."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from radixlab.cli.flags import Force, examples

commands = typer.Typer()


@commands.command(epilog=examples("lab ~/radixlab-course", "lab answers --solutions"))
def lab(
    folder: Annotated[Path, Argument(metavar="DIR", help="Made if it does not exist.")],
    solutions: Annotated[bool, Option("--solutions", help="Keep the worked answers.")] = False,
    force: Force = False,
) -> None:
    """Copy the course's notebooks for a student.

    A notebook that is in DIR already stays as it is, unless you give --force.
    """
    from radixlab.api import teaching

    copy = teaching.lab(folder, solutions=solutions, force=force)
    print(f"{copy}\nOpen them with: jupyter lab {shlex.quote(str(copy.folder))}")
