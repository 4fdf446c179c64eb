"""Whether gem5 built the machine that was asked for.

Python accepts an object under any name, so a renamed parameter is dropped without a word. gem5's
config.ini lists only true parameters, as C++ gets them, and everything here is reached through
those of the CPU. config.json would not do: it shows a stray child like a parameter.
"""

import configparser
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Machine = Mapping[str, Any]
# What is compared, the value asked for, and gem5's.
_Pair = tuple[str, object, object]

_UNITS = {"KiB": 1 << 10, "MiB": 1 << 20}


@dataclass(frozen=True)
class _Object:
    """One that gem5 does not have answers every question with nothing."""

    sections: configparser.ConfigParser
    path: str

    def __getitem__(self, parameter: str) -> str:
        return self.sections.get(self.path, parameter, fallback="")

    def all(self, parameter: str) -> "list[_Object]":
        return [_Object(self.sections, path) for path in self[parameter].split()]

    def one(self, parameter: str) -> "_Object":
        return _Object(self.sections, self[parameter])

    def behind(self, port: str) -> "_Object":
        return _Object(self.sections, self[port].rpartition(".")[0])


def difference(machine: Machine, configuration: str) -> str | None:
    """The first way in which gem5's config.ini departs from `machine`."""
    sections = configparser.ConfigParser(interpolation=None, strict=False, delimiters=("=",))
    try:
        sections.read_string(configuration)
    except configparser.Error:
        return "its config.ini cannot be read"
    if not sections.has_section("system.cpu"):
        return "its config.ini has no CPU"
    for what, asked, found in _pairs(machine, sections):
        if _text(asked) != _text(found):
            return f"{what} should be {_text(asked)}, and is {_text(found) or 'missing'}"
    return None


def _text(value: object) -> str:
    """As config.ini spells it."""
    if isinstance(value, list | tuple):
        return " ".join(map(_text, value))
    if isinstance(value, str) and value[-3:] in _UNITS:
        return str(int(value[:-3]) * _UNITS[value[-3:]])
    return str(value).lower() if isinstance(value, bool) else str(value)


def _same(name: str, asked: Machine, found: _Object) -> Iterator[_Pair]:
    for key, value in asked.items():
        yield f"{key} of {name}", value, found[key]


def _pairs(machine: Machine, sections: configparser.ConfigParser) -> Iterator[_Pair]:
    system, cpu = _Object(sections, "system"), _Object(sections, "system.cpu")
    yield "the CPU", f"Base{machine['model']}CPU", cpu["type"]
    yield from (_o3 if machine["model"] == "O3" else _minor)(machine, cpu)
    yield from _same("the ISA", machine["isa"], cpu.one("isa"))
    yield "the cache line", machine["line_bytes"], system["cache_line_size"]
    for name, port in (("l1i", "icache_port"), ("l1d", "dcache_port")):
        yield from _same(name, machine[name], cpu.behind(port))
    yield from _predictor(machine, cpu.one("branchPred"))


def _o3(machine: Machine, cpu: _Object) -> Iterator[_Pair]:
    parameters, owner = dict(machine["cpu"]), cpu
    if queues := cpu.all("instQueues"):
        yield "the number of instruction queues", 1, len(queues)
        owner = queues[0]
        yield "the instruction queue's size", parameters.pop("numIQEntries"), owner["numEntries"]
    yield from _same("the CPU", parameters, cpu)
    units = owner.one("fuPool").all("FUList")
    yield "the number of functional units, a spare included,", len(machine["units"]) + 1, len(units)
    for number, (asked, unit) in enumerate(zip(machine["units"], units, strict=False)):
        name, operations = _unit_name(number, asked), unit.all("opList")
        yield f"count of {name}", asked.get("count", 1), unit["count"]
        yield f"the classes of {name}", _classes(asked), [each["opClass"] for each in operations]
        for wanted, operation in zip(asked["operations"], operations, strict=False):
            yield from _same(f"{wanted['opClass']} on {name}", wanted, operation)
    yield _spare(machine, [each["opClass"] for each in units[-1].all("opList")])


def _minor(machine: Machine, cpu: _Object) -> Iterator[_Pair]:
    def classes(holder: _Object) -> list[str]:
        return [each["opClass"] for each in holder.one("opClasses").all("opClasses")]

    yield from _same("the CPU", machine["cpu"], cpu)
    wanted = [unit for unit in machine["units"] for _ in range(unit.get("count", 1))]
    units = cpu.one("executeFuncUnits").all("funcUnits")
    yield "the number of functional units, a spare included,", len(wanted) + 1, len(units)
    for number, (asked, unit) in enumerate(zip(wanted, units, strict=False)):
        name, timings = _unit_name(number, asked), unit.all("timings")
        yield from _same(name, {key: asked[key] for key in ("opLat", "issueLat")}, unit)
        yield f"the classes of {name}", _classes(asked), classes(unit)
        yield f"the timed classes of {name}", _classes(asked), list(map(classes, timings))
        for operation, timing in zip(asked["operations"], timings, strict=False):
            figures = {key: value for key, value in operation.items() if key != "opClass"}
            yield from _same(f"{operation['opClass']} on {name}", figures, timing)
    yield _spare(machine, classes(units[-1]))


def _unit_name(number: int, unit: Machine) -> str:
    return f"unit {unit.get('port', number)}"


def _classes(unit: Machine) -> list[str]:
    return [each["opClass"] for each in unit["operations"]]


def _spare(machine: Machine, found: list[str]) -> _Pair:
    served = {name for unit in machine["units"] for name in _classes(unit)}
    return "the number of our classes on the spare unit", 0, len(served.intersection(found))


def _predictor(machine: Machine, predictor: _Object) -> Iterator[_Pair]:
    parts = predictor.all("conditionalBranchPred")
    conditional = parts[0] if parts else predictor
    kind = "TAGE" if "predictor" in machine else "TournamentBP"
    yield "the branch predictor", kind, conditional["type"]
    if "predictor" in machine:
        yield "TAGE's history", machine["predictor"]["history"], conditional.one("tage")["maxHist"]
    yield "the return stack", machine["return_stack"], predictor.one("ras")["numEntries"]
    if "btb_entries" in machine:
        yield "the BTB's size", machine["btb_entries"], predictor.one("btb")["numEntries"]
