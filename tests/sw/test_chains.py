from random import Random

import pytest

from radixlab.models.prime import P384, P448, P751, Prime
from radixlab.sw.fields.inversion import chain_for, inversion_chain, shared_places


def exponent_reached(chain):
    """Follows the chain as power.c does, with each power in the place that it is given."""
    places = shared_places(chain)
    where = {link.exponent: at for link, at in zip(chain, places, strict=True)} | {0: "1", 1: "x"}
    held = {"1": 0, "x": 1}
    for link, at in zip(chain, places, strict=True):
        held[at] = held[where[link.base]] << link.squarings
        held[at] += held[where[link.factor]]
    return held[places[-1]]


def cost(chain):
    return sum(link.squarings for link in chain), sum(bool(link.factor) for link in chain)


def test_a_chain_reaches_any_exponent_in_few_places():
    random = Random(1)
    shaped = [2**300, 2**521 - 1, (P448.value - 3) // 4, (P384.value + 1) // 4, P751.value - 2]
    for exponent in (*range(2, 300), *shaped, *map(random.getrandbits, range(20, 769, 44))):
        chain = chain_for(exponent)
        assert exponent_reached(chain) == exponent
        assert max(shared_places(chain)) < 22


def test_runs_of_ones_and_windows_save_multiplications():
    assert cost(inversion_chain(P448)) == (447, 13)
    assert cost(inversion_chain(P384)) == (383, 14)
    squarings, products = cost(chain_for(Random(2).getrandbits(768)))
    assert squarings <= 768
    assert products < 768 / 5


def test_the_least_exponents():
    assert exponent_reached(inversion_chain(Prime.of(3))) == 3
    with pytest.raises(ValueError, match="2 or more"):
        chain_for(1)
