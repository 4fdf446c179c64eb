"""All of the gem5 engine that needs no gem5. Shell scripts stand in for one that misbehaves."""

import json
import time
from pathlib import Path

import pytest

import radixlab
from radixlab.models.core import core_names, load_core
from radixlab.models.errors import UnavailableError, UsageError, WrongResultError
from radixlab.models.program import Program, Source
from radixlab.sim import engines
from radixlab.sim.gem5 import engine, launcher, readback, statistics
from radixlab.sim.gem5.direct import mapping
from radixlab.sim.gem5.direct.support import UnsupportedError
from radixlab.sw import operations

IDLE = Program("idle.c", (Source("idle.c", "char bench_output[1]; void bench(void) {}"),))
SANDYBRIDGE = load_core("sandybridge")


@pytest.fixture(autouse=True)
def no_gem5(monkeypatch):
    for variable in ("GEM5", "GEM5_X86", "GEM5_RISCV", "RADIXLAB_GEM5_SECONDS"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(launcher, "NAMES", ("gem5-for-this-test",))


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    monkeypatch.setattr(readback, "difference", lambda *_: None)

    def install(script, variable="GEM5", name="gem5-for-this-test"):
        path = tmp_path / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o700)
        if variable:
            monkeypatch.setenv(variable, str(path))
        return path

    return install


def answering(prefixes, output=""):
    result = json.dumps({"version": "99.0", "prefixes": prefixes, "runs": []})
    return f"echo '{result}' > m5out/result.json; printf '{output}' > m5out/output"


def assembly(body, isa="x86-64"):
    syntax = ".intel_syntax noprefix\n" if isa == "x86-64" else ""
    text = f"{syntax}.text\n.globl bench\nbench:\n{body}\nret\n"
    return Program("mine.s", (Source("mine.s", text),), isa)


def units(core, operation_class):
    return [
        (unit["port"], operation)
        for unit in mapping.describe(core)["units"]
        for operation in unit["operations"]
        if operation["opClass"] == operation_class
    ]


@pytest.mark.parametrize("name", core_names())
def test_every_core_maps_within_gem5s_limits(name):
    core = load_core(name)
    machine = json.loads(json.dumps(mapping.describe(core)))
    assert machine["model"] == ("Minor" if core.in_order else "O3")
    widths = [v for key, v in machine["cpu"].items() if "Width" in key and key != "squashWidth"]
    assert widths and max(widths) <= 12
    assert all(units(core, each) for each in ("IntAlu", "IntMult", "MemRead", "MemWrite"))


def test_ports_become_units_and_x86_vectors_get_two():
    assert [port for port, _ in units(SANDYBRIDGE, "IntAlu")] == ["p0", "p1", "p5"]
    assert [(port, op["opLat"]) for port, op in units(SANDYBRIDGE, "SimdMult")] == [("p0", 5)] * 2
    assert [port for port, _ in units(load_core("sandybridge-rv"), "SimdMult")] == ["p0"]
    changed = SANDYBRIDGE.override(
        {"instructions.vpmuludq.latency": 9, "instructions.vpmuludq.uops": ["p0 p1"]}
    )
    assert [op["opLat"] for _, op in units(changed, "SimdMult")] == [9] * 4


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("vpmuludq xmm0, xmm1, xmm2", "vpmuludq in mine.s.*--backend sse2"),
        ("vpaddq ymm0, ymm1, ymm2", "vpaddq.*sse2"),
        ("mulx rax, rcx, rdx", "mulx.*x64"),
        ("adox rax, rcx", "adox.*x64"),
        ("lzcnt rax, rcx", "lzcnt"),
        ("fmul st(0), st(1)", "fmul.*53 bits"),
        ("ptest xmm0, xmm1", "ptest"),
        ("pshufb mm0, mm1", "pshufb"),
        ("aesenc xmm0, xmm1", "aesenc"),
        ("div cl", "div in"),
        ("idiv word ptr [rsp]", "idiv in"),
        ("syscall", "syscall"),
        (".byte 0x0f, 0x04, 0x21, 0x00", "no instruction"),
        ("jmp 1f\n.byte 0xb8\n1: vpmuludq xmm0, xmm1, xmm2", "vpmuludq"),
        ("lea rax, [rip + 1f]\njmp rax\nret\n1: vpmuludq xmm0, xmm1, xmm2", "vpmuludq"),
    ],
)
def test_what_gem5_gets_wrong_is_refused_by_name(body, named):
    with pytest.raises(UnsupportedError, match=named):
        engines.execute(assembly(body), SANDYBRIDGE, "gem5")
    with pytest.raises(UnsupportedError, match="Use --engine gem5, which times it by replay"):
        engines.measure(assembly(body), SANDYBRIDGE, "gem5-direct")
    engine.admit(assembly(body), "gem5")


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("vcompress.vm v1, v2, v3", "vcompress"),
        ("ecall", "ecall"),
        (".word 0x0000000b", "no instruction"),
    ],
)
def test_riscv_is_checked_too(body, named):
    with pytest.raises(UnsupportedError, match=named):
        engines.measure(assembly(body, "rv64"), load_core("x280"), "gem5")


def test_a_table_behind_the_code_is_not_taken_for_instructions():
    code = "pmuludq xmm0, xmm1\n{}table: .byte 0xc5, 0xf1, 0xf4, 0xc2"
    engine.admit(assembly(code.format("ret\n")), "gem5-direct")
    with pytest.raises(UnsupportedError, match="vpmuludq"):
        engine.admit(assembly(code.format("")), "gem5-direct")


