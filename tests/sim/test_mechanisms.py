"""Zen's and the later Intel cores' mechanisms, each with its key set and then taken away."""

from dataclasses import replace
from itertools import pairwise

import iced_x86 as iced
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_code import JNE, NOP, alu, branching, instructions, load, op, placed, run, store
from pytest import approx

from radixlab.models.core import load_core
from radixlab.models.errors import UsageError
from radixlab.sim.calibration import probes
from radixlab.sim.interface.trace import Branch, Idiom, Trace
from radixlab.sim.isa.x86.decode import describe
from radixlab.sim.pipeline import model

ZEN3, ZEN4, HASWELL, SKYLAKE = map(load_core, ("zen3", "zen4", "haswell", "skylake"))
ADD, IMUL, SHIFT = (op(name, "rcx", "rbx") for name in ("lea", "imul", "rorx"))
MOVE, MULX = op("mov", "rcx", "r15", idiom=Idiom.MOVE), op("mulx", "rcx", "r12 r13")
MULX = replace(MULX, form="r64,r64,r64", operands=("r12", "r13", "rcx"))
NINE_CYCLES = [alu("imul", "rax")] * 3
# A long chain, which overlaps the next turn's only if all between them fits into the core.
SLOW = [op("divsd", reads, "v0", "xmm,xmm") for reads in ("v1", *["v0"] * 11)]


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(model, "WARM_INSTRUCTIONS", 3000)
    monkeypatch.setattr(model, "MEASURED_INSTRUCTIONS", 6000)


def cycles(code, core=ZEN4, **changes):
    return run(code, core, **changes).cycles


def near(figure, rel=0.05):
    return approx(figure, rel=rel)


def vector(mnemonic, reads, writes):
    return op(mnemonic, reads, writes, "xmm,xmm,i")


def test_a_cycle_takes_only_so_many_of_a_kind():
    code = [SHIFT] * 12 + [MOVE] * 60
    assert cycles(code) == near(15.7)
    assert cycles(code, rename__limits={}) == near(12)


def test_one_full_queue_stops_groups_that_need_it_and_no_others():
    def shadow(after):
        chain = [[op("divsd", f"v{k}", f"v{k}", "xmm,xmm")] * 12 for k in range(2)]
        out = [op("movq", f"v{k}", "r8", "r64,xmm") for k in range(2)]
        waiting = [op("imul", "r8", "rbx")] * 20 + after * 32
        return cycles([*chain[0], out[0], *waiting, *chain[1], out[1], *waiting])

    add = op("lea", "r8", "rbx")
    assert shadow([add]) > 1.37 * shadow([add, *[MOVE] * 5])


def test_chains_in_bursts_keep_out_of_each_other_s_way():
    code = [alu("add", each) for each in ("r8", "r9", "r10", "r11") for _ in range(12)]
    assert cycles(code) == near(12)


def test_a_product_s_result_blocks_a_quick_uop_until_that_loses_patience():
    code = [IMUL, SHIFT, SHIFT]
    assert cycles(code) == near(1.84, 0.08)
    assert cycles(code, schedulers__integer__patience=1000) < 1.65
    assert cycles(code, schedulers__integer__result_conflict="ignored") == near(1.5)


def test_the_high_half_borrows_the_bus_of_the_alu_that_adcx_lacks():
    zero = alu("xor", "rax", idiom=Idiom.ZERO)
    assert cycles([MULX, *[zero, op("adc", "rax cf", "rax cf")] * 2]) == near(1.65)
    assert cycles([MULX, *[zero, op("adcx", "rax cf", "rax cf")] * 2]) == near(1, 0.1)


def test_zen_3_s_multiplier_gives_way_a_cycle_late():
    zero, lea = alu("xor", "rax", idiom=Idiom.ZERO), op("lea", "rcx", "r15")
    row = [zero]
    for low, high in pairwise(("r8", "r9", "r10", "r11", "r14")):
        row += [MULX, op("adcx", f"{low} r13 cf", f"{low} cf")]
        row += [op("adox", f"{high} r12 of", f"{high} of")]
    assert cycles([*row, lea], ZEN3) == near(6.1)
    assert cycles([*row, lea], ZEN3, schedulers__integer__yields_late=False) == near(5)


