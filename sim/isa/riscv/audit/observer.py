"""The events of a RISC-V program. Each secret gets a run of Spike with the observer."""

import functools
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

from radixlab.models.program import Program
from radixlab.sim.interface import events
from radixlab.sim.interface.effects import Cells
from radixlab.sim.interface.events import Events, Run
from radixlab.sim.isa.riscv import decode
from radixlab.sim.isa.riscv.audit import effects, registers
from radixlab.sim.isa.riscv.spike import launcher, script
from radixlab.sim.isa.riscv.spike.launcher import Machine, Watch
from radixlab.sim.isa.riscv.tracing import tracer
from radixlab.sim.program import build

LONGEST_SETUP = 10**8
# A vector access has an event for each element.
MOST_EVENTS = 40_000_000


@dataclass(frozen=True)
class _Observer:
    program: Program
    machine: Machine
    calls: int

    def run(self, secret: bytes) -> Run:
        steps = script.Script(replace(self.program, secret=secret), self.machine)
        steps.first_call(tracer.LONGEST_TRACE, LONGEST_SETUP)
        for _ in range(self.calls - 1):
            steps.call("radixlab_call", "bench", tracer.LONGEST_TRACE)
        written: list[bytes] = []

        def read(stream: IO[bytes]) -> None:
            written.append(stream.read(8 * MOST_EVENTS))
            if stream.read(1):
                raise script.too_long(self.program, "the audited run", MOST_EVENTS, "events")

        watch = Watch(steps.address("bench_secret"), len(secret), steps.address("radixlab_call"))
        (output,) = steps.run(read, watch)
        if not written[0]:
            raise launcher.unusable("shows nothing to the audit's observer")
        return Run(np.frombuffer(written[0], np.uint64), output)

    def effect(self, address: int, context: tuple[int, ...]) -> bytes:
        return effects.of(self._bits(address), context, self.machine)

    def scratch_registers(self) -> Mapping[str, Cells]:
        return registers.scratch(self.machine)

    def first_return(self, found: Events) -> tuple[int, range]:
        call, end, top = (
            self._executable.symbols[f"radixlab_{name}"][0] for name in ("call", "return", "code")
        )
        place = events.find(end, found, events.find(call, found))
        return place, range(top - launcher.STACK_BYTES, top)

    def text(self, address: int) -> str:
        return decode.identify(self._bits(address), address)

    def library_at(self, address: int) -> None:
        return None

    def _bits(self, address: int) -> int:
        start, code = self._code
        bits = int.from_bytes(code[address - start : address - start + 4], "little")
        return bits if bits & 3 == 3 else bits & 0xFFFF

    @functools.cached_property
    def _executable(self) -> build.Executable:
        return build.build(self.program)

    @functools.cached_property
    def _code(self) -> tuple[int, bytes]:
        """Where the loaded image starts, and its bytes."""
        start, code = self._executable.symbols["radixlab_code"][0], bytearray()
        for segment in ELFFile(io.BytesIO(self._executable.image)).iter_segments("PT_LOAD"):
            if segment["p_vaddr"] >= start and not segment["p_flags"] & P_FLAGS.PF_W:
                code = code.ljust(segment["p_vaddr"] - start, b"\0") + segment.data()
        return start, bytes(code)


@contextmanager
def observer(program: Program, features: frozenset[str], calls: int) -> Iterator[events.Observer]:
    yield _Observer(program, Machine.having(features), calls)
