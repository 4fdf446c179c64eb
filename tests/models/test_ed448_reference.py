import pytest
from signatures import ed448_signatures

from radixlab.models.reference import ed448
from radixlab.models.reference.ed448 import BASE, CURVE, ORDER, TWISTED, P, isogeny


@pytest.mark.parametrize(("vector", "context"), ed448_signatures(), ids=range(9))
def test_the_reference_signs_and_verifies(vector, context):
    seed, key, message, signature = vector
    scheme = ed448.with_context(context)
    assert scheme.public_key(seed) == key
    assert scheme.sign(seed, message) == signature
    assert scheme.verify(key, message, signature)
    assert not ed448.with_context(context + b"!").verify(key, message, signature)


def test_the_twisted_base_has_the_order_and_leads_to_the_base():
    x, y = TWISTED.curve.affine(TWISTED.base)
    assert (y * y - x * x - 1 - TWISTED.curve.d * x * x * y * y) % P == 0
    assert TWISTED.curve.affine(TWISTED.curve.multiple(ORDER, TWISTED.base)) == (0, 1)
    assert CURVE.affine(isogeny(TWISTED.base, -1)) == CURVE.affine(BASE)


@pytest.mark.parametrize("torsion", [(0, 1), (0, -1), (1, 0), (-1, 0)])
def test_the_isogeny_forgets_torsion(torsion):
    image = isogeny(CURVE.add(BASE, (*torsion, 1, 0)), 1)
    assert TWISTED.curve.affine(image) == TWISTED.curve.affine(isogeny(BASE, 1))
