import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernels import (
    check_machine_code,
    core_for,
    largest_operands,
    operands,
    rfc7748_vectors,
    run,
    spec_of,
    x25519_program,
)

from radixlab.models.core import load_core
from radixlab.models.errors import ProofError, UsageError
from radixlab.sim.engines import measure
from radixlab.sw.ir import words
from radixlab.sw.ir.builder import Builder
from radixlab.sw.ir.routine import Address, Datapath
from radixlab.sw.kernels.choosing import choose
from radixlab.sw.operations import OPERATIONS


@pytest.mark.parametrize("vlen", [128, 256])
@pytest.mark.parametrize("operation", ["mul", "square", "sub"])
@settings(max_examples=8)
@given(data=st.data())
def test_shorter_vectors(vlen, operation, data):
    spec = spec_of("rvv", vlen=vlen)
    inputs = data.draw(operands(OPERATIONS[operation].kernel(spec)))
    check_machine_code(operation, spec, inputs, swap=data.draw(st.booleans()))


@pytest.mark.parametrize("vlen", [128, 256])
def test_x25519_on_shorter_vectors(vlen):
    for scalar, point, shared in rfc7748_vectors():
        program = x25519_program(spec_of("rvv", vlen=vlen), core_for("rvv"), scalar, point)
        assert run(program, "rvv") == shared


@pytest.mark.parametrize("elements", [1, 2, 3, 4])
@pytest.mark.parametrize("operation", ["mul", "square"])
def test_few_elements_spread_over_eight_lanes(operation, elements):
    spec = spec_of("rvv", elements=elements)
    check_machine_code(operation, spec, largest_operands(operation, spec))


def test_the_vector_length_is_the_cores_and_cannot_exceed_it():
    narrow = load_core("sandybridge-rv")
    assert OPERATIONS["mul"].benchmark(choose("rvv", core=narrow), narrow).elements == 2
    with pytest.raises(UsageError, match="zvl512b"):
        OPERATIONS["mul"].benchmark(choose("rvv", options={"vlen": 512}, core=narrow), narrow)


def test_four_limbs_mean_saturated_ones():
    assert spec_of("rv64", limbs=4) == spec_of("rv64", "saturated")


def test_the_carry_that_a_fold_causes_is_folded_too():
    ones = [str(2**256 - 1)] * 2
    job = OPERATIONS["add"].evaluation(ones, spec_of("rv64", "saturated"), core_for("rv64"))
    assert run(job.program, "rv64") == (74).to_bytes(32, "little")


def full_words(count):
    ir = Builder(Datapath(lanes=1, multiplier_bits=64, split_multiplier=True))
    return ir, [ir.load(Address("f", i), [(f"f{i}", (0, 2**64 - 1))]) for i in range(count)]


def test_a_carry_that_can_happen_cannot_be_dropped():
    ir, f = full_words(4)
    total = words.chain(ir, f[:2], f[2:], ["h0", "h64"])
    with pytest.raises(ProofError, match="carry out of h64 can be lost"):
        words.without_overflow(ir, total.words, [total.carry])


def test_one_fold_is_not_enough_for_a_sum():
    ir, f = full_words(4)
    total = words.chain(ir, f[:2], f[2:], ["h0", "h64"])
    with pytest.raises(ProofError, match="can carry again"):
        words.fold_last_carry(ir, total, 38, ["h0", "h64"])


def test_pornins_form_beats_saturated_limbs_on_the_u74():
    def cycles(form):
        core = core_for("rv64")
        return measure(
            OPERATIONS["x25519"].benchmark(spec_of("rv64", form), core).program, core
        ).cycles

    assert cycles("preshifted") < 0.95 * cycles("saturated")
