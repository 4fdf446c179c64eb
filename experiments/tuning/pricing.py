"""The pipeline model as the cost of a search among one kernel's settings."""

import math
from collections.abc import Callable
from dataclasses import replace

from radixlab.models.core import Core
from radixlab.models.errors import ProofError, UnavailableError, UsageError
from radixlab.sim import engines
from radixlab.sim.measurement import Measurement
from radixlab.sw.kernels import proof
from radixlab.sw.knob_values import DEFAULTS
from radixlab.sw.library import search
from radixlab.sw.operations.kinds.base import Operation
from radixlab.sw.representation import KernelSpec


class Prices:
    """A setting names what differs from `spec`, which must itself be one that can be generated."""

    def __init__(
        self,
        operation: Operation,
        spec: KernelSpec,
        core: Core,
        progress: Callable[[int, float], None] | None = None,
    ) -> None:
        self.operation, self.spec, self.core, self.progress = operation, spec, core, progress
        self.start = (
            f"{spec.backend} {search.spelled({key: spec.options[key] for key in DEFAULTS})}"
        )
        self.measured: dict[KernelSpec, Measurement] = {}
        self.refused: set[KernelSpec] = set()
        self._fewest = math.inf
        self(self.start)

    @property
    def tried(self) -> int:
        return len(self.measured) + len(self.refused)

    def spec_of(self, setting: str) -> KernelSpec:
        words = search.words(setting)
        limbs = int(words.pop("limbs", self.spec.limbs))
        return replace(self.spec, limbs=limbs).with_options(words)

    def __call__(self, setting: str) -> float:
        spec = self.spec_of(setting)
        if spec not in self.measured and spec not in self.refused:
            try:
                self._measure(spec)
            except (ProofError, UsageError) as error:
                if spec == self.spec or isinstance(error, UnavailableError):
                    raise
                self.refused.add(spec)
        return math.inf if spec in self.refused else self.measured[spec].cycles or math.inf

    def _measure(self, spec: KernelSpec) -> None:
        program = self.operation.benchmark(spec, self.core).program
        measured = engines.measure(program, self.core)
        cycles = measured.cycles or math.inf
        if cycles < self._fewest:
            # A choice may prove for this operation and not for the kernel's others.
            proof.prove(spec.with_options(DEFAULTS), points=True)
            self._fewest = cycles
            if self.progress:
                self.progress(self.tried + 1, cycles)
        self.measured[spec] = measured
