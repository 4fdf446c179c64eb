"""What the notebooks need besides the commands' functions. docs/guides/teach.md lists it."""

from radixlab.course import plots
from radixlab.course.element import Element
from radixlab.course.exercises import check
from radixlab.course.facts import (
    bounds,
    core,
    instruction,
    mnemonics,
    primes,
    proves,
    published,
    recorded,
    sequence,
    source,
    variant,
)
from radixlab.course.plots import start
from radixlab.course.showing import attempt, grid, outcome, say, table
from radixlab.course.waves import waveform

__all__ = [
    "Element",
    "attempt",
    "bounds",
    "check",
    "core",
    "grid",
    "instruction",
    "mnemonics",
    "outcome",
    "plots",
    "primes",
    "proves",
    "published",
    "recorded",
    "say",
    "sequence",
    "source",
    "start",
    "table",
    "variant",
    "waveform",
]
