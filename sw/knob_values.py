"""The values that a search tries for the passes' options. The first of each row is the default.

In format 1 of sweep and experiment files, `variant = N` picks one from each row by the digits of N,
from the units up. So a row may grow at its end, and must not otherwise change.
"""

_Setting = dict[str, str]


def _row(key: str, *values: int | str) -> list[_Setting]:
    return [{key: str(value)} for value in values]


def _with(row: list[_Setting], key: str, switches: str) -> list[_Setting]:
    other = ("on" if each == "x" else "off" for each in switches)
    return [setting | {key: value} for setting, value in zip(row, other, strict=True)]


ROWS = (
    _row("lookahead", "auto", 1, 6, 12, 20, 32, 48, 96, 140, 200),
    _row("backward-window", "auto", 2, 4, 8, 12, 20, 30, 50, 80, 120),
    _row("borrowed-registers", "auto", 1, 2, 3, 4, 6, 8, 12, 16, 24),
    _with(_row("reserved-registers", "auto", *range(4), *range(5)), "other-priority", ".....xxxxx"),
    _row("jitter", 0, 2, 3, 4, 6, 8, 12, 16, 24, 48),
    _row("clean-weight", 8, 4, 5, 6, 10, 12, 16, 24, 40, 100),
    _row("equivalents", *range(10)),
    _with(_row("spill-noise", 0, 0, 1, 1, 2, 2, 4, 4, 8, 8), "other-assignment", ".x.x.x.x.x"),
    _row("noise-seed", *range(10)),
)
DEFAULTS = {key: value for row in ROWS for key, value in row[0].items()}


def of_variant(number: int) -> _Setting:
    """The options that differ from their defaults."""
    picked = (row[number // 10**place % 10] for place, row in enumerate(ROWS))
    return {key: value for each in picked for key, value in each.items() if value != DEFAULTS[key]}
