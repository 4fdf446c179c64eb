import json
import subprocess

import pytest

import radixlab
from radixlab.models.errors import RadixlabError
from radixlab.models.vmul.unit import Unit
from radixlab.rtl import design
from radixlab.rtl.synthesis import blocks, timing
from radixlab.rtl.synthesis.yosys import Yosys
from radixlab.sim.program import tools

pytestmark = pytest.mark.slow

SMALL = {"lanes": 1, "depth": 4, "registers": 8, "issue-width": 1, "mac": "off"}


@pytest.fixture(scope="module")
def yosys():
    tool = tools.require("yosys")
    return Yosys(tool.path, tool.version)


def test_lanes_and_configurations_share_their_blocks(yosys):
    def cut(**shape):
        return {b.name: b for b in blocks.cut(design.sources(Unit(**shape)), yosys)}

    one, four = cut(lanes=1), cut(lanes=4, depth=3)
    assert {name: block.copies for name, block in four.items()} == {
        **dict.fromkeys(("vmul_unit", "vmul_issue"), 1),
        **dict.fromkeys(("vmul_regfile", "vmul_alu_lane", "vmul_multiplier_lane"), 4),
    }
    shared = {name for name in one if one[name].netlist == four[name].netlist}
    assert shared == {"vmul_issue", "vmul_regfile", "vmul_alu_lane"}


def test_a_path_is_followed_across_modules(yosys):
    def inverter(source, result):
        return f"cell \\INV \\i{result}\nconnect \\I \\{source}\nconnect \\O \\{result}\nend\n"

    ports = "wire input 1 \\a\nwire output 2 \\y\n"
    inner = f"module \\vmul_part\n{ports}{inverter('a', 'y')}end\n"
    instance = "cell \\vmul_part \\vmul_part_0\nconnect \\a \\a\nconnect \\y \\b\nend\n"
    top = f"module \\vmul_unit\n{ports}wire \\b\n{instance}{inverter('b', 'y')}end\n"
    # Yosys's cells_sim.v gives an inverter 127 ps.
    assert timing.critical_path([top, inner], yosys) == (0.254, "vmul_part → vmul_unit")
    dead_end = top.replace(instance, instance + "wire \\c\n" + inverter("y", "c"))
    assert timing.critical_path([dead_end, inner], yosys)[0] == pytest.approx(0.254, abs=0.021)


def test_a_failure_of_yosys_is_reported(yosys):
    with pytest.raises(RadixlabError, match="syntax error"):
        blocks.cut({"broken.sv": "module ;"}, yosys)


def test_the_cost_of_small_units_in_the_api_and_in_a_table(tmp_path, monkeypatch):
    """One test, since the two units share most of a slow synthesis."""
    deep = radixlab.unit(options=SMALL).cost
    flat = radixlab.unit(options=SMALL | {"lanes": 2, "depth": 1}).cost
    assert (deep.register_file.flip_flops, deep.register_file.dsps) == (8 * 64, 0)
    assert flat.register_file.area == 2 * deep.register_file.area
    # With no pipeline, the only other state is the store channel and its valid bit.
    assert flat.total.flip_flops == flat.register_file.flip_flops + 2 * 64 + 1
    # A DSP block multiplies 24 by 17 unsigned bits, so 32 by 32 take four.
    assert flat.total.dsps == 2 * 4
    # The area sees the multipliers: each has 32 × 32 partial products, with an adder for each.
    assert flat.total.area - flat.register_file.area > 2 * 32 * 32 * 6
    assert flat.period_ns > deep.period_ns > 1
    assert "vmul_regfile → " in flat.critical_path and "multiplier_lane" in flat.critical_path

    monkeypatch.setattr(Yosys, "run", None)  # The rest comes from the cache.
    found = json.loads(radixlab.unit(options=SMALL).to_json())
    assert (found["format"], found["cost"]["total"]["luts"]) == (1, deep.total.luts)
    options = ", ".join(f'{key} = "{value}"' for key, value in SMALL.items())
    (tmp_path / "small.toml").write_text(f"""
        format = 1
        extends = "vmul-design-space"
        [[rows]]
        label = "small"
        kind = "kernel"
        operation = "square"
        backend = "vmul"
        core = "u74-vmul"
        options = {{ {options} }}
    """)
    row = radixlab.experiment(tmp_path / "small.toml")[0].records()[0]
    assert (row["area"], row["register_file_area"]) == (deep.total.area, deep.register_file.area)
    assert row["time"] == pytest.approx(row["cycles"] * deep.period_ns / 1000)
    assert 0 < row["utilisation"] < 100 and row["mul"] > row["cycles"]
    assert "no model of the vmul unit" in row["notes"]


def test_an_export_lints_alone_and_needs_no_yosys(tmp_path, monkeypatch):
    monkeypatch.setattr(Yosys, "run", None)
    report = radixlab.unit(options={"lanes": 4, "width": 52}, out=tmp_path / "my unit")
    assert report.cost is None and sorted(report.files) == sorted(
        (tmp_path / "my unit").glob("*.sv")
    )
    assert "DefaultWidth = 52" in report.files[0].read_text()
    command = [tools.require("verilator").path, "--lint-only", "-Wall", "--top-module", design.TOP]
    subprocess.run(
        [*command, *(f.name for f in report.files)], cwd=tmp_path / "my unit", check=True
    )
