"""A file that replaces ports or uops opens, whatever its parent says about the old ones."""

import pytest

from radixlab.models.core import load_core
from radixlab.models.errors import UsageError

THREE_ALUS = """
[schedulers.integer]
ports = "alu0 alu1 alu2 branch agu0 agu1 agu2"
[port_groups]
alu = "alu0 alu1 alu2"
select = "alu0"
"""
NO_FIRST_ALU = """
[schedulers.integer]
ports = "alu1 alu2 alu3 branch agu0 agu1 agu2"
[port_groups]
alu = "alu1 alu2 alu3"
select = "alu3"
jump = "branch"
[instructions.div]
uops = ["alu3"]
"""


@pytest.fixture(params=["zen3", "zen4"])
def child(request, tmp_path):
    def load(text):
        (tmp_path / "mine.toml").write_text(f'format = 1\nextends = "{request.param}"\n{text}')
        return load_core(str(tmp_path / "mine.toml"))

    return load


def test_a_removed_port_leaves_the_inherited_queues_and_units(child):
    mine = child(THREE_ALUS)
    assert "alu3" not in mine.ports
    assert (mine.schedulers["integer"].queues, mine.group("mulx", "r64").unit) == ((), ())
    with pytest.raises(UsageError, match="no timing for 'lahf"):
        mine.timing("lahf")


def test_a_removed_port_leaves_the_inherited_uops_and_limits(child):
    mine = child(NO_FIRST_ALU)
    assert mine.timing("adcx").uops == (("alu1", "alu2"),)
    assert mine.group("div", "r32").uops == (("alu3",),)
    assert "alu0 alu1 alu2" not in mine.rename.limits
    assert mine.rename.limits["shift"] == 2


def test_new_uops_inherit_the_starts_only_of_as_many(child):
    assert child('[instructions.movq_in]\nuops = ["alu", "fp4"]').instructions["movq_in"].starts
    assert child('[instructions.movq_in]\nuops = ["fp4"]').instructions["movq_in"].starts == ()
    assert (
        child('[instructions.div]\nnames = "cmc"\nforms = ""\nuops = []').instructions["div"].unit
        == ()
    )


def test_a_file_may_declare_its_own_divider(child):
    ports = 'ports = "alu0 alu1 alu2 alu3 branch agu0 agu1 agu2 divider"'
    mine = child(f'[schedulers.integer]\n{ports}\n[instructions.div]\nunit = "divider"')
    assert mine.group("div", "r64").unit == ("divider",)


def test_the_file_s_own_use_of_a_removed_port_is_an_error(child):
    with pytest.raises(UsageError, match=r"instructions\.add\.uops.*alu3"):
        child(f'{THREE_ALUS}[instructions.add]\nuops = ["alu3"]')
