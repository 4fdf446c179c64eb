"""The stages of a timeline, as each of its views names and draws them."""

from typing import NamedTuple


class Stage(NamedTuple):
    """It lasts from the time `start` to the time `end`, which are columns of `Timeline.frame`."""

    meaning: str
    start: str
    end: str
    colour: str
    letter: str
    konata: str


STAGES = (
    Stage("issued, not yet ready", "issued", "ready", "#c9d3de", ".", "Is"),
    Stage("ready, waiting for a port", "ready", "dispatched", "#e69f00", "=", "Rdy"),
    Stage("executing", "dispatched", "completed", "#1f5fa8", "E", "X"),
    Stage("done, waiting to retire", "completed", "retired", "#cfe6d2", "-", "Cm"),
)
# gem5's trace does not say when a micro-op's operands were ready.
GEM5_STAGES = (
    STAGES[0]._replace(meaning="renamed, waiting for operands or a unit", end="dispatched"),
    *STAGES[2:],
)