def test_microcode_needs_a_spare_slot_in_the_cycle_before_its_own():
    code = [op("shld", "rcx", "r8", "r64,r64,i"), *[MOVE] * 6]
    assert cycles(code, ZEN3) == near(3)
    assert cycles(code, ZEN3, front_end__microcode_needs_a_slot=False) == near(2)


def test_results_that_set_flags_wait_for_a_flag_register():
    code = SLOW + [op("cmp", "rcx", "cf zf")] * 140
    assert cycles(code, ZEN3) > 1.3 * cycles(code, ZEN3, retire__flag_registers=4096)


def test_temporaries_fill_the_register_file():
    code = SLOW + [op("shld", "rcx", "r8", "r64,r64,i"), *[ADD] * 4] * 26
    assert cycles(code, ZEN3) > 1.3 * cycles(code, ZEN3, instructions__shld__temporaries=0)


def test_a_vector_result_that_collides_is_late_but_costs_no_throughput():
    slow, chain = vector("vaddpd", "v6", "v5"), vector("vpsrlq", "v0", "v0")
    assert cycles([chain] * 4 + [slow] * 2) > 4.5
    assert cycles([chain] * 4 + [vector("vpsrlq", "v6", "v5")] * 2) == near(4)
    assert cycles([slow, vector("vpsrlq", "v6", "v5")]) == near(1)


def test_a_move_into_a_vector_takes_an_alu_and_then_a_pipe():
    result = run([op("movq", "rcx", "v5", "xmm,r64")], ZEN4)
    assert (result.port_uops["fp3"], sum(result.port_uops.values())) == near((1, 2))
    assert result.events["slots"] == 1


def test_a_nop_shares_the_slot_before_it():
    assert run([MOVE, NOP, NOP, NOP], ZEN4).events["slots"] == 2


def test_a_base_and_an_index_cost_a_slot_and_make_a_product_microcode():
    def indexed(instruction):
        return replace(instruction, address_reads=("rdi", "r8"), indexed=True)

    product = replace(MULX, form="r64,r64,m", address_reads=("rdi",), load_bytes=8)
    codes = load("rax"), store("rax"), product
    assert [run([indexed(each)], ZEN4).events["slots"] for each in codes] == [1, 2, 3]
    assert (cycles([product, MOVE]), cycles([indexed(product), MOVE])) == near((1, 2))


@pytest.mark.parametrize(("base", "forward"), [("rsp", 0), ("rdi", 6)])
def test_zen_3_renames_by_address_registers_only_on_the_stack(base, forward):
    pair = [replace(each, address_reads=(base,)) for each in (store("rax"), load("rax"))]
    code = [*pair, *NINE_CYCLES] * 28  # too many pairs to predict
    assert cycles(code, ZEN3) == near(28 * (9 + forward))
    assert cycles(code, ZEN3, memory__renames_only_stack=False) == near(28 * 9)


def test_only_a_plain_load_is_renamed():
    operand = op("add", "rcx", "rax", "r64,m", address_reads=("rdi",), load_bytes=8)
    assert cycles([store("rax"), load("rax"), *NINE_CYCLES]) == near(9)
    assert cycles([store("rax"), operand, *NINE_CYCLES]) == near(9 + 6 + 1)


@pytest.mark.parametrize(("pairs", "forward"), [(24, 0), (28, 6)])
def test_a_few_forwards_are_predicted_although_the_address_register_changes(pairs, forward):
    code = [store("rax"), alu("add", "rdi"), load("rax"), *NINE_CYCLES] * pairs
    assert cycles(code) / pairs == near(9 + forward)


def test_a_load_that_runs_before_its_store_has_the_data_runs_again():
    code = [op("imul", "rcx", "rax"), *NINE_CYCLES[:1], store("rax", size=1)]
    code += [load("rbx", size=1)] * 11
    once, twice = (run(code, ZEN4, memory__retries_loads=each) for each in (False, True))
    assert sum(twice.port_uops.values()) > sum(once.port_uops.values()) + 3
    assert twice.cycles > once.cycles


