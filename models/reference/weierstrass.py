"""Curves y² = x³ − 3x + b of prime order, and Diffie–Hellman on them, by chords and tangents.

Bytes are SEC 1's: numbers are big-endian, and a point is 04, x and y.
"""

from dataclasses import dataclass

from radixlab.models import prime
from radixlab.models.prime import Prime

Affine = tuple[int, int]
# None is the neutral point.
Point = Affine | None
UNCOMPRESSED = 4


@dataclass(frozen=True)
class WeierstrassCurve:
    name: str
    prime: Prime
    b: int
    order: int
    base: Affine

    @property
    def size(self) -> int:
        """The bytes of a coordinate, and of a scalar."""
        return -(-self.prime.value.bit_length() // 8)

    def y_squared(self, x: int) -> int:
        return (x**3 - 3 * x + self.b) % self.prime.value

    def with_x(self, x: int, odd: bool) -> Affine | None:
        """The point with this x and an odd or even y, if there is one. Needs p ≡ 3 modulo 4."""
        p = self.prime.value
        assert p % 4 == 3
        y = pow(self.y_squared(x), (p + 1) // 4, p)
        return (x, y if y % 2 == odd else p - y) if y * y % p == self.y_squared(x) else None

    def add(self, first: Point, second: Point) -> Point:
        if first is None or second is None:
            return first or second
        (x1, y1), (x2, y2), p = first, second, self.prime.value
        if x1 == x2 and (y1 + y2) % p == 0:
            return None
        rise, run = (3 * x1 * x1 - 3, 2 * y1) if x1 == x2 else (y2 - y1, x2 - x1)
        slope = rise * pow(run, -1, p) % p
        x3 = (slope * slope - x1 - x2) % p
        return x3, (slope * (x1 - x3) - y1) % p

    def multiple(self, scalar: int, point: Point) -> Point:
        total: Point = None
        for bit in f"{scalar:b}":
            total = self.add(self.add(total, total), point if bit == "1" else None)
        return total

    def encode(self, point: Affine) -> bytes:
        return bytes([UNCOMPRESSED]) + b"".join(each.to_bytes(self.size) for each in point)

    def coordinates(self, encoding: bytes) -> Affine:
        x, y = encoding[1 : 1 + self.size], encoding[1 + self.size :]
        return int.from_bytes(x), int.from_bytes(y)

    def point_fault(self, encoding: bytes) -> str | None:
        """Why these 1 + 2·size bytes are no public key."""
        (x, y), p = self.coordinates(encoding), self.prime.value
        if encoding[0] != UNCOMPRESSED:
            return f"starts with {encoding[0]:02x}, but an uncompressed point starts with 04"
        if max(x, y) >= p:
            return f"has {'an x' if x >= p else 'a y'} that is not below the prime {self.prime}"
        return None if y * y % p == self.y_squared(x) else f"is not on the curve {self.name}"

    def scalar_fault(self, scalar: bytes) -> str | None:
        if not any(scalar):
            return "is zero"
        return None if int.from_bytes(scalar) < self.order else "is not below the group's order"

    def _product(self, scalar: bytes, point: bytes) -> bytes:
        """All zeros if either is invalid."""
        if self.scalar_fault(scalar) or self.point_fault(point):
            return bytes(len(point))
        product = self.multiple(int.from_bytes(scalar), self.coordinates(point))
        assert product
        return self.encode(product)

    def public_key(self, scalar: bytes) -> bytes:
        return self._product(scalar, self.encode(self.base))

    def shared_secret(self, scalar: bytes, point: bytes) -> bytes:
        return self._product(scalar, point)[1 : 1 + self.size]


P384 = WeierstrassCurve(
    "P-384",
    prime.P384,
    b=int(
        "b3312fa7e23ee7e4988e056be3f82d19181d9c6efe814112"
        "0314088f5013875ac656398d8a2ed19d2a85c8edd3ec2aef",
        16,
    ),
    order=2**384 - 2**192 + 0xC7634D81F4372DDF581A0DB248B0A77AECEC196ACCC52973,
    base=(
        int(
            "aa87ca22be8b05378eb1c71ef320ad746e1d3b628ba79b98"
            "59f741e082542a385502f25dbf55296c3a545e3872760ab7",
            16,
        ),
        int(
            "3617de4a96262c6f5d9e98bf9292dc29f8f41dbd289a147c"
            "e9da3113b5f0b8c00a60b1ce1d7e819d7a431d7c90ea0e5f",
            16,
        ),
    ),
)
CURVES = (P384,)
