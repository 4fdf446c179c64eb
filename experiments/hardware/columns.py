"""Which cells of a table a machine can stand beside, and the columns that its timings make."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from radixlab.experiments.hardware.machine import Machine, data_hash
from radixlab.experiments.table import computed
from radixlab.experiments.table import definition as declared
from radixlab.experiments.table.cells import RowCells, Run, on_gem5
from radixlab.experiments.table.choices import core_named, engine_of
from radixlab.experiments.table.results import Cell, Heading, Table
from radixlab.models.errors import UsageError

_OF_CYCLES = ("per-call", "per-element", "latency", "throughput")


def modelled(
    definition: declared.Definition, rows: Sequence[RowCells], core: str
) -> Iterator[tuple[declared.Measured, int, Run]]:
    """The column, row number and run of each cell in which the pipeline engine times that core.

    The exporter times these programs, and the importer looks for them. A core that a row has
    changed has another name, and no hardware.
    """
    models = (c for c in definition.columns if isinstance(c, declared.Measured) and _is_model(c))
    return _on_core(models, rows, core)


def _on_core(
    columns: Iterable[declared.Measured], rows: Sequence[RowCells], core: str
) -> Iterator[tuple[declared.Measured, int, Run]]:
    for column in columns:
        for number, row in enumerate(rows):
            with suppress(UsageError):  # The model's own cell says why it has no figure.
                if core_named(str(column.core or row.row.core)).name == core:
                    run = row.run(column)
                    if run and run.core and run.core.name == core:
                        yield column, number, run


def _is_model(column: declared.Measured) -> bool:
    return engine_of(column) == "pipeline" and column.quantity in _OF_CYCLES


def added(
    table: Table, definition: declared.Definition, rows: Sequence[RowCells], machine: Machine
) -> Table:
    """The table with the machine's figures, and the model's gap, after each group with its model.

    A gem5 column that is recorded for the machine's core is repeated there for that core, whatever
    this CPU is. The table's first lines are those of `rows`.
    """
    found: dict[str, dict[int, Cell]] = {}
    for column, number, run in modelled(definition, rows, machine.core):
        cell = _cell(machine, run, column, table.rows[number].cells[column.key])
        found.setdefault(column.key, {})[number] = cell
    replays: dict[str, dict[int, Cell]] = {}
    for column, number, run in _on_core(_recorded(definition), rows, machine.core):
        replay = replays.setdefault(column.key, {})[number] = rows[number].cell(column)
        found.setdefault(column.key, {})[number] = _cell(machine, run, column, replay)
    matched = any(cell.value is not None for cells in found.values() for cell in cells.values())
    if not (matched or (found and table.name in machine.tables)):
        return table
    headings: list[Heading] = []
    columns = {c.key: [line.cells[c.key] for line in table.rows] for c in table.columns}
    for _, members in groupby(table.columns, lambda column: column.group):
        group = list(members)
        models = [column for column in group if column.key in found]
        headings += group
        for model in models:
            hardware, gap = _headings(machine, model, alone=len(models) == 1)
            simulated = columns[model.key]
            if model.key in replays:
                again, gap = _on_its_core(machine, model, hardware, gap)
                simulated = columns[again.key] = _whole_column(
                    table, definition, replays[model.key]
                )
                headings.append(again)
            headings += [hardware, gap]
            columns[hardware.key] = _whole_column(table, definition, found[model.key])
            columns[gap.key] = _gaps(table, definition, simulated, columns[hardware.key])
    ordered = [
        row.model_copy(update={"cells": {each.key: columns[each.key][at] for each in headings}})
        for at, row in enumerate(table.rows)
    ]
    imports = [*table.imports, machine.origin()]
    return table.model_copy(update={"columns": headings, "rows": ordered, "imports": imports})


def _recorded(definition: declared.Definition) -> Iterator[declared.Measured]:
    for column in definition.columns:
        if on_gem5(column) and column.record_for and column.quantity in _OF_CYCLES:
            yield from column.as_recorded()


def _gaps(
    table: Table, definition: declared.Definition, model: Sequence[Cell], hardware: Sequence[Cell]
) -> list[Cell]:
    """The summaries stand among the table's rows in the order of the file."""
    summaries = (row for row in definition.rows if isinstance(row, declared.SummaryRow))
    gaps = list(map(computed.gap, model, hardware))
    for at, line in enumerate(table.rows):
        if line.kind == "summary":
            row = next(summaries)
            members = [gaps[n] for n, each in enumerate(table.rows) if each.part in row.parts]
            gaps[at] = computed.summary(row, members)
        elif line.kind == "difference":
            gaps[at] = Cell()
    return gaps


def _cell(machine: Machine, run: Run, column: declared.Measured, model: Cell) -> Cell:
    if model.value is None:  # Then there are no bytes to compare.
        return Cell(missing=model.missing)
    code = model.provenance["code_hash"]
    for timing in machine.timings:
        with suppress(UsageError):  # A library that is absent here cannot be compared.
            if timing.code_hash == code and timing.data_hash == data_hash(run.program):
                origin = machine.model_dump(include={"cpu", "created", "radixlab", "compiler"})
                return Cell(
                    value=run.figure(timing.cycles / run.repeats, column.quantity),
                    notes=tuple(f"{machine.name}: {note}" for note in timing.notes),
                    provenance={"imported": machine.name, "beside": column.key}
                    | {"core": machine.core, **origin}
                    | timing.model_dump(exclude={"notes"}),
                )
    return Cell(
        missing=f"{machine.name} has no timing of these bytes. It could not time this program, or "
        "its radixlab, compiler or library made another."
    )


def _whole_column(
    table: Table, definition: declared.Definition, found: dict[int, Cell]
) -> list[Cell]:
    """The rows that compare two others come last, in the order of the file."""
    own = [row.label for row in table.rows if row.kind != "difference"]
    cells = [found.get(number, Cell()) for number in range(len(own))]
    return cells + [
        computed.gap(cells[own.index(row.of)], cells[own.index(row.against)])
        for row in definition.rows
        if isinstance(row, declared.DifferenceRow)
    ]


def _headings(machine: Machine, model: Heading, alone: bool) -> tuple[Heading, Heading]:
    key = f"{model.key}@{machine.name}"
    group = f"{model.group}, imported: {machine.name}".removeprefix(", ")
    return (
        Heading(
            key=key,
            group=group,
            title="hardware" if alone else model.title,
            kind="imported",
            method=f"The bytes of {model.key} on the native engine. {machine.origin()}",
            decimals=model.decimals,
        ),
        Heading(
            key=f"{model.key} gap@{machine.name}",
            group=group,
            title="gap",
            kind="difference",
            method=f"By how many percent {model.key} exceeds {key}.",
            decimals=1,
        ),
    )


def _on_its_core(
    machine: Machine, model: Heading, hardware: Heading, gap: Heading
) -> tuple[Heading, Heading]:
    """The headings of a gem5 column that is repeated for the machine's core, and of its gap."""
    key = f"{model.key} model@{machine.name}"
    method = f"As {model.key}, on core {machine.core}."
    again = model.model_copy(update={"key": key, "group": hardware.group, "method": method})
    compares = f"By how many percent {key} exceeds {hardware.key}."
    return again, gap.model_copy(update={"method": compares})
