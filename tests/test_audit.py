import json
import subprocess
import sys
from dataclasses import replace

import pytest
from kernels import core_for, spec_of

import radixlab
from radixlab.models.errors import UnavailableError, UsageError, WrongResultError
from radixlab.models.program import Source
from radixlab.sim.audit import comparison
from radixlab.sim.audit.riscv import observer as riscv
from radixlab.sim.pipeline.x86 import record
from radixlab.sw import audit_secrets, jobs

X86, RISCV, VECTORS, UNIT = "haswell", "u74", "x280", "u74-vmul"
both_isas = pytest.mark.parametrize("core", [X86, RISCV])
GLOBALS = "unsigned char bench_secret[32]; volatile unsigned char sink, table[256];\n"
DATA = """
.data
.p2align 6
.globl bench_secret
bench_secret: .zero 64
.size bench_secret, 64
table: .fill 8192, 1, 1
"""


@pytest.fixture
def audit(tmp_path):
    def audit(text, core, name="mine.c", **arguments):
        (tmp_path / name).write_text(text)
        try:
            return radixlab.audit(source=tmp_path / name, core=core, secrets=6, **arguments)
        except UnavailableError as reason:
            pytest.skip(str(reason))

    return audit


@pytest.fixture
def audit_assembly(audit):
    """The secret's and the table's addresses are in rdi and rsi, or a0 and a1.

    Each instruction has a line of its own, and the first is line 2.
    """

    def audit_assembly(code, core):
        start = ".intel_syntax noprefix; bench: lea rdi, [bench_secret]; lea rsi, [table]"
        if core != X86:
            start = (
                '.include "vmul.inc"\n' * (core == UNIT)
                + "bench: la a0, bench_secret; la a1, table"
            )
        lines = code.replace("; ", "\n")
        return audit(f"{start}\n{lines}\nret\n.globl bench{DATA}", core, "mine.s")

    return audit_assembly


@pytest.mark.parametrize(("core", "branches"), [(X86, ("je", "jne")), (RISCV, ("beq", "bne"))])
def test_a_planted_branch_is_named(audit, core, branches):
    text = """__attribute__((noinline)) static void leak(unsigned char byte) {
      if (byte & 4)
        sink = 1;
    }
    void bench(void) { leak(bench_secret[31]); }"""
    found = audit(GLOBALS + text, core).difference
    assert (found.kind, found.place.function, found.place.line) == ("branch", "leak", "mine.c:3")
    assert found.place.instruction.split()[0] in branches


@pytest.mark.parametrize(("core", "load"), [(X86, "movzx"), (RISCV, "lbu")])
def test_a_planted_index_is_named(audit, core, load):
    text = """void bench(void) {
      unsigned index = bench_secret[7] & 1;
      unsigned char entry = table[index];
      sink = entry;
    }"""
    found = audit(GLOBALS + text, core).difference
    assert (found.kind, found.place.function, found.place.line) == ("address", "bench", "mine.c:4")
    assert found.place.instruction.startswith(load)
    assert set(found.observed) == {"table+0x0", "table+0x1"}


X86_INDEX = "movzx eax, byte ptr [rdi]; "
X86_VECTOR = "vpmovzxbd ymm1, [rdi]; vpcmpeqd ymm2, ymm2, ymm2; "
RISCV_VECTOR = "vsetivli zero, 4, e8, m1, ta, mu; vle8.v v1, (a0); "
# In each, the last instruction is the one that leaks.
LEAKS = [
    (X86, "address", X86_INDEX + "mov [rsi + rax], al"),
    (X86, "address", X86_INDEX + "prefetcht0 [rsi + rax]"),
    (X86, "address", X86_INDEX + "clflush [rsi + rax]"),
    (X86, "address", X86_INDEX + "mov rdi, rsi; add rdi, rax; cmpsb"),
    (X86, "address", X86_INDEX + "mov rdi, rsi; add rsi, rax; cmpsb"),
    (X86, "address", X86_INDEX + "bt [rsi], eax"),
    (X86, "address", X86_VECTOR + "vpgatherdd ymm0, [rsi + 4 * ymm1], ymm2"),
    (X86, "address", "vmovdqu ymm1, [rdi]; vpmaskmovd ymm0, ymm1, [rsi]"),
    (X86, "address", "movdqu xmm1, [rdi]; mov rdi, rsi; maskmovdqu xmm0, xmm1"),
    (X86, "branch", "movzx ecx, byte ptr [rdi]; mov rdi, rsi; rep stosb"),
    (X86, "operand", "mov rax, [rdi]; xor edx, edx; mov ecx, 3329; div rcx"),
    (X86, "operand", "or byte ptr [rdi], 1; mov eax, 100; idiv byte ptr [rdi]"),
    (X86, "operand", "movq xmm1, [rdi]; sqrtsd xmm0, xmm1"),
    (
        X86,
        "operand",
        "vmovups ymm1, [rsi]; vinsertf128 ymm0, ymm1, [rdi], 1; vdivps ymm0, ymm0, ymm1",
    ),
    (X86, "operand", "fninit; fild qword ptr [rdi]; fld1; fdivp"),
    (X86, "operand", "mov rax, [rdi]; pext rax, rsi, rax"),
    (RISCV, "address", "lbu t0, (a0); add a1, a1, t0; sb zero, (a1)"),
    (RISCV, "operand", "ld t0, (a0); li t1, 3329; remu t0, t0, t1"),
    (RISCV, "operand", "fld ft0, (a0); fsqrt.d ft1, ft0"),
    # Only elements after the first move.
    (VECTORS, "address", RISCV_VECTOR + "vmv.s.x v1, zero; vluxei8.v v2, (a1), v1"),
    (VECTORS, "address", RISCV_VECTOR + "lbu t0, (a0); vlse8.v v2, (a1), t0"),
    (VECTORS, "address", RISCV_VECTOR + "vor.vi v0, v1, 1; vse8.v v1, (a1), v0.t"),
    (VECTORS, "vector length", "lbu t0, (a0); andi t0, t0, 3; vsetvli zero, t0, e8, m1, ta, ma"),
    (VECTORS, "operand", RISCV_VECTOR + "vdivu.vx v2, v1, a1"),
    (UNIT, "address", "lbu t0, (a0); slli t0, t0, 3; add a1, a1, t0; vm.load v1, a1, 0"),
]


