"""The settings of the passes that a search may vary. None leaves one to the core's strategy."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Literal

# Tuned settings are stored, so the numbers of the streams must stay.
_STREAMS = {"jitter": 4, "equivalents": 6, "spill_noise": 7}


@dataclass(frozen=True)
class Knobs:
    """sw/options.py describes each."""

    lookahead: int | None = None
    backward_window: int | None = None
    borrowed_registers: int | None = None
    reserved_registers: int | None = None
    other_priority: bool = False
    jitter: int = 0
    clean_weight: int = 8
    equivalents: int = 0
    spill_noise: int = 0
    other_assignment: bool = False
    noise_seed: int = 0

    def draws(self, knob: Literal["jitter", "equivalents", "spill_noise"]) -> Callable[[], float]:
        """The knob's own stream. Python keeps only `random()` the same in all its versions."""
        return Random(10 * self.noise_seed + _STREAMS[knob]).random


PLAIN = Knobs()
