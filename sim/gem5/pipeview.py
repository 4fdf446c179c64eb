"""gem5's O3PipeView trace as data."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

_TICKS_PER_CYCLE = 1000
_RECORD = re.compile(
    r"O3PipeView:fetch:\d+:(?P<address>0x\w+):\d+:(?P<number>\d+):(?P<text>.*)\n"
    r"O3PipeView:decode:\d+\n"
    r"O3PipeView:rename:(?P<renamed>\d+)\n"
    r"O3PipeView:dispatch:\d+\n"
    r"O3PipeView:issue:(?P<started>\d+)\n"
    r"O3PipeView:complete:(?P<completed>\d+)\n"
    r"O3PipeView:retire:(?P<retired>\d+)"
)


class Row(NamedTuple):
    """A micro-op that was committed. Times are cycles, and never decrease from left to right."""

    address: int
    text: str
    renamed: int
    started: int
    completed: int
    retired: int


def rows(trace: str) -> list[Row]:
    """In program order, with none missing in between."""
    records = sorted(_RECORD.finditer(trace), key=lambda each: int(each["number"]))
    return [_row(each) for each in _unbroken(records) if int(each["retired"])]


def _unbroken(records: Sequence[re.Match[str]]) -> list[re.Match[str]]:
    """gem5 prints a micro-op when it forgets it, so there are holes at either end of a trace."""
    runs = groupby(enumerate(records), lambda pair: int(pair[1]["number"]) - pair[0])
    return max(([record for _, record in run] for _, run in runs), key=len, default=[])


def _row(record: re.Match[str]) -> Row:
    times = [0]
    for name in ("renamed", "started", "completed", "retired"):
        # A stage that the micro-op skipped has the time 0.
        times.append(max(times[-1], int(record[name]) // _TICKS_PER_CYCLE))
    return Row(int(record["address"], 16), " ".join(record["text"].split()), *times[1:])
