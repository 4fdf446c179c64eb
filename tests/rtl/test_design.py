import dataclasses
import re
import subprocess
from pathlib import Path

import pytest

from radixlab.models.vmul import isa
from radixlab.models.vmul.unit import Unit
from radixlab.rtl import design, lint
from radixlab.sim.program import tools

PAGE = (Path(__file__).parents[2] / "docs/reference/vmul.md").read_text(encoding="utf-8")


def yosys(unit, folder, script):
    files = " ".join(path.name for path in design.write(unit, folder))
    command = [tools.require("yosys").path, "-e", ".", "-p", f"read_verilog -sv {files}; {script}"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_only_the_package_depends_on_the_unit():
    one, another = (design.sources(unit) for unit in lint.SPREAD[:2])
    assert [name for name in one if one[name] != another[name]] == [next(iter(one))]


def test_writing_makes_the_folder_and_keeps_the_order(tmp_path):
    paths = design.write(Unit(), tmp_path / "new" / "a space")
    written = [(path.name, path.read_text(encoding="utf-8")) for path in paths]
    assert written == list(design.sources(Unit()).items())


def test_the_decoder_follows_a_changed_encoding(tmp_path, monkeypatch):
    old = isa.INSTRUCTIONS["vm.sub"]
    new = dataclasses.replace(old, match=old.match | 1 << 31)
    monkeypatch.setitem(isa.INSTRUCTIONS, "vm.sub", new)
    script = "hierarchy -top vmul_decoder; proc"
    for word in (old.match, new.match):
        script += f"; eval -set instr_i 32'd{word} -show illegal_o"
    assert re.findall(r"illegal_o = 1'(\d)", yosys(Unit(), tmp_path, script)) == ["1", "0"]


@pytest.mark.parametrize("unit", lint.SPREAD[:5], ids=str)
def test_yosys_finds_no_loop_latch_or_undriven_wire(unit, tmp_path):
    script = f"hierarchy -check -top {design.TOP}; proc; flatten; opt_clean; check -assert"
    log = yosys(unit, tmp_path, f"{script}; select -assert-none t:$dlatch t:$check; portlist")
    assert f"input [{64 * unit.lanes - 1}:0] issue_data_i" in log
    assert f"input [{32 * unit.issue_width - 1}:0] issue_instr_i" in log


@pytest.mark.parametrize("depth", range(1, 9))
def test_the_stages_share_the_multiplication(depth, tmp_path):
    script = f"hierarchy -top vmul_multiplier_lane -chparam Width 52 -chparam Depth {depth}"
    log = yosys(Unit(), tmp_path, f"{script}; proc; flatten; wreduce; dump t:$mul")
    slices = [int(bits) for bits in re.findall(r"parameter \\B_WIDTH (\d+)", log)]
    assert len(slices) == max(1, depth - 2) and sum(slices) == 52
    assert max(slices) - min(slices) <= 1


def test_lint_reports_a_warning_that_only_wall_gives(monkeypatch):
    assert lint.warnings(Unit()) == ""
    sources = design.sources(Unit())
    sources["vmul_store.sv"] = sources["vmul_store.sv"].replace(
        "endmodule", "logic spare;\nendmodule"
    )
    monkeypatch.setattr(design, "sources", lambda unit: sources)
    assert "UNUSEDSIGNAL" in lint.warnings(Unit())


def test_nothing_is_waived():
    assert not any("lint_off" in text for text in design.sources(Unit()).values())


def table_row(instruction):
    operands = ", ".join(operand.name for operand in instruction.operands)
    meaning = instruction.meaning.replace("|", "\\|")
    return (
        f"| `{instruction.mnemonic} {operands}` | `{instruction.match:08x}` | {instruction.pipe} "
        f"| {', '.join(instruction.needs)} | `{meaning}` |"
    )


def test_the_page_lists_the_instruction_set():
    rows = [line for line in PAGE.splitlines() if line.startswith("| `vm.")]
    assert rows == [table_row(instruction) for instruction in isa.INSTRUCTIONS.values()]


def test_the_page_places_every_operand():
    for operand in {operand for each in isa.INSTRUCTIONS.values() for operand in each.operands}:
        assert f"| `{operand.name}` | {operand.lsb + operand.bits - 1}:{operand.lsb} |" in PAGE