@pytest.mark.parametrize(("core", "kind", "code"), LEAKS)
def test_each_way_to_leak_is_caught(audit_assembly, core, kind, code):
    found = audit_assembly(code, core).difference
    assert (found.kind, found.place.function) == (kind, "bench")
    assert code.split("; ")[-1].split()[0] in found.place.instruction
    assert found.place.line == (None if core == UNIT else f"mine.s:{2 + code.count('; ')}")


@both_isas
def test_one_address_in_a_late_turn_of_a_loop_in_the_third_call_is_caught(audit, core):
    """The block that leaks has run thousands of times by then, with equal addresses."""
    text = """void bench(void) {
      static volatile unsigned turn;
      for (int i = 0; i < 1000; i++) {
        unsigned mask = -(++turn == 2999);
        __asm__("" : "+r"(mask));
        sink = table[bench_secret[0] & mask];
      }
    }"""
    result = audit(GLOBALS + text, core)
    assert (result.difference.kind, result.difference.place.line) == ("address", "mine.c:7")
    assert result.instructions - 100 < result.difference.step < result.instructions


@both_isas
def test_the_earliest_leak_is_named_though_only_one_secret_shows_it(audit, core):
    text = """void setup(void) {
      if (bench_secret[0] == 255)
        sink = 1;
    }
    void bench(void) { sink = table[bench_secret[1]]; }"""
    found = audit(GLOBALS + text, core).difference
    assert (found.place.function, found.secrets[1]) == ("setup", "all ones")


@both_isas
def test_public_branches_indices_and_divisions_pass(audit, core):
    text = """volatile unsigned divisor = 7;
    void bench(void) {
      for (unsigned i = 0; i < 16; i++)
        if (i % divisor) sink ^= table[i] & bench_secret[i];
    }"""
    result = audit(GLOBALS + text, core)
    assert result.passed and result.reason is None
    assert (result.secret_bytes_read, result.secret_bytes) == (13, 32)
    assert result.variable_latency
    for each in result.variable_latency:
        assert each.place.instruction.startswith(("div", "rem")) and not each.operands_differ
    assert sum(each.executions for each in result.variable_latency) in (3 * 15, 3 * 16)


def test_a_scalar_division_ignores_the_secret_in_the_other_lane(audit_assembly):
    result = audit_assembly("movq xmm0, [rsi]; movhps xmm0, [rdi]; divsd xmm0, xmm0", X86)
    assert result.passed and len(result.variable_latency) == 1


def test_a_division_by_the_secret_fails_though_zero_crashes_it(audit):
    result = audit(GLOBALS + "void bench(void) { sink = 200 / bench_secret[0]; }", X86)
    assert result.difference.kind == "operand" and result.variable_latency[0].operands_differ


def test_a_leak_in_a_library_names_its_caller(audit):
    text = """#include <string.h>
    void bench(void) { sink = !memchr(bench_secret, 0, 32); }"""
    found = audit(GLOBALS + text, "sandybridge").difference
    assert found.caller.function == "bench" and found.caller.line == "mine.c:3"
    assert "libc" in found.place.function or "memchr" in found.place.function


OVERWRITES = "void setup(void) { for (int i = 0; i < 32; i++) bench_secret[i] = i; }"
LOOKS_UP = "void bench(void) { sink = table[bench_secret[0]]; }"
ENDLESS = "void bench(void) { while (bench_secret[0] | 1) sink = bench_secret[1]; }"
CLOCK = "void bench(void) { sink = table[__builtin_ia32_rdtsc() / 64 % 251] + *bench_secret; }"


