"""Microbenchmarks that each isolate one way in which gem5 differs from the pipeline model.

python -m radixlab.sim.gem5.gaps [PATTERN...]
"""

import sys
from fnmatch import fnmatchcase

from radixlab.models.core import load_core
from radixlab.models.errors import RadixlabError
from radixlab.sim.engines import measure
from radixlab.sim.gem5.direct.support import UnsupportedError
from radixlab.sim.gem5.methods import ENGINES
from radixlab.sim.interface.isa import isa_named
from radixlab.sim.interface.microbench import COPIES


def _each(line: str, registers: str) -> str:
    return "; ".join(line.format(register) for register in registers.split())


_SUMS = "xmm0 xmm1 xmm2 xmm3 xmm4 xmm5"
_PRODUCT = "movdqa {0}, xmm14; pmuludq {0}, xmm15; paddq xmm{1}, {0}"
_LONG_INSTRUCTIONS = _each("mov {}, 0x12345678", "r8 r9 r10 r11")
_ROTATE = "add r{0}, r{1}; xor r{1}, r{0}; rol r{1}, 7"
# Each round needs the result of the fourth before it.
_RECURRENCE = (
    "mov eax, ebp; shl eax, 3; mov rbx, [rdi + rax + 96]; imul rbx, rbx; imul rbx, rbx; "
    "mov [rdi + rax + 64], rbx"
)
# The load has its address one cycle before the store has its data.
_EARLY_LOAD = (
    "imul rbx, rbx; imul rbx, rbx; and ebx, 0; mov rsi, rbx; add rbx, rdi; "
    + "add rsi, rsi; " * 9
    + "mov [rdi + 64], sil; "
    + "and rbx, rbx; " * 7
    + "movzx ebx, byte ptr [rbx + 64]"
)
_SUM_AND_PRODUCT = "fadd.d fa1, fa2, fa3; fmul.d fa4, fa2, fa3"
# In instructions, where a loop has another length than usual.
_LENGTHS = {"long-loop": 20 * COPIES, "four-recurrences": 6}

# The core, and instructions that are timed as a whole.
SEQUENCES = {
    "load-chain": ("sandybridge", "mov rax, [rax]"),
    "forward": ("sandybridge", "mov [rdi + 64], rbx; mov rbx, [rdi + 64]"),
    "forward-vector": ("sandybridge", "movdqa [rdi + 64], xmm0; movdqa xmm0, [rdi + 64]"),
    "six-vector-loads": ("sandybridge", _each("movdqa {}, [rdi + 64]", _SUMS)),
    "six-vector-stores": ("sandybridge", _each("movdqa [rdi + 64], {}", _SUMS)),
    "six-vector-moves": ("sandybridge", _each("movdqa {}, xmm15", _SUMS)),
    "six-products-one-scratch": (
        "sandybridge",
        "; ".join(_PRODUCT.format("xmm6", n) for n in range(6)),
    ),
    "six-products-six-scratches": (
        "sandybridge",
        "; ".join(_PRODUCT.format(f"xmm{6 + n}", n) for n in range(6)),
    ),
    "mul": ("sandybridge", "mov rax, rcx; mul rcx"),
    "mul-then-test": ("sandybridge", "mov rax, rcx; mul rcx; test rcx, rcx"),
    "mul-add-adc": ("sandybridge", "mov rax, rcx; mul rcx; add r8, rax; adc r9, rdx"),
    "add-adc-apart": ("sandybridge", "add r8, rcx; adc r9, rcx; add r10, rcx; adc r11, rcx"),
    "six-shifts": ("sandybridge", _each("shr {}, 3", "r8 r9 r10 r11 rsi rbx")),
    "short-loop": ("skylake", _LONG_INSTRUCTIONS),
    "long-loop": ("skylake", _LONG_INSTRUCTIONS),
    "four-rotating-chains": ("zen3", "; ".join(_ROTATE.format(n, n + 1) for n in (8, 10, 12, 14))),
    "mulx-among-adds": ("zen3", "mulx r8, r9, rcx; add r10, rcx; add r11, rcx"),
    "product-then-sums": ("zen3", "imul rbx, rcx, 3; add r8, rbx; add r9, rbx"),
    "forward-on-stack": ("zen3", "push rbx; pop rbx; add rbx, rcx"),
    "four-recurrences": ("skylake", _RECURRENCE),
    "load-before-data": ("zen3", _EARLY_LOAD),
    "vector-sum-chain": ("zen5", "vpaddq xmm0, xmm0, xmm15"),
    "rv-float-load-and-store": (
        "ultrasparc3",
        f"{_SUM_AND_PRODUCT}; fld fa0, 64(a0); {_SUM_AND_PRODUCT}; fsd fa5, 128(a0)",
    ),
    "rv-load-chain": ("u74", "ld a2, 0(a2)"),
    "rv-load-use": ("u74", "ld a2, 0(a0); add a3, a3, a2"),
    "rv-mul-use": ("u74", "mul a2, a1, a1; add a3, a3, a2"),
    "rv-store-load": ("u74", "sd a1, 64(a0); ld a2, 128(a0)"),
    "rv-add-store": ("u74", "add a2, a2, a1; sd a2, 64(a0)"),
    "rv-address-load": ("u74", "addi a2, a0, 8; ld a3, 0(a2)"),
    "rvv-accumulate": (
        "sandybridge-rv",
        "vsetivli zero, 2, e32, mf2, ta, ma" + "; vwmaccu.vv v2, v30, v31" * 6,
    ),
    "rvv-one-destination": ("sandybridge-rv", "vmul.vv v2, v30, v31"),
    "rvv-switch-width": (
        "x280",
        "vsetivli zero, 8, e32, mf2, ta, ma; vsetivli zero, 8, e64, m1, ta, ma",
    ),
}


def cycles(name: str, engine: str) -> float:
    core_name, text = SEQUENCES[name]
    core, lines = load_core(core_name), text.split("; ")
    repeat = isa_named(core.isa).microbenchmarks.repeat
    features = frozenset({"v"} if name.startswith("rvv") else ())
    loop = repeat(name, lines, _LENGTHS.get(name, COPIES) // len(lines), features)
    total = measure(loop.program, core, engine).cycles
    assert total is not None
    return total / loop.instructions


def _shown(name: str, engine: str) -> str:
    try:
        return f"{cycles(name, engine):.2f}"
    except UnsupportedError:
        return "-"


def main(patterns: list[str]) -> None:
    engines = ("pipeline", *ENGINES)
    print(f"{'cycles each':30}{'core':16}", *(f"{engine:>11}" for engine in engines))
    for name, (core, _) in SEQUENCES.items():
        if any(fnmatchcase(name, pattern) for pattern in patterns or ["*"]):
            print(f"{name:30}{core:16}", *(f"{_shown(name, engine):>11}" for engine in engines))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except RadixlabError as error:
        sys.exit(f"Error: {error}")
