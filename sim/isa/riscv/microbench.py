"""RISC-V programs that read one instruction's latency and throughput back from any engine."""

from collections.abc import Sequence

from radixlab.models.names import resolve
from radixlab.models.program import Program, Source
from radixlab.sim.interface.microbench import COPIES, PROLOGUE, ROUNDS, Microbenchmark

_REGISTERS = {
    "r": ("a2", "a3", "a4", "a5", "a6", "a7", "t0", "t1", "t2", "t3", "t4", "t5"),
    "f": tuple(f"ft{number}" for number in range(12)),
    "v": tuple(f"v{number}" for number in range(2, 26, 2)),
}
# a1, fa0 and v31 never change. A widening product chains through its sum, or not at all.
_TEMPLATES = {
    **{
        name: f"{name} {{d}}, {{d}}, a1"
        for name in ("add", "sub", "and", "sltu", "mul", "mulhu", "divu", "sh1add", "ror")
    },
    **{name: f"{name} {{d}}, {{d}}, 3" for name in ("addi", "slli", "srli")},
    "ld": "ld {d}, 0({d})",
    **{name: f"{name} {{d}}, {{d}}, fa0" for name in ("fadd.d", "fmul.d")},
    "fmadd.d": "fmadd.d {d}, {d}, fa0, fa0",
    **{name: f"{name} {{d}}, {{d}}, v31" for name in ("vadd.vv", "vsub.vv", "vand.vv", "vmul.vv")},
    **{name: f"{name} {{d}}, {{d}}, 1" for name in ("vsrl.vi", "vsll.vi", "vnsrl.wi")},
    "vwmaccu.vv": "vwmaccu.vv {d}, v31, v31",
}


def repeat(
    name: str, lines: Sequence[str], copies: int, features: frozenset[str] = frozenset()
) -> Microbenchmark:
    """The lines may use any register that a callee may, but a0 and t6.

    a0 points to the 4 KiB, a1 is 1, and the other integer registers start equal to a0. With the
    feature `v`, vectors start as whole registers of 64-bit elements.
    """
    text = [
        *PROLOGUE,
        *(["vsetvli a1, zero, e64, m1, ta, ma"] if "v" in features else []),
        "lla a0, scratch",
        "li a1, 1",
        *(f"mv {register}, a0" for register in _REGISTERS["r"]),
        f"li t6, {ROUNDS}",
        ".p2align 3",
        "1:",
        *(list(lines) * copies),
        "addi t6, t6, -1",
        "bnez t6, 1b",
        "ret",
    ]
    source = Source("microbench.s", "\n".join(text) + "\n")
    return Microbenchmark(Program(name, (source,), "rv64", features), copies * ROUNDS)


def _chains(mnemonic: str, kind: str, chains: int) -> Microbenchmark:
    mnemonic = resolve(mnemonic, tuple(_TEMPLATES), "microbenchmark")
    registers = _REGISTERS.get(mnemonic[0], _REGISTERS["r"])[:chains]
    lines = [_TEMPLATES[mnemonic].format(d=d) for d in registers] * (COPIES // chains)
    if mnemonic.startswith(("vw", "vn")):
        lines.insert(0, "vsetvli zero, zero, e32, mf2, ta, ma")
    needs = {"sh1add": {"zba"}, "ror": {"zbb"}}.get(mnemonic, {"v"} & {mnemonic[0]})
    unrolled = repeat(f"{mnemonic}-{kind}", lines, 1, frozenset(needs))
    return Microbenchmark(unrolled.program, COPIES * ROUNDS)


def latency_program(mnemonic: str) -> Microbenchmark:
    return _chains(mnemonic, "latency", 1)


def throughput_program(mnemonic: str) -> Microbenchmark:
    return _chains(mnemonic, "throughput", 12)
