import pytest

from radixlab.experiments.analysis.bounds import port_bound
from radixlab.models.core import load_core

SERIAL = {"mul": 25, "imul": 4, "add": 20, "adc": 20}


@pytest.mark.parametrize(
    ("counts", "width", "bound"),
    [
        ({"vpmuludq": 109, "vpaddq": 95}, 128, 109),
        (SERIAL, 64, 38),
        ({"mul": 25, "imul": 4}, 64, 29),
        ({"vpmuludq": 10, "vpaddq": 95}, 128, 47.5),
        ({}, 64, 0),
    ],
)
def test_the_busiest_set_of_ports_decides(counts, width, bound):
    assert port_bound(counts, load_core("sandybridge"), width) == bound


def test_the_bound_follows_the_core_file():
    cheap_adc = load_core("sandybridge").override({"instructions.adc.uops": ["p0 p1 p5"]})
    assert port_bound(SERIAL, cheap_adc, 64) == (25 * 2 + 4 + 20 + 20) / 3
