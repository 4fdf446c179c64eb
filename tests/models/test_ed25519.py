import pytest
from signatures import RFC_8032_SHA_ABC, reference_signatures

from radixlab.models.reference import ed25519


@pytest.mark.parametrize("vector", [*reference_signatures()[::128], RFC_8032_SHA_ABC])
def test_the_reference_signs_and_verifies(vector):
    seed, key, message, signature = vector
    assert ed25519.public_key(seed) == key
    assert ed25519.sign(seed, message) == signature
    assert ed25519.verify(key, message, signature)
    assert not ed25519.verify(key, message + b"!", signature)


def test_the_base_point_has_the_stated_order():
    assert ed25519.affine(ed25519.BASE) != (0, 1)
    assert ed25519.affine(ed25519.multiple(ed25519.ORDER, ed25519.BASE)) == (0, 1)
