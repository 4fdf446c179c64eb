"""Programs that read one instruction's latency and throughput back from any engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from radixlab.models.program import Program

COPIES = 240
ROUNDS = 50
# 4 KiB that start with their own address, and the label of the code.
PROLOGUE = (
    ".data",
    ".p2align 12",
    "scratch: .quad scratch",
    ".zero 4088",
    ".text",
    ".globl bench",
    ".p2align 6",
    "bench:",
)


@dataclass(frozen=True)
class Microbenchmark:
    """A program, and how many of the instructions under test one call of it executes."""

    program: Program
    instructions: int


class Microbenchmarks(Protocol):
    def repeat(
        self, name: str, lines: Sequence[str], copies: int, features: frozenset[str] = ...
    ) -> Microbenchmark:
        """Times `lines` of assembly, which count as one instruction, in an unrolled loop."""

    def latency_program(self, mnemonic: str) -> Microbenchmark:
        """A chain in which each needs the one before: cycles / instructions is latency."""

    def throughput_program(self, mnemonic: str) -> Microbenchmark:
        """Independent instructions: instructions / cycles is throughput."""
