"""One stand-alone configuration script, from the parts in script/ and a machine."""

import ast
import json
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from radixlab.sim.program import cache

_PARTS = Path(__file__).with_name("script")
_WIDTH = 100
_HEAD = '''"""A gem5 configuration for 24.0 to 25.1, written by radixlab. It needs only gem5.

It runs `program`, from this folder, on MACHINE. The parameters have their names of gem5 24.0.
"""'''
_MAIN = """if __name__ == "__m5_main__":
    report(lambda: run(make_cpu(MACHINE), MACHINE, PLAN))"""


def digest() -> str:
    """A hash of all that goes into a script, other than the machine and the plan."""
    return cache.code_digest(_PARTS)


def identifying() -> str:
    return (_PARTS / "identify.py").read_text()


def script(machine: Mapping[str, Any], plan: Mapping[str, Any]) -> str:
    """It holds only the CPU and the way of timing that this run uses."""
    timing = "stretch" if "end" in plan else "calls"
    names = (machine["model"].lower(), "system", "stepping", timing)
    parts = [_split(_PARTS / f"{name}.py") for name in names]
    imports = sorted({line for lines, _ in parts for line in lines}, key=_import_order)
    groups = ["\n".join(lines) for _, lines in groupby(imports, lambda line: "m5" in line)]
    data = [f"{name} = {_literal(value)}" for name, value in (("MACHINE", machine), ("PLAN", plan))]
    top = "\n\n".join([_HEAD, *groups, *data])
    return "\n\n\n".join([top, *(body for _, body in parts), _MAIN]) + "\n"


def _split(part: Path) -> tuple[list[str], str]:
    """A part's imports, less those of other parts, and the text that follows them."""
    text = part.read_text()
    nodes = [each for each in ast.parse(text).body if isinstance(each, ast.Import | ast.ImportFrom)]
    outer = [line for line in map(ast.unparse, nodes) if not line.startswith("from radixlab")]
    return outer, "\n".join(text.splitlines()[nodes[-1].end_lineno :]).strip()


def _import_order(line: str) -> tuple[bool, bool, str]:
    return "m5" in line, line.startswith("from"), line


def _literal(value: Any, indent: int = 0, taken: int = 10) -> str:
    """Python for plain data. What does not fit behind `taken` columns gets a line an item."""
    if isinstance(value, Mapping):
        items, brackets = [(f"{json.dumps(key)}: ", each) for key, each in value.items()], "{}"
    elif isinstance(value, list | tuple):
        items, brackets = [("", each) for each in value], "[]"
    else:
        return json.dumps(value) if isinstance(value, str) else repr(value)
    inner = indent + 4
    shown = [key + _literal(each, inner, inner + len(key)) for key, each in items]
    flat = ", ".join(shown)
    if "\n" not in flat and taken + len(flat) + 3 <= _WIDTH:
        return brackets[0] + flat + brackets[1]
    lines = "".join(f"{' ' * inner}{each},\n" for each in shown)
    return f"{brackets[0]}\n{lines}{' ' * indent}{brackets[1]}"