def test_avx_is_refused_before_any_code_is_generated(monkeypatch):
    monkeypatch.setattr(type(operations.named("x25519")), "benchmark", None)
    monkeypatch.setattr(type(operations.named("mul")), "evaluation", None)
    choice = {"backend": "avx", "core": "sandybridge"}
    with pytest.raises(UnsupportedError, match=r"vpmuludq.*Use --engine gem5,"):
        radixlab.cycles("x25519", fresh=True, engine="gem5-direct", **choice)
    for name in engine.ENGINES:
        with pytest.raises(UnsupportedError, match=r"vpmuludq.*replay computes nothing.*sse2"):
            radixlab.eval("mul", 2, 3, engine=name, **choice)


def test_only_x86_is_replayed_and_only_by_gem5():
    uses = [(name, isa) for name in engine.ENGINES for isa in ("x86-64", "rv64")]
    assert [engine.method(*use) for use in uses] == ["replay", "direct", "direct", "direct"]
    assert [engine.simulated_isa(*use) for use in uses] == ["rv64", "rv64", "x86-64", "rv64"]
    for core, keys in ((SANDYBRIDGE, 2), (load_core("u74"), 1)):
        assert len({engine.setup_key(core, name) for name in engine.ENGINES}) == keys


@pytest.mark.parametrize("variable", ["GEM5", "GEM5_X86"])
def test_a_gem5_with_only_x86_is_told_both_ways_out(stand_in, variable):
    stand_in(answering(["X86"]), variable, "x86")
    with pytest.raises(UnavailableError, match=r"GEM5_RISCV.*build/ALL.*--engine gem5-direct"):
        engines.measure(IDLE, SANDYBRIDGE, "gem5")


def test_libraries_are_refused():
    with pytest.raises(UnsupportedError, match="--link"):
        engine.admit(Program("idle.c", IDLE.sources, libraries=("sodium",)), "gem5-direct")
    talker = Source("a.c", 'int puts(const char *); void bench(void) { puts("a"); }')
    with pytest.raises(UsageError, match=r"puts.*only memcpy"):
        engine.admit(Program("a.c", (talker,)), "gem5-direct")


def test_with_no_gem5_the_command_fails_although_there_is_a_record():
    with pytest.raises(UnavailableError, match="Cannot find gem5"):
        radixlab.cycles("mul", backend="x64", core="sandybridge", engine="gem5")
    found = {finding.name: finding.found for finding in radixlab.doctor()}
    names = ("gem5 for x86-64", "gem5 for RISC-V", "gem5-direct for x86-64")
    assert not any(found[name] for name in names)


def test_the_most_particular_setting_names_the_binary(stand_in, monkeypatch, tmp_path):
    on_path = stand_in("", variable=None)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert launcher.require("rv64").path == on_path
    both, riscv = stand_in("", "GEM5", "both"), stand_in("", "GEM5_RISCV", "riscv")
    assert (launcher.require("x86-64").path, launcher.require("rv64").path) == (both, riscv)
    monkeypatch.setenv("GEM5_X86", str(tmp_path))
    with pytest.raises(UnavailableError, match=r"GEM5_X86 is .* not a program"):
        launcher.require("x86-64")


def test_a_build_for_another_isa_is_named(stand_in):
    stand_in(answering(["Riscv"]))
    assert launcher.find("rv64").version == "99.0"
    assert launcher.find("x86-64") is None
    with pytest.raises(UnavailableError, match=r"without x86-64.*GEM5_X86"):
        engines.execute(IDLE, engine="gem5")


def test_listeners_are_switched_off(stand_in, tmp_path):
    stand_in(f'echo "$@" > "{tmp_path}/arguments"; {answering(["X86"])}')
    engines.execute(IDLE, engine="gem5")
    assert "--listener-mode=off" in (tmp_path / "arguments").read_text().split()


def test_an_output_that_differs_from_the_hardwares_is_an_error(stand_in):
    stand_in(answering(["X86"], output="x"))
    with pytest.raises(WrongResultError, match="On gem5"):
        engines.measure(IDLE, SANDYBRIDGE, "gem5-direct")


def test_a_panic_becomes_one_line(stand_in):
    panic = "echo 'src/a.cc:7: panic: Lost the plot.'; seq 500; exit 134"
    stand_in(f"if [ -e program ]; then {panic}; fi; {answering(['X86'])}")
    with pytest.raises(UsageError) as caught:
        engines.measure(IDLE, SANDYBRIDGE, "gem5-direct")
    assert str(caught.value).endswith("core 'sandybridge': panic: Lost the plot.")


def test_a_hang_ends_at_the_time_limit_with_its_children(stand_in, monkeypatch, tmp_path):
    stand_in(f'sleep 60 & echo $! > "{tmp_path}/child"; wait')
    monkeypatch.setenv("RADIXLAB_GEM5_SECONDS", "2")
    with pytest.raises(UsageError, match="within 2 seconds"):
        engines.measure(IDLE, SANDYBRIDGE, "gem5-direct")
    command = Path("/proc", (tmp_path / "child").read_text().strip(), "cmdline")
    time.sleep(0.5)
    assert not command.exists() or not command.read_bytes()


def test_statistics_are_per_call():
    def dump(operations):
        return (
            "---------- Begin Simulation Statistics ----------\n"
            "hostSeconds 0.5 # Real time\n"
            "system.cpu.cpi nan # (Cycle/Count)\n"
            f"system.cpu.commitStats0.numOps {operations} # (Count)\n"
            f"system.cpu.commitStats0.committedInstType::IntAlu {operations} 100% 100% # (Count)\n"
        )

    shorter, longer = statistics.blocks(dump(12) + dump(32))
    assert len(longer) == 2
    summary = statistics.per_call(shorter, longer, 2)
    assert (summary["micro_ops"], summary["classes"]) == (10, {"IntAlu": 10})
