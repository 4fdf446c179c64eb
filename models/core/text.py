"""A core as the text of one file that extends nothing, for a user to copy and change."""

import json
import re
from collections.abc import Iterator
from typing import Any

from radixlab.models.core import CORES, IDENTITY, load_core, read_core

# Each of these holds tables, which get headings of their own.
_FAMILIES = ("schedulers", "instructions")


def core_text(name_or_path: str) -> str:
    """A copy is another core, so it claims neither the original's CPUs nor its checks."""
    name = load_core(name_or_path).name
    content = read_core(name if name_or_path.strip().lower() == "host" else name_or_path)
    figures = {key: value for key, value in content.items() if key not in IDENTITY}
    heading = f"# A copy of {_value(name)}. The files in {CORES} name their sources in full."
    return "\n".join([heading, *toml_lines(figures, ()), ""])


def toml_lines(table: dict[str, Any], place: tuple[str, ...]) -> Iterator[str]:
    is_family = len(place) == 1 and place[0] in _FAMILIES
    headed = {k: v for k, v in table.items() if isinstance(v, dict) and (is_family or not place)}
    if place and not is_family:
        yield f"\n[{'.'.join(map(_key, place))}]"
    yield from (_pair(key, value) for key, value in table.items() if key not in headed)
    for key, inner in headed.items():
        yield from toml_lines(inner, (*place, key))


def _pair(key: str, value: object) -> str:
    return f"{_key(key)} = {_value(value)}"


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pair(*item) for item in value.items())} }}"
    return json.dumps(value, ensure_ascii=False)
