"""Reading what a user gives to `eval`."""

import re

from radixlab.models.errors import UsageError
from radixlab.sw.fields.base import Bounds
from radixlab.sw.representation import KernelSpec

MAX_MESSAGE_BYTES = 10**6


def read_limbs(value: int, bounds: Bounds, spec: KernelSpec) -> list[int]:
    """A value that the limbs can hold goes in unreduced, as it was typed."""
    limbs = spec.radix.split(value)
    fits = all(low <= limb <= high for limb, (low, high) in zip(limbs, bounds, strict=True))
    return limbs if fits and spec.factor == 1 else spec.new_field().limbs_of(value)


def read_hex(name: str, size: int | None, text: str) -> bytes:
    """Without a `size`, any number of bytes will do, and none too."""
    digits, wanted = re.sub(r"[\s:]", "", text), f"{2 * size}" if size else "pairs of"
    if digits.lower().startswith("0x"):
        raise UsageError(
            f"The {name} starts with 0x, so its byte order is unclear. "
            f"Give {wanted} hex digits in the RFC's order, lowest byte first, without 0x."
        )
    if len(digits) > 2 * MAX_MESSAGE_BYTES:
        raise UsageError(f"The {name} is too long: the limit is {MAX_MESSAGE_BYTES:,} bytes.")
    fits = len(digits) == 2 * size if size else len(digits) % 2 == 0
    if not fits or not re.fullmatch("[0-9a-fA-F]*", digits):
        fault = "is not hex" if fits else f"has {len(digits)} characters"
        raise UsageError(f"The {name} must be {wanted} hex digits, but '{text[:70]}' {fault}.")
    return bytes.fromhex(digits)
