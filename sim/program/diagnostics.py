"""What a failed compiler or linker printed, as a message with the cause and the way out."""

import re

from radixlab.sim.interface.isa import Isa

LIBC_FUNCTIONS = "memcpy, memmove, memset, memcmp and strlen"


def explain(name: str, isa: Isa, output: str) -> str:
    toolchain = isa.toolchain
    no_libc = f"Of the C library, {isa.title} programs have only {LIBC_FUNCTIONS}."
    undefined = re.findall(r"undefined (?:symbol: |reference to `)([\w.$@]+)", output)
    if "bench" in undefined:
        return f"{name} does not define `void bench(void)`. In assembly, add `.globl bench`."
    if undefined:
        names = ", ".join(list(dict.fromkeys(undefined))[:5])
        way_out = "Name the library with --link." if toolchain.hosted else no_libc
        return f"{name} uses {names}, which nothing defines. {way_out}"
    if twice := re.findall(r"(?:duplicate symbol: |multiple definition of `)([\w.$@]+)", output):
        names = ", ".join(list(dict.fromkeys(twice))[:5])
        return f"{name} defines {names} more than once. Keep one, or make the others static."
    lines = output.strip().splitlines()
    errors = [line for line in lines if re.search(r"\berror:", line, re.IGNORECASE)]
    errors = [line for line in errors if not re.match(r"(clang|collect2)\S*: ", line)] or lines
    shown = "\n".join(line.removeprefix("./")[:300] for line in errors[:3])
    if re.search(r"needs target feature|target specific option mismatch|requires the", shown):
        baseline, more = toolchain.baseline, toolchain.target_example
        shown += (
            f'\nC is built for baseline {baseline}: add __attribute__((target("{more}"))) '
            "to use more."
        )
    if not toolchain.hosted and re.search(r"\.h' file not found", shown):
        shown += f"\n{no_libc}"
    target = "" if toolchain.hosted else f" for {isa.title}"
    return f"{name} does not compile{target}:\n{shown}"
