"""The arrays through which a program gets its input and gives its output."""

import struct

from radixlab.models.errors import UsageError, WrongResultError
from radixlab.models.program import Program
from radixlab.sim.program.build import Executable


def inputs(program: Program, executable: Executable) -> list[tuple[int, bytes]]:
    """The addresses of `bench_input` and `bench_secret`, and what goes there."""
    found = []
    for name, data in (("bench_input", program.input), ("bench_secret", program.secret)):
        address, size = executable.symbols.get(name, (0, 0))
        if len(data) > size:
            raise UsageError(
                f"{program.name} is given {len(data)} bytes for {name}, which holds {size}. "
                "Define a global array of that name and size (in assembly, with `.size`)."
            )
        found.append((address, data))
    return found


def request(program: Program, executable: Executable) -> bytes:
    """The first thing that a process reads: where the buffers are, and what they hold."""
    fields = [n for address, data in inputs(program, executable) for n in (address, len(data))]
    fields += executable.symbols.get("bench_output", (0, 0))
    return struct.pack("<6Q", *fields) + program.input + program.secret


def check_output(program: Program, output: bytes) -> None:
    expected = program.expected
    if expected is None or output == expected:
        return
    if len(output) != len(expected):
        difference = f"bench_output has {len(output)} bytes and the reference {len(expected)}"
    else:
        first = next(i for i in range(len(output)) if output[i] != expected[i])
        got, wanted = (data[first : first + 16].hex() for data in (output, expected))
        difference = f"from byte {first}, bench_output has {got} and the reference {wanted}"
    raise WrongResultError(f"{program.name} gives a wrong result: {difference}.")
