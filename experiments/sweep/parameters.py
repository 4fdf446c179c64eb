"""Checking the keys and values that a sweep changes in its cores."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from radixlab.models.core import Core
from radixlab.models.errors import UsageError
from radixlab.models.names import resolve

_NOT_FIGURES = {"format", "name", "description", "cpuid", "checked_against", "source"}
# These list only the exceptions, so a key may be new. The schema checks it.
_OPEN_TABLES = ("latency_from", "latency_to")


def flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys, whether or not TOML has made nested tables of them."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def spell_key(typed: str, cores: Sequence[Core]) -> str:
    """The key as core files spell it. One of the cores must have it."""
    found: list[Any] = [core.model_dump() for core in cores]
    path: list[str] = []
    parts = typed.split(".")
    for part in parts:
        if path and path[-1] in _OPEN_TABLES:
            if len(parts) > len(path) + 1:
                raise UsageError(f"{'.'.join([*path, part])} has no keys.")
            return ".".join([*path, part.strip().lower()])
        tables = [table for table in found if isinstance(table, dict)]
        if not tables:
            raise UsageError(f"{'.'.join(path)} has no keys in these cores.")
        known = [key for table in tables for key in table if key not in _NOT_FIGURES]
        path.append(resolve(part, known, "key"))
        found = [table[path[-1]] for table in tables if path[-1] in table]
    if any(isinstance(value, dict) for value in found):
        raise UsageError("This is a table. Name one of its keys, as in retire.reorder_buffer.")
    return ".".join(path)


def check_values(axes: Mapping[str, list[Any]], cores: Sequence[Core]) -> None:
    """A value that suits only some cores makes infeasible rows. One that suits none is a slip."""
    firsts = {key: values[0] for key, values in axes.items()}
    for key, values in axes.items():
        for value in values:
            # A port that one parameter names may be declared by another.
            trials = [(core, others | {key: value}) for others in ({}, firsts) for core in cores]
            if all(_refusal(*trial) for trial in trials):
                nested = ' A list as one value goes in a list: [["p1", "p0"]].' * ("uops" in key)
                reason = _refusal(*trials[0])
                raise UsageError(f"No core takes {key} = {str(value)[:80]}. {reason}{nested}")


def _refusal(core: Core, changes: Mapping[str, object]) -> str:
    try:
        core.override(changes)
    except UsageError as error:
        return str(error)
    return ""