def load_after(late_store, wait):
    chain = [alu("imul", "rbx")] * 2
    stored = [op("lea", "rbx", "rsi"), *[alu("add", "rsi")] * 8, late_store]
    code = placed([*chain, *stored, *[alu("add", "rbx")] * wait, load("rbx", size=1, base="rbx")])
    sequence = np.arange(len(code), dtype=np.uint32)
    return Trace("x86-64", tuple(code), sequence, np.array([64, 64], np.uint64))


@pytest.mark.parametrize(
    ("late_store", "on_time"),
    [(store("rsi", size=1), 10), (replace(store("rcx", size=1), address_reads=("rsi",)), 11)],
)
def test_a_load_that_just_misses_its_store_ends_later_than_one_on_time(late_store, on_time):
    def turn(wait, core=ZEN4):
        return model.simulate(load_after(late_store, wait), core).cycles

    assert turn(on_time) == near(6 + on_time + 4)
    assert turn(on_time - 1) == near(6 + on_time - 1 + 7 + 4)
    assert turn(on_time - 1, ZEN4.override({"memory.retry_delay": 0})) < turn(on_time - 1) - 1.5


def test_a_loop_across_two_windows_takes_two_cycles():
    def turn(padding, core=ZEN4):
        code = placed([replace(NOP, length=padding), MOVE, MOVE, JNE])[1:]
        return model.simulate(code, core).cycles

    assert (turn(32), turn(60)) == near((1, 2))
    assert turn(60, ZEN4.override({"uop_cache.one_window_a_cycle": False})) == near(1)


def test_a_register_s_move_to_itself_is_eliminated():
    code = [op("mov", "rbx", "rbx", "r32,r32", idiom=Idiom.MOVE), alu("add", "rbx")]
    assert (cycles(code), cycles(code, rename__eliminates_self_moves=False)) == near((1, 2))


def test_a_comparison_of_a_register_with_itself_ends_a_chain():
    def chain(other, **changes):
        compare = op("pcmpeqd", f"v0 {other}", "v0", "xmm,xmm", operands=("v0", other))
        return cycles([*[vector("pmuludq", "v0", "v0")] * 2, compare], **changes)

    assert chain("v0") < 2
    assert (chain("v1"), chain("v0", rename__ignores_equal_sources="")) == near((7, 7))


def test_a_displacement_of_zero_is_a_term_if_it_is_encoded():
    # lea r13, [r13 + rcx], then lea r12, [r12 + rcx]
    three, two = map(describe, iced.Decoder(64, bytes.fromhex("4d8d6c0d00 4d8d240c")))
    assert (cycles([three]), cycles([two])) == near((2, 1))
    assert cycles([three], rename__counts_encoded_terms=False) == near(1)


def test_failed_forwards_from_one_store_wait_for_it_together():
    one, four = ([store("rcx", size=4), *[load("rax")] * count] for count in (1, 4))
    assert (cycles(one), cycles(four)) == near((19, 20), 0.08)


def test_a_load_that_has_passed_its_store_waits_for_addresses_for_a_while():
    late = replace(store("rcx", size=1), address_reads=("rax",))
    code = tuple(placed([op("imul", "rbx", "rax"), *NINE_CYCLES[:2], late, load("rbx", size=1)]))

    def turn(period):
        addresses = np.array([[64, 64 + 8 * (k > 0)] for k in range(period)], np.uint64).ravel()
        sequence = np.tile(np.arange(5, dtype=np.uint32), period)
        return model.simulate(Trace("x86-64", code, sequence, addresses), ZEN4).cycles / period

    assert turn(8) == near(20, 0.1)
    assert turn(512) < 5


def test_addresses_and_lines():
    chase = replace(load("rax", base="rax"), address_reads=("rax", "rcx"), indexed=True)
    assert (cycles([chase]), cycles([replace(chase, scaled=True)])) == near((4, 5))
    assert cycles([load("rax", 60, base="rax")]) == near(5)
    assert (cycles([store("rcx", 0)]), cycles([store("rcx", 28)])) == near((0.5, 2))
    assert cycles([store("rcx", 0), store("rcx", 64)]) == near(2)


