import pytest
from kernels import core_for, spec_of

from radixlab.models.errors import ProofError
from radixlab.sw.kernels.catalogue import KERNELS, proved_kernel
from radixlab.sw.machine.assignment import assign
from radixlab.sw.machine.costs import Costs
from radixlab.sw.machine.data_flow import check_data_flow
from radixlab.sw.machine.scheduling import schedule
from radixlab.sw.machine.spilling import spill
from radixlab.sw.protocols.sources import assembly


def lowered(operation, backend):
    spec = spec_of(backend)
    return spec.target.lower(proved_kernel(operation, spec).routine), spec.target


@pytest.mark.parametrize("backend", ["x64", "avx", "sse2"])
@pytest.mark.parametrize("operation", ["mul", "ladder-step"])
@pytest.mark.parametrize("registers", [4, 7, 12])
@pytest.mark.parametrize("critical_first", [False, True])
def test_any_register_count_keeps_the_data_flow(backend, operation, registers, critical_first):
    code, target = lowered(operation, backend)
    spilled = spill(code, target, registers)
    costs = Costs(core_for(backend), target.datapath)
    scheduled, _ = schedule(spilled, code, costs, registers, 32, critical_first)
    assert len(scheduled) == len(spilled)
    allocated = assign(scheduled, registers, rotate=False)
    check_data_flow(allocated, code)
    assert max(r for instruction in allocated for r in instruction.results) < registers


@pytest.mark.parametrize("backend", ["x64", "avx"])
def test_the_check_catches_any_lost_instruction_or_wrong_register(backend):
    code, target = lowered("square", backend)
    allocated = assign(spill(code, target, 8), 8, rotate=False)
    for position, instruction in enumerate(allocated):
        with pytest.raises(ProofError):
            check_data_flow(allocated[:position] + allocated[position + 1 :], code)
        if instruction.results:
            stray = instruction._replace(results=(9, *instruction.results[1:]))
            with pytest.raises(ProofError):
                check_data_flow([*allocated[:position], stray, *allocated[position + 1 :]], code)


def test_the_schedule_follows_the_core_file():
    core, spec = core_for("avx"), spec_of("avx")
    key = next(key for key, group in core.instructions.items() if "pmuludq" in group.names)
    quicker = core.override({f"instructions.{key}.latency": 1})
    assert assembly(KERNELS["mul"], spec, core) != assembly(KERNELS["mul"], spec, quicker)


def test_the_assembly_names_limbs_and_bounds():
    (text,) = assembly(KERNELS["mul"], spec_of("x64"), core_for("x64"))
    assert "h0 + f51*19*g204" in text
    assert "<= 2^51" in text
