"""RISC-V programs on Spike: building, running, failing and counting."""

import dataclasses
import io
import random

import pytest
from elftools.elf.elffile import ELFFile

import radixlab
from radixlab.models.core import load_core
from radixlab.models.errors import UnavailableError, UsageError, WrongResultError
from radixlab.models.program import Program, Source
from radixlab.sim import engines
from radixlab.sim.isa.riscv.spike import launcher, script
from radixlab.sim.isa.riscv.tracing import tracer
from radixlab.sim.program import build


def c(text, **fields):
    return Program("mine.c", (Source("mine.c", text),), "rv64", **fields)


def assembly(body):
    return Program("mine.s", (Source("mine.s", f".globl bench\nbench: {body}\nret\n"),), "rv64")


ADDER = """
unsigned char bench_input[1], bench_secret[1], bench_output[1];
static int offset;
__attribute__((constructor)) static void first(void) { offset = 10; }
void setup(void) { offset *= 2; }
void bench(void) { *bench_output += *bench_input + *bench_secret + offset; }
"""


def test_buffers_change_without_a_new_build():
    one, other = (c(ADDER, input=bytes([n]), secret=b"\2") for n in (1, 100))
    assert (engines.execute(one), engines.execute(other)) == (bytes([23]), bytes([122]))
    assert build.code_key(one) == build.code_key(other)
    with pytest.raises(UsageError, match="2 bytes for bench_input, which holds 1"):
        engines.execute(c(ADDER, input=b"ab"))


def test_no_count_without_the_right_answer():
    assert engines.measure(c(ADDER, expected=bytes([20])), None, "spike").instructions
    with pytest.raises(WrongResultError):
        engines.measure(c(ADDER, expected=bytes([21])), None, "spike")


def test_division_of_128_bits():
    program = c("""
        __int128 bench_input[2], bench_output[4];
        void bench(void) {
          __int128 a = bench_input[0], b = bench_input[1];
          volatile __int128 again = b;
          bench_output[0] = a / b, bench_output[1] = a % again;
          bench_output[2] = (unsigned __int128)a / b;
          bench_output[3] = (unsigned __int128)a % again;
        }""")
    rng, modulus = random.Random(1), 1 << 128

    def pack(*values):
        return b"".join((value % modulus).to_bytes(16, "little") for value in values)

    for sign_a, sign_b, bits in ((1, 1, 3), (-1, 1, 64), (1, -1, 100), (-1, -1, 127)):
        a, b = sign_a * rng.getrandbits(127), sign_b * (rng.getrandbits(bits) | 1)
        quotient = sign_a * sign_b * (abs(a) // abs(b))
        expected = pack(quotient, a - quotient * b, *divmod(a % modulus, b % modulus))
        assert engines.execute(dataclasses.replace(program, input=pack(a, b))) == expected


def test_string_routines():
    text = b"the quick brown fox jumps over the lazy dog"
    program = c(
        """#include <string.h>
        _Alignas(8) char bench_input[48], bench_output[64];
        void bench(void) {
          size_t n = strlen(bench_input);
          memset(bench_output, '.', n + 18);
          memcpy(bench_output, bench_input, n);
          memmove(bench_output + 3, bench_output, n);
          memmove(bench_output, bench_output + 1, n - 40);
          bench_output[62] = memcmp(bench_output + 3, bench_input, n) == 0;
          bench_output[63] = memcmp(bench_output, bench_input, n) < 0;
        }""",
        input=text,
    )
    assert engines.execute(program) == b"het" + text + b"." * 15 + b"\0\1\1"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("ld a0, 0(zero)", r"in bench \(load from bad address 0x0\)"),
        ("sd a0, bench, t0", "store to bad address"),
        ("sd a0, tohost, t0", "store to bad address"),
        ("jr zero", "jump to bad address"),
        ("ld a0, -7(sp)", "misaligned load"),
        ("addi sp, sp, -2000; sd ra, (sp); call bench", "stack overflow"),
        ("li a7, 93; ecall", "system call"),
        ("wfi", "illegal instruction `wfi`"),
        (".word 0x0000007b", "illegal instruction `.insn 0x7b`"),
        ("vadd.vv v1, v2, v3", "check the vsetvli"),
        ("li s0, 1; li s11, 0", "bench changes s0, s11"),
        ("j bench", "bench did not return within 100,000 instructions"),
        ("call printf", "uses printf.*only memcpy"),
        ("mov rax, rbx", "does not compile for RISC-V"),
    ],
)
def test_failures_are_explained(body, message, monkeypatch):
    monkeypatch.setattr(script, "LONGEST_RUN", 100_000)
    with pytest.raises(UsageError, match=message):
        engines.execute(assembly(body))


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (c("void bench(void) {}", libraries=("sodium",)), "--link is for x86-64"),
        (c("#include <stdio.h>\nvoid bench(void) {}"), "only memcpy"),
        (c("void other(void) {}"), "does not define `void bench"),
        (c('void bench(void) { asm("clz a0, a0"); }'), "baseline RV64GC"),
        (c("char big[1 << 29]; void bench(void) {}"), "256 MiB"),
        (c("void setup(void) { __builtin_trap(); } void bench(void) {}"), "crashed in setup"),
    ],
)
def test_refusals(program, message):
    with pytest.raises(UsageError, match=message):
        engines.execute(program)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("sh1add a0, a0, a1", "`sh1add a0, a0, a1`, which needs zba"),
        ("rori a0, a0, 3", "`rori a0, a0, 3`, which needs zbb"),
        ("vsetivli zero, 2, e64, m1, ta, ma", "`vsetivli zero, 2, e64.*needs v,"),
    ],
)
def test_an_instruction_that_the_core_lacks(body, message):
    plain = load_core("u74").override({"features": ""})
    assert engines.execute(assembly(body), load_core("x280")) == b""
    with pytest.raises(UsageError, match=message):
        engines.execute(assembly(body), plain)
    with pytest.raises(UsageError, match=message):
        engines.measure(assembly(body), plain, "spike")