def test_a_long_history_foresees_the_end_of_a_long_loop():
    code = [alu("sub", "rcx"), JNE, op("jmp", form="rel", branch=Branch.JUMP)]
    missed = (branching(code, [0, 1] * n + [2], ZEN4).events["mispredictions"] for n in (300, 600))
    assert tuple(missed) == (0, 1)


def test_a_return_costs_fetch_a_cycle():
    code = [op("call", branch=Branch.CALL), op("jmp", branch=Branch.JUMP), NOP]
    code.append(op("ret", branch=Branch.RETURN))
    assert branching(code, [0, 3, 1], ZEN4).cycles == near(4)


def test_intel_eliminates_no_move_while_its_slots_are_taken():
    pairs = [("rax", "rbx"), ("rcx", "rdx"), ("rsi", "rdi"), ("r8", "r9"), ("r10", "r11")]
    code = [op("mov", source, target, idiom=Idiom.MOVE) for source, target in pairs]
    assert run(code, HASWELL).events["eliminated_moves"] == 4
    assert run(code, HASWELL, rename__move_slots=0).events["eliminated_moves"] == 5


def test_which_operands_intel_keeps_fused():
    def slots(mnemonic, reads, operands, core=HASWELL, indexed=True):
        fields = {"address_reads": ("rdi",), "load_bytes": 8, "indexed": indexed}
        code = op(mnemonic, reads, operands[0], "r64,m", operands=operands, **fields)
        return run([code], core).events["slots"]

    assert slots("add", "rax", ("rax", "")) == 1
    assert slots("andn", "rbx", ("rax", "rbx", "")) == 2
    assert slots("andn", "rbx", ("rax", "rbx", ""), indexed=False) == 1
    assert slots("adc", "rax cf", ("rax", ""), SKYLAKE, indexed=False) == 2


def test_haswell_adds_a_carry_alone_in_one_uop():
    carry = alu("adc", "rax", "cf", form="r64,i")
    assert cycles([carry], HASWELL) == near(1)
    assert cycles([replace(carry, immediate=1)], HASWELL) == near(2)


def test_haswell_s_last_decoder_leaves_what_might_fuse():
    code = [op("add", "rcx", "rax")] * 48
    assert cycles(code, HASWELL, uop_cache=None) == near(16)
    assert cycles(code, SKYLAKE, uop_cache=None) < 14


def test_skylake_decodes_a_whole_line_in_which_a_branch_ends_on_a_boundary():
    code = [*[replace(NOP, length=4)] * 7, replace(JNE, length=4), *[replace(NOP, length=4)] * 8]
    decoded = (run(code, core).events["decoded_instructions"] for core in (HASWELL, SKYLAKE))
    assert tuple(decoded) == (0, 16)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("schedulers.integer.queues", ["alu0", "alu0"], "only once"),
        ("schedulers.integer.queues", ["alu9"], "alu9"),
        ("rename.limits", {"nowhere": 2}, "nowhere"),
        ("instructions.insert.starts", [0, 1], "one for each uop"),
    ],
)
def test_bad_keys_are_refused(key, value, message):
    with pytest.raises(UsageError, match=message):
        ZEN4.override({key: value})


def test_probes_have_distinct_names():
    names = [name for name, _ in probes.probes()]
    assert len(names) == len(set(names))


SMALLEST = ["retire__reorder_buffer", "schedulers__integer__size", "memory__waiting_loads"]


@settings(max_examples=40)
@given(st.lists(instructions, min_size=1, max_size=20), st.sets(st.sampled_from(SMALLEST)))
def test_no_code_beats_a_port_or_hangs_a_tiny_zen4(code, tiny):
    result = run(code, ZEN4, **dict.fromkeys(tiny, 4))
    assert result.cycles >= 0.98 * max(result.events["slots"] / 6, *result.port_uops.values()) > 0
