"""Cores that are better in one respect, chosen by what the program uses and waits for."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from radixlab.api.explaining.bounds import Bounds, port_name
from radixlab.api.explaining.subject import Subject, side_by_side
from radixlab.models.core import Core, InOrderCore, OutOfOrderCore
from radixlab.models.errors import UsageError
from radixlab.models.vmul import isa as vmul
from radixlab.sim.pipeline import model
from radixlab.sim.uops.split import is_vector_register

LATENCIES, PORTS = 3, 2
# A buffer, or a penalty, is tried if it loses this share of the issue slots.
NOTICEABLE = 0.01

Changes = dict[str, object]
Idea = tuple[str, Changes]
_REGISTERS = ("integer", "vector", "flag")
_LARGEST = 4096  # of a buffer; it also stands for no limit


@dataclass(frozen=True)
class Outcome:
    """`changes` is the argument of `Core.override`."""

    change: str
    changes: Changes
    cycles: float


def outcomes(subject: Subject, bounds: Bounds) -> list[Outcome]:
    """The fastest first."""
    core, better = subject.core, {}
    ideas = dict((*_latencies(subject), *_ports(core, bounds), *_widths(core), *_buffers(subject)))
    for change, changes in ideas.items():
        with suppress(UsageError):  # The figure is already as large as a core file can make it.
            better[change] = core.override(changes)
    times = side_by_side(lambda each: model.simulate(subject.trace, each).cycles, better.values())
    found = (
        Outcome(change, ideas[change], cycles / subject.repeats)
        for change, cycles in zip(better, times, strict=True)
    )
    return sorted(found, key=lambda outcome: outcome.cycles)


def _figure(core: Core, key: str) -> int:
    value: Any = core
    for part in key.split("."):
        value = value[part] if isinstance(value, dict) else getattr(value, part)
    return int(value or 0)


def _doubled(core: Core, *keys: str) -> Changes:
    return {key: min(2 * _figure(core, key), _LARGEST) for key in keys}


def _latencies(subject: Subject) -> Iterator[Idea]:
    """Halves those on which the most cycles are spent."""
    core, trace, group = subject.core, subject.trace, cache(subject.core.group)
    keys = {id(each): key for key, each in core.instructions.items() if "." not in key}
    uses: dict[str, Counter[str]] = {}
    for instruction, count in zip(trace.instructions, trace.counts().tolist(), strict=True):
        found = {}
        if custom := vmul.INSTRUCTIONS.get(instruction.mnemonic):
            found = {"unit.depth": "multiplier"} if custom.pipe == "multiplier" else {}
        elif key := keys.get(id(group(instruction.mnemonic, instruction.form))):
            found = {f"instructions.{key}.latency": instruction.mnemonic}
        if instruction.load_bytes and not custom:
            kind = _load_kind(core, instruction.form, instruction.reads + instruction.writes)
            found[f"memory.{kind}_latency"] = kind.replace("_", " ")
        for key, name in found.items():
            uses.setdefault(key, Counter())[name] += count
    if subject.profile.events["forwarded_loads"]:
        for key in ("memory.forward_latency", "memory.vector_forward_latency"):
            if key.replace("forward", "load") in uses:
                name = key.removeprefix("memory.").removesuffix("_latency").replace("_", " ")
                uses[key] = Counter(
                    {f"{name}ing": round(subject.profile.events["forwarded_loads"])}
                )
    spent = Counter({key: n.total() * (_figure(core, key) - 1) for key, n in uses.items()})
    for key, _ in (+spent).most_common(LATENCIES):
        now, ((name, _),) = _figure(core, key), uses[key].most_common(1)
        yield f"{name} latency {now} → {now // 2}", {key: now // 2}


def _load_kind(core: Core, form: str, registers: tuple[str, ...]) -> str:
    if core.memory.vector_load_latency and any(map(is_vector_register, registers)):
        return "vector_load"
    return "float_load" if form.startswith("f,") and core.memory.float_load_latency else "load"


def _ports(core: Core, bounds: Bounds) -> Iterator[Idea]:
    # No core file can double a pipe of the vmul unit, or the one unit of an out-of-order uop.
    single = set(core.unit.ports if core.unit else ())
    if not core.in_order:
        single |= {port for group in core.instructions.values() for port in core.expand(group.unit)}
    used = [port for port, load in bounds.ports.items() if load and port not in single]
    for port in sorted(used, key=bounds.ports.__getitem__, reverse=True)[:PORTS]:
        yield f"a second {port_name(port)}", _with_twin(core, port)
    if core.unit and core.unit.issue_width == 1:
        yield "the unit takes 2 a cycle", {"unit.issue_width": 2}


def _with_twin(core: Core, port: str) -> Changes:
    """Wherever the port is declared or may be used, so is another."""
    twin = f"{port}_twin"

    def joined(ports: tuple[str, ...]) -> tuple[str, ...]:
        return (*ports, twin) if port in ports else ports

    def walk(table: dict[str, Any], path: str) -> Iterator[tuple[str, object]]:
        for key, value in table.items():
            if isinstance(value, dict):
                yield from walk(value, f"{path}{key}.")
            elif key == "uops" and any(port in uop for uop in value):
                yield path + key, tuple(map(joined, value))
            elif (key.endswith(("ports", "unit")) or path == "port_groups.") and port in (
                value or ()
            ):
                yield path + key, joined(value)

    return dict(walk(core.model_dump(), ""))


def _widths(core: Core) -> Iterator[Idea]:
    width = core.issue_width
    wider = f"issue width {width} → {width + 1}"
    if isinstance(core, InOrderCore):
        # Its ports are its issue slots, so one more of those is of no use alone.
        first = core.issue.ports[0]
        changes = {"issue.width": width + 1} | _doubled(core, "front_end.fetch_bytes")
        yield f"{wider}, with a second {port_name(first)}", changes | _with_twin(core, first)
        return
    assert isinstance(core, OutOfOrderCore)
    supply = ["front_end.decode_width", *["uop_cache.width"] * bool(core.uop_cache)]
    stages = ("rename.width", "retire.width", *supply)
    yield wider, {key: max(_figure(core, key), width + 1) for key in stages}
    supply += ["front_end.fetch_bytes", "front_end.predecode_width", "front_end.predecode_queue"]
    yield "front end twice as wide", _doubled(core, *supply)


def _buffers(subject: Subject) -> Iterator[Idea]:
    core, slots, events = subject.core, subject.profile.slots, subject.profile.events
    schedulers = core.schedulers if isinstance(core, OutOfOrderCore) else ()
    remedies = {
        "scheduler full": ("scheduler", *(f"schedulers.{name}.size" for name in schedulers)),
        "reorder buffer full": ("reorder buffer", "retire.reorder_buffer"),
        "no free register": ("registers", *(f"retire.{kind}_registers" for kind in _REGISTERS)),
        "load buffer full": ("load buffer", "memory.load_buffer"),
        "store buffer full": ("store buffer", "memory.store_buffer"),
        "vector queue full": ("vector queue", "vector.queue"),
    }
    least = NOTICEABLE * sum(slots.values())
    for cause, (name, *keys) in remedies.items():
        if slots[cause] >= least:
            yield f"{name} doubled", _doubled(core, *keys)
    if slots["mispredicted branch"] >= least:
        now = core.branches.mispredict_penalty
        yield f"misprediction penalty {now} → {now // 2}", {"branches.mispredict_penalty": now // 2}
    if isinstance(core, OutOfOrderCore) and core.uop_cache and events["decoded_instructions"]:
        yield "uop cache doubled", _doubled(core, "uop_cache.sets")
    for key, name in (("l1d", "data cache"), ("l1i", "instruction cache")):
        if (
            events[f"{key}_misses"] * _figure(core, f"{key}.miss_penalty") * core.issue_width
            > least
        ):
            yield f"{name} doubled", _doubled(core, f"{key}.kilobytes")
