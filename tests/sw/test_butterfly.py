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

from radixlab.models.errors import UsageError
from radixlab.sim.engines import measure
from radixlab.sw.library.settings import fastest
from radixlab.sw.operations import OPERATIONS

CHAINED = {"order": "chained", "chain": "single"}
FASTEST = {"ladder": "butterfly", **CHAINED}


@settings(max_examples=6)
@given(data=st.data())
def test_the_step_agrees_with_integers(data):
    spec = spec_of("avx2", **FASTEST)
    inputs = data.draw(operands(OPERATIONS["ladder-step"].kernel(spec)))
    for swap in (False, True):
        check_machine_code("ladder-step", spec, inputs, swap)


def test_rfc_7748_vectors():
    for scalar, point, shared in rfc7748_vectors():
        program = x25519_program(spec_of("avx2", **FASTEST), core_for("avx2"), scalar, point)
        assert run(program, "avx2") == shared


def test_the_tuned_step_beats_the_record_s_pace_on_zen_3():
    """lib25519 takes 73,300 cycles, of which 3,437 invert."""
    tuned = fastest(core_for("avx2"), ["ladder"])["ladder"]
    program = OPERATIONS["ladder-step"].benchmark(tuned, core_for("avx2")).program
    run(program, "avx2")
    assert 255 * measure(program, core_for("avx2")).cycles < 73_300 - 3_437


def test_chained_columns_serve_a_scalar_backend_too():
    spec = spec_of("x64", **CHAINED)
    check_machine_code("mul", spec, largest_operands("mul", spec))


def test_other_backends_refuse_the_butterfly():
    with pytest.raises(UsageError, match="is for --backend avx2"):
        spec_of("avx", ladder="butterfly")