def test_li_keeps_to_the_baseline():
    assert (
        engines.execute(assembly("li a0, 0xfffffffe"), load_core("u74").override({"features": ""}))
        == b""
    )


def test_vlen_is_the_cores():
    program = c("""
        #include <riscv_vector.h>
        char bench_output;
        __attribute__((target("arch=+v"))) void bench(void) {
          bench_output = __riscv_vsetvlmax_e8m1();
        }
        """)
    lengths = [engines.execute(program, load_core(name)) for name in ("sandybridge-rv", "x280")]
    assert lengths == [bytes([16]), bytes([64])]


def test_counts_by_class():
    program = assembly("""
        li a0, 5
        1: mul a1, a1, a1; sd a1, -8(sp); addi a0, a0, -1; bnez a0, 1b
        vsetivli zero, 2, e32, m1, ta, ma; addi a0, sp, -16
        vle32.v v1, (a0); vwmaccu.vv v2, v1, v1; vsub.vv v1, v1, v1; vse32.v v1, (a0)""")
    measured = engines.measure(program, None, "spike")
    vector = ("configuration", "load", "multiply", "other", "store")
    classes = {"integer": 8, "multiply": 5, "store": 5, "branch": 6, "jump": 2}
    assert measured.statistics["classes"] == classes | {f"vector {kind}": 1 for kind in vector}
    assert (measured.cycles, measured.instructions) == (None, sum(classes.values()) + len(vector))


def test_a_long_setup_is_not_limited_as_a_trace_is(monkeypatch):
    monkeypatch.setattr(tracer, "LONGEST_TRACE", 1000)
    spin = "{ for (volatile int i = 0; i < %d; i++) {} }"
    assert len(tracer.trace(c(f"void setup(void) {spin % 10**6} void bench(void) {{}}"), ())) == 4
    for turns in (300, 10**6):  # Within the timer's slack, and beyond it.
        with pytest.raises(UsageError, match="within 1,000 instructions"):
            tracer.trace(c(f"void bench(void) {spin % turns}"), ())


def test_another_start_up_gets_the_same_bytes():
    program = c("long f(long a) { return a * a + 7; } void bench(void) {}")

    def code(executable):
        address, size = executable.symbols["f"]
        (offset,) = ELFFile(io.BytesIO(executable.image)).address_offsets(address)
        return executable.image[offset : offset + size]

    static = build.link_static(program, [Source("start.S", ".globl _start\n_start: call bench")])
    assert code(static) == code(build.build(program)) != b""


def test_the_users_spike(monkeypatch, tmp_path):
    real, mine = launcher.binary(), tmp_path / "my spike"
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.setenv("SPIKE", str(mine))
    with pytest.raises(UnavailableError, match="SPIKE is"):
        engines.execute(c(ADDER))
    for text, message in (
        ("true", "does not answer as Spike"),
        (f'exec "{real}" --instructions=100 "$@"', "stopped before the program had finished"),
    ):
        mine.write_text(f"#!/bin/sh\n{text}\n")
        mine.chmod(0o700)
        with pytest.raises(UnavailableError, match=message):
            engines.execute(c(ADDER))
    mine.write_text(f'#!/bin/sh\nexec "{real}" "$@"\n')
    assert engines.execute(c(ADDER)) == bytes([20])


def test_commands_choose_a_riscv_core(tmp_path):
    assert int(radixlab.eval("mul", 6, 7, backend="RV64"), 16) == 42
    assert radixlab.cycles("add", backend="rv64").core == "u74"
    assert radixlab.cycles("add", backend="rvv").core == "x280"
    assert radixlab.cycles("add", engine="spike").cycles is None
    (tmp_path / "mine.c").write_text("void bench(void) {}")
    assert radixlab.cycles(source=tmp_path / "mine.c", core="u74").instructions == 4
    assert radixlab.cycles(source=tmp_path / "mine.c", engine="spike").instructions == 4
    for backend, engine in (("rv64", "native"), ("x64", "spike")):
        with pytest.raises(UsageError, match=f"the {engine} engine cannot run"):
            radixlab.cycles("add", backend=backend, engine=engine)


def test_build_cross_compiles(tmp_path):
    radixlab.build(tmp_path, backend="rv64")
    archive = (tmp_path / "libradixlab.a").read_bytes()
    members = archive.split(b"\x7fELF")[1:]
    assert {ELFFile(io.BytesIO(b"\x7fELF" + each))["e_machine"] for each in members} == {"EM_RISCV"}
