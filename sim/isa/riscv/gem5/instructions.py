"""Which RISC-V instructions gem5 executes correctly, in every version from 24.0 to 25.1."""

import re
from collections.abc import Iterator

import capstone  # type: ignore[import-untyped]

from radixlab.sim.interface.gem5 import ABSENT, INVALID, SYSTEM, Code

_GAPS = re.compile(r"vcompress.*|v[ls](s|ux|ox)seg.*|vlseg.*ff\.v")
_SETS = "C FD A V ZBA ZBB ZBC ZBS ZBKB ZBKC ZBKX"


def problems(code: Code, entries: list[int], ours: range) -> Iterator[tuple[str, str]]:
    modes = (getattr(capstone, f"CS_MODE_RISCV_{name}") for name in _SETS.split())
    decoder = capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV64 | sum(modes))
    decoder.skipdata = True
    for base, data in code.items():
        for address, size, mnemonic, _ in decoder.disasm_lite(data, base):
            if address in ours or not any(data[address - base :][:size]):
                continue
            if mnemonic == ".byte":
                yield f"the code at {address:#x}", INVALID
            elif mnemonic == "ecall":
                yield mnemonic, SYSTEM
            elif _GAPS.fullmatch(mnemonic):
                yield mnemonic, ABSENT
