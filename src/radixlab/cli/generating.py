"""The commands that generate code or hardware, and run nothing."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import radixlab
from radixlab.cli.flags import (
    Backend,
    Core,
    Force,
    Form,
    Fresh,
    Json,
    Limbs,
    Options,
    Prime,
    examples,
    note_reshaping,
    parse_options,
)

commands = typer.Typer()


@commands.command(
    epilog=examples("prove --backend avx", "prove --backend avx --option chain=single")
)
def prove(
    backend: Backend = None,
    prime: Prime = None,
    limbs: Limbs = None,
    form: Form = None,
    options: Options = None,
    core: Annotated[
        str | None, Option(metavar="C", help="To schedule for. Default: one that runs the kernel.")
    ] = None,
) -> None:
    """Prove a kernel, and show each limb's range."""
    from radixlab import display

    chosen = parse_options(options)
    display.proof(
        radixlab.prove(
            backend=backend, prime=prime, limbs=limbs, form=form, options=chosen, core=core
        )
    )


@commands.command(epilog=examples("build --backend avx --core sandybridge --out lib"))
def build(
    out: Annotated[Path, Option(metavar="DIR", help="Where the files go.")],
    backend: Backend = None,
    prime: Prime = None,
    limbs: Limbs = None,
    form: Form = None,
    options: Options = None,
    core: Core = None,
    force: Force = False,
) -> None:
    """Write the assembly, radixlab.h and libradixlab.a."""
    from radixlab import display

    chosen = parse_options(options)
    written = radixlab.build(
        out,
        backend=backend,
        prime=prime,
        limbs=limbs,
        form=form,
        options=chosen,
        core=core,
        force=force,
    )
    note_reshaping(options)
    print(display.build(written))


@commands.command(
    epilog=examples(
        "unit", "unit --option lanes=4 --option width=52 --json", "unit --option depth=3 --out hdl"
    )
)
def unit(
    core: Annotated[
        str | None, Option(metavar="C", help="A core with a vmul unit. Default: u74-vmul.")
    ] = None,
    options: Options = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the SystemVerilog, and synthesise nothing.")
    ] = None,
    as_json: Json = False,
    fresh: Fresh = False,
    force: Force = False,
) -> None:
    """Show the vmul unit's area and clock, or export it."""
    from radixlab import display

    report = radixlab.unit(
        core=core, options=parse_options(options), out=out, fresh=fresh, force=force
    )
    print(report.to_json() if as_json else display.unit(report))
