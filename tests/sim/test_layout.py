"""What keeps a new instruction set to one new folder."""

import ast
from collections import Counter
from pathlib import Path

import pytest

from radixlab import sim
from radixlab.models.core import core_names, load_core
from radixlab.sim.gem5.replay import engine as replay
from radixlab.sim.interface.isa import all_isas, isa_named

SIM = Path(sim.__file__).parent


@pytest.mark.parametrize("isa", all_isas(), ids=lambda isa: isa.name)
def test_only_its_own_folder_spells_the_name_of_an_instruction_set(isa):
    own = SIM / "isa" / type(isa).__module__.split(".")[-2]
    spelling = {
        path
        for path in SIM.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and node.value in (isa.name, isa.toolchain.elf_machine)
    }
    assert own / "definition.py" in spelling
    # A replay is itself a program for one instruction set, whichever one the trace is of.
    writes_code = {SIM / "gem5/replay/mapping.py"} if isa.name == replay.ISA else set()
    assert {path for path in spelling if not path.is_relative_to(own)} == writes_code


def test_every_core_has_an_instruction_set_whose_default_cores_are_its_own():
    assert {isa_named(load_core(name).isa) for name in core_names()} == set(all_isas())
    for isa in all_isas():
        assert {load_core(name).isa for name in isa.cores} == {isa.name}


def test_no_folder_has_more_than_about_a_dozen_modules():
    files = (path for path in SIM.rglob("*") if path.suffix in (".py", ".c", ".cpp", ".hpp"))
    sizes = Counter(path.parent for path in files if path.stem != "__init__")
    assert max(sizes.values()) <= 13, sizes.most_common(1)