@pytest.mark.parametrize(
    ("core", "text", "message"),
    [
        (X86, "void bench(void) {}", "has no secret to vary"),
        (RISCV, "static " + GLOBALS + LOOKS_UP, "has no secret to vary"),
        (X86, "const char bench_secret[1] = {1}; void bench(void) {}", "read-only"),
        (X86, "char bench_secret[1 << 21]; void bench(void) {}", "The limit is 1,048,576"),
        (X86, GLOBALS + "void bench(void) { sink = 1; }", "never reads"),
        (X86, GLOBALS + OVERWRITES + LOOKS_UP, "never reads"),
        (RISCV, GLOBALS + OVERWRITES + LOOKS_UP, "never reads"),
        (X86, GLOBALS + CLOCK, "with the same secret differ"),
        (X86, GLOBALS + "void bench(void) { **(char **)bench_secret = 1; }", "'random 1'.*crashed"),
        (X86, GLOBALS + ENDLESS, "runs past 100,000 instructions"),
        (RISCV, GLOBALS + ENDLESS, "within 100,000 events"),
    ],
)
def test_a_source_that_cannot_be_audited_gets_no_verdict(audit, monkeypatch, core, text, message):
    monkeypatch.setattr(record, "LONGEST_TRACE", 100_000)
    monkeypatch.setattr(riscv, "MOST_EVENTS", 100_000)
    with pytest.raises(UsageError, match=message):
        audit(text, core)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"operation": "ed25519-verify"}, "has no secret to audit"),
        ({"operation": "mul", "secrets": 1}, "--secrets runs from 4"),
        ({"operation": "mul", "engine": "gem5"}, "Leave out --engine"),
        ({"operation": "mul", "backend": "rv64", "engine": "native"}, "cannot run"),
        ({"operation": "x25519", "peer": "libsodium", "limbs": 5}, "--peer runs a library as"),
        ({}, "Give either an operation"),
    ],
)
def test_a_mistaken_request_is_explained(arguments, message):
    with pytest.raises(UsageError, match=message):
        radixlab.audit(**arguments)


@pytest.mark.parametrize(
    ("operation", "backend"),
    [
        ("mul", "x87"),
        ("ladder-step", "x64"),
        ("lookup", "avx"),
        ("x25519", "x64"),
        ("ed25519-sign", "rv64"),
        ("lookup", "rvv"),
        ("square", "vmul"),
    ],
)
def test_generated_operations_pass(operation, backend):
    result = radixlab.audit(operation, backend=backend, core=core_for(backend).name, secrets=6)
    assert result.passed and not result.variable_latency
    assert {"all zeros", "all ones"} < set(result.secrets) and result.outputs_checked >= 4


def _x25519_with(old, new):
    core, spec = core_for("x64"), spec_of("x64")
    program = jobs.benchmark("x25519", spec, core).program
    assert sum(source.text.count(old) for source in program.sources) == 1
    sources = tuple(Source(each.name, each.text.replace(old, new)) for each in program.sources)
    secrets = audit_secrets.for_operation("x25519", spec, 4)
    changed = replace(program, sources=sources)
    return comparison.compare(changed, core.features, secrets, is_source=False)


def test_a_branch_planted_in_our_own_ladder_is_caught():
    found = _x25519_with("previous = bit;", 'if ((previous = bit)) __asm__ volatile("nop");')
    assert (found.difference.kind, found.difference.place.function) == ("branch", "radixlab_x25519")


def test_an_operation_that_ignores_its_secret_cannot_pass():
    with pytest.raises(WrongResultError, match="With the secret 'random 1'"):
        _x25519_with("s.k[i] = scalar[i];", "s.k[i] = point[i];")


def test_a_peer_is_audited_and_timed():
    try:
        result = radixlab.audit("x25519", peer="libsodium", core="sandybridge", secrets=4)
    except UnavailableError as reason:
        pytest.skip(str(reason))
    assert result.passed and result.outputs_checked == 4
    timed = radixlab.cycles("x25519", peer="libsodium", core="sandybridge")
    assert (timed.program, timed.code_hash) == (result.program, result.code_hash)


def test_the_command_exits_1_with_its_reason(tmp_path):
    (tmp_path / "mine.c").write_text(GLOBALS + LOOKS_UP)
    command = [sys.executable, "-c", "from radixlab.cli import main; main()", "audit", "--json"]
    run = subprocess.run([*command, "--source", "mine.c"], cwd=tmp_path, capture_output=True)
    report = json.loads(run.stdout)
    assert (run.returncode, report["format"], report["passed"]) == (1, 1, False)
    assert report["difference"]["place"]["line"] == "mine.c:2"
    assert run.stderr.decode() == f"Error: {report['reason']}\n"
