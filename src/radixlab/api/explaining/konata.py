"""Version 4 of the Kanata log format, which the Konata viewer reads."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from radixlab.api.explaining.stages import STAGES, Stage


def log(
    frame: pd.DataFrame,
    producers: Sequence[Sequence[int]],
    seal: str,
    stages: Sequence[Stage] = STAGES,
) -> str:
    """Commands are separated by tabs, and time only goes forward. A stage ends the one before."""
    commands: dict[int, list[tuple[object, ...]]] = defaultdict(list)
    for number, row in enumerate(frame.to_dict("records")):
        details = " | ".join(filter(None, (row[k] for k in ("function", "phase", "port", "note"))))
        if number == 0:  # The format has no comments.
            details += f" | {seal}"
        commands[row["issued"]] += [
            ("I", number, row["position"], 0),
            ("L", number, 0, " ".join(row["text"].split())),
            ("L", number, 1, " ".join(details.split())),
        ]
        for stage in stages:
            if row[stage.end] > row[stage.start]:
                commands[row[stage.start]].append(("S", number, 0, stage.konata))
        commands[row["dispatched"]] += [("W", number, source, 0) for source in producers[number]]
        commands[row["retired"]].append(("R", number, number, 0))
    lines: list[tuple[object, ...]] = [("Kanata", "0004"), ("C=", 0)]
    now = 0
    for cycle, due in sorted(commands.items()):
        lines += [("C", cycle - now)] * (cycle > now) + due
        now = cycle
    return "".join("\t".join(map(str, line)) + "\n" for line in lines)
