"""Unsaturated-limb arithmetic in NumPy, to check many inputs at once.

An array has one row per limb and one column per input. Limbs of up to 26 bits live in uint64,
which wraps as a 64-bit vector lane does; wider ones are Python integers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radixlab.models.prime import Prime
from radixlab.models.radix import Radix

Limbs = NDArray[Any]


@dataclass(frozen=True)
class LimbModel:
    prime: Prime
    radix: Radix

    def array(self, elements: Sequence[Sequence[int]]) -> Limbs:
        fits_a_lane = self.radix.width(0) <= 26 and 0 < self.prime.c < 32
        return np.array(elements, dtype=np.uint64 if fits_a_lane else object).T

    def values(self, limbs: Limbs) -> list[int]:
        weights = np.array([1 << offset for offset in self.radix.offsets], dtype=object)
        return list(weights @ limbs.astype(object) % self.prime.value)

    def product(self, f: Limbs, g: Limbs) -> Limbs:
        """The columns of f · g, reduced but not carried."""
        n = self.radix.limbs
        h = np.zeros_like(f)
        for i in range(n):
            for j in range(n):
                factor = self.radix.excess(i, j) * (self.prime.c if i + j >= n else 1)
                h[(i + j) % n] += f[i] * g[j] * factor
        return h

    def carry(self, h: Limbs, chain: Sequence[int]) -> Limbs:
        """Carries out of each limb of `chain` in turn."""
        h, n = h.copy(), self.radix.limbs
        for limb in chain:
            high = h[limb] >> self.radix.width(limb)
            h[limb] &= (1 << self.radix.width(limb)) - 1
            h[(limb + 1) % n] += high * (self.prime.c if limb == n - 1 else 1)
        return h

    def mul(self, f: Limbs, g: Limbs) -> Limbs:
        return self.carry(self.product(f, g), [*range(self.radix.limbs), 0])
