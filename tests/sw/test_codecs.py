"""The proved codecs, between a number's words and an element's limbs."""

import struct
from functools import cache
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kernels import core_for, limb, run, spec_of

from radixlab.models.errors import ProofError
from radixlab.models.program import Program, Source
from radixlab.sw.fields.reductions import residues
from radixlab.sw.ir import numbers, words
from radixlab.sw.ir.builder import Builder
from radixlab.sw.ir.interpreter import interpret
from radixlab.sw.ir.routine import Address
from radixlab.sw.kernels import codecs, proof
from radixlab.sw.kernels.codecs import FROM_WORDS, TO_WORDS
from radixlab.sw.kernels.field import SQUARE
from radixlab.sw.operations import OPERATIONS
from radixlab.sw.operations.kinds.base import as_bytes
from radixlab.sw.protocols.base_tables import as_words
from radixlab.sw.protocols.places import Place, add_numbers
from radixlab.sw.protocols.sources import Sources

# A backend, a form and a prime, for each way that a codec can go.
CASES = [
    ("x64", None, None),
    ("x64", "saturated", None),
    ("f64", None, None),
    ("avx2", None, None),
    ("x64", None, "2^255+95"),
    ("rv64", "saturated", "2^521-1"),
    ("rv64", None, "p448"),
    ("adx", None, "2^256-2^224+2^192+2^96-1"),
    ("x64", "montgomery", None),
    ("adx", "montgomery", "2^192-2^64-1"),
    ("avx", "montgomery", "2^127-1"),
    ("x64", None, "2^64-2^32+1"),
    ("adx", None, "7"),
]
every_case = pytest.mark.parametrize("case", CASES, ids=str)
DRIVER = """
#include "internal.h"
#include "number.h"
{include}
struct {{ uint64_t number[NUMBER_WORDS], element[{size}]; }} bench_input[{n}], bench_output[{n}];
void bench(void) {{
  for (int i = 0; i < {n}; i++) {{
    {from_words}(bench_output[i].element + {first}, bench_input[i].number);
    {to_words}(bench_output[i].number, bench_input[i].element + {first});
  }}
}}
"""


@cache
def spec_for(case):
    return spec_of(*case)


