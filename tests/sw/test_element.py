"""element.h, between plain numbers and limbs."""

import struct
from random import Random

import pytest
from kernels import core_for, run, spec_of

from radixlab.models.program import Program, Source
from radixlab.sw.kernels.catalogue import proved_kernel
from radixlab.sw.operations.kinds.base import as_bytes
from radixlab.sw.protocols.base_tables import as_words
from radixlab.sw.protocols.parts import add_conversions, coding
from radixlab.sw.protocols.sources import Sources, words

DRIVER = """
#include "element.h"
static const struct coding coding = {coding};
struct {{ uint64_t number[NUMBER_WORDS], element[{size}]; }} bench_input[{n}], bench_output[{n}];
void bench(void) {{
  for (int i = 0; i < {n}; i++) {{
    to_limbs(bench_output[i].element, &coding, bench_input[i].number);
    from_limbs(bench_output[i].number, &coding, bench_input[i].element);
  }}
}}
"""


@pytest.mark.parametrize(
    ("backend", "prime", "form"),
    [("x64", "2^255+95", None), ("avx2", None, None), ("rv64", "2^521-1", "saturated")],
)
def test_numbers_and_loose_limbs_convert(backend, prime, form):
    spec, random = spec_of(backend, form, prime), Random(1)
    square, p = proved_kernel("square", spec), spec.prime.value
    place, size, count = square.inputs[-1], words(square.routine, "f"), -(-p.bit_length() // 64)
    numbers = [0, 1, p - 1, p, p + 1, 2 ** (64 * count) - 1]
    numbers += [random.getrandbits(64 * count) for _ in range(40)]
    elements = [[high for _, high in place.bounds], spec.radix.split(p), spec.limbs_of(0)]
    elements += [
        [random.choice([0, h, random.randint(0, h)]) for _, h in place.bounds] for _ in numbers[3:]
    ]
    data = []
    for number, limbs in zip(numbers, elements, strict=True):
        place.write(area := [0] * size, limbs)
        data += as_words(number, count) + area
    files = Sources(core_for(backend))
    add_conversions(files, spec)
    driver = Source(
        "driver.c", DRIVER.format(coding=coding(place, spec), size=size, n=len(numbers))
    )
    sources = (driver, *files.files.values())
    program = Program("conversions", sources, spec.target.isa, input=as_bytes(data))
    records = struct.iter_unpack(f"<{count + size}Q", run(program, backend))
    for number, limbs, record in zip(numbers, elements, records, strict=True):
        assert list(record[:count]) == as_words(spec.value_of(limbs), count)
        assert place.read(record[count:]) == spec.limbs_of(number)