def edges(spec, largest):
    """Around the multiples of p and the powers of two at which a reduction changes its course."""
    p = spec.prime.value
    centres = (0, p, 2 * p, 3 * p, largest // p * p, largest, 1 << spec.prime.bits)
    centres += (1 << p.bit_length(), 2 << p.bit_length(), 1 << spec.radix.bits)
    return sorted({x + d for x in centres for d in (-2, -1, 0, 1) if 0 <= x + d <= largest})


def interpreted(kernel, values):
    (taken,), (result,) = kernel.inputs, kernel.outputs
    memory = {"f": [0] * (max(taken.positions) + 1), "h": [0] * (max(result.positions) + 1)}
    taken.write(memory["f"], values)
    interpret(kernel.routine, memory)
    return result.read(memory["h"])


def is_within(limbs, bounds):
    return all(low <= x <= high for x, (low, high) in zip(limbs, bounds, strict=True))


@every_case
@pytest.mark.parametrize("spare_bits", [0, 6])
@given(data=st.data())
def test_a_number_becomes_tight_limbs(case, spare_bits, data):
    spec = spec_for(case)
    kernel, tight = codecs.from_words((), spare_bits).proved(spec), spec.new_field().tight
    bounds = kernel.inputs[0].bounds
    largest = sum(high << 64 * at for at, (_, high) in enumerate(bounds))
    number = data.draw(st.sampled_from(edges(spec, largest)) | st.integers(0, largest))
    given_out = interpreted(kernel, as_words(number, len(bounds)))
    limbs = [x + low for x, (low, _) in zip(given_out, tight, strict=True)]
    assert is_within(given_out, kernel.outputs[0].bounds) and is_within(limbs, tight)
    assert spec.value_of(limbs) == number % spec.prime.value
    assert spec.radix.join(given_out) < spec.prime.value


@every_case
@pytest.mark.parametrize("loose", [False, True])
@given(data=st.data())
def test_limbs_become_the_least_residue(case, loose, data):
    spec = spec_for(case)
    kernel, bounds = codecs.to_words((), loose).proved(spec), codecs.bounds_taken(spec, loose)
    lows, highs = zip(*bounds, strict=True)
    near = map(spec.radix.split, edges(spec, spec.radix.join(highs)))
    chosen = [lows, highs, *(limbs for limbs in near if is_within(limbs, bounds))]
    limbs = data.draw(st.sampled_from(chosen) | st.tuples(*(limb(*each) for each in bounds)))
    number = interpreted(kernel, [x - low for x, low in zip(limbs, lows, strict=True)])
    assert number == as_words(spec.value_of(limbs), spec.words)


@every_case
def test_the_machine_code_converts_at_an_elements_place(case):
    spec, random, files = spec_for(case), Random(1), Sources(core_for(case[0]))
    placement, largest = SQUARE.proved(spec).inputs[-1], 2 ** (64 * spec.words) - 1
    place, size = Place(files, spec, placement), max(placement.positions) + 1
    values = edges(spec, largest) + [random.randint(0, largest) for _ in range(30)]
    elements = [*zip(*placement.bounds, strict=True), spec.new_field().limbs_of(-1)]
    elements += [
        [random.choice([*each, random.randint(*each)]) for each in placement.bounds]
        for _ in values[3:]
    ]
    data = []
    for number, limbs in zip(values, elements, strict=True):
        placement.write(area := [0] * size, limbs)
        data += as_words(number, spec.words) + area
    add_numbers(files, spec)
    driver = DRIVER.format(
        include='#include "doubles.h"' * bool(placement.exponents),
        from_words=place.from_words(),
        to_words=place.to_words(),
        first=place.first,
        size=size,
        n=len(values),
    )
    sources = (Source("driver.c", driver), *files.finish(spec.label))
    program = Program("codecs", sources, spec.target.isa, input=as_bytes(data))
    records = struct.iter_unpack(f"<{spec.words + size}Q", run(program, case[0]))
    for number, limbs, record in zip(values, elements, records, strict=True):
        assert list(record[: spec.words]) == as_words(spec.value_of(limbs), spec.words)
        decoded = placement.read(record[spec.words :])
        assert spec.value_of(decoded) == number % spec.prime.value
        assert is_within(decoded, spec.new_field().tight)


def test_prove_reports_the_codecs():
    proved = {
        each.name: each for each in proof.prove(spec_of("x64", prime="2^127-1"), True).operations
    }
    assert [(x.name, x.high) for x in proved["to-words"].limbs] == [
        ("h0", 2**64 - 1),
        ("h64", 2**63 - 1),
    ]
    assert all(x.spare_bits > 0 for x in proved["from-words"].limbs)


def test_the_public_header_leaves_the_codecs_out():
    files = Sources(core_for("x64"))
    name = files.add_kernel("to-words", spec_of("x64")).routine.name
    OPERATIONS["invert"].add_sources(files, spec_of("x64"))
    headers = {each.name: each.text for each in files.with_header("")}
    assert name in headers["internal.h"] and name not in headers["radixlab.h"]


def _no_last_subtraction(_):
    return lambda multiword, number, p: number


def _subtracts_another_number(right):
    return lambda multiword, number, p: right(multiword, number, p - 2)


def _subtracts_twice_p(right):
    return lambda multiword, number, p: right(multiword, number, 2 * p)


def _no_fold(_):
    return residues.minus_if_at_least


def _folds_for_another_prime(right):
    return lambda multiword, number, p: right(multiword, number, p + 2)


def _inverted_choice(right):
    def mask(ir, carry):
        bit = carry.fact()
        return right(ir, carry)._replace(facts=(bit.constant(1).minus(bit),))

    return mask


def _swapped_witnesses(right):
    return lambda chosen, bit, if_clear, if_set: right(chosen, bit, if_set, if_clear)


def _loses_a_bit(right):
    def moved(ir, number, pieces, label):
        return right(ir, number, [(start + 1, end, to + 1) for start, end, to in pieces], label)

    return moved


def _divides_by_nothing(_):
    return lambda multiword, number, p: number


@pytest.mark.parametrize("definition", [codecs.from_words((), 6), TO_WORDS], ids=["from", "to"])
@pytest.mark.parametrize(
    ("form", "module", "name", "fault", "complaint"),
    [
        (None, residues, "minus_if_at_least", _no_last_subtraction, "not below p"),
        (None, residues, "minus_if_at_least", _subtracts_another_number, "not the right value"),
        (None, residues, "minus_if_at_least", _subtracts_twice_p, "not below p"),
        (None, residues, "least_residue", _no_fold, "not below p"),
        (None, residues, "_smaller", _folds_for_another_prime, "not the right value"),
        (None, words, "carry_mask", _inverted_choice, "not below p"),
        (None, numbers, "by_cases", _swapped_witnesses, "not below p"),
        (None, numbers, "moved", _loses_a_bit, "not the right value"),
        ("montgomery", residues, "divided_by_a_word", _divides_by_nothing, "not the right value"),
    ],
)
def test_a_planted_fault_has_no_proof(
    monkeypatch, definition, form, module, name, fault, complaint
):
    spec = spec_for(("x64", form, None))
    definition.proved(spec)
    monkeypatch.setattr(module, name, fault(getattr(module, name)))
    with pytest.raises(ProofError, match=complaint):
        definition.make(spec)


def test_limbs_that_are_not_tight_have_no_proof(monkeypatch):
    spec = spec_for(("x64", None, None))
    narrow = tuple((low, high // 2) for low, high in spec.new_field().tight)
    monkeypatch.setattr(type(spec.new_field()), "tight", narrow)
    with pytest.raises(ProofError, match="not tight"):
        FROM_WORDS.make(spec)


def test_the_rule_of_cases_needs_a_bit_and_witnesses_that_match():
    ir = Builder(spec_for(CASES[0]).target.datapath)
    x, y = (ir.load(Address("f", at), [(name, (0, 99))]) for at, name in enumerate("xy"))
    choice = ir.load_choice(Address("swap", 0), "swap")
    chosen, bit = [ir.select(choice, x, y)], choice.fact()
    assert numbers.by_cases(chosen, bit, x.fact(), y.fact()).high == 99
    with pytest.raises(ProofError, match="no known bound where swap is 1"):
        numbers.by_cases(chosen, bit, x.fact(), x.fact())
    with pytest.raises(ProofError, match="x is not an unknown bit"):
        numbers.by_cases(chosen, x.fact(), x.fact(), y.fact())
