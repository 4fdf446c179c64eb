"""Edwards curves and RFC 8032's signatures on Python integers, for Ed25519 and Ed448 alike."""

from collections.abc import Callable
from dataclasses import dataclass

# (X, Y, Z, T), with x = X/Z, y = Y/Z and x·y = T/Z.
Point = tuple[int, int, int, int]
NEUTRAL: Point = (0, 1, 1, 0)


@dataclass(frozen=True)
class EdwardsCurve:
    """a·x² + y² = 1 + d·x²·y² modulo p, which is 3 modulo 4 or 5 modulo 8."""

    p: int
    a: int
    d: int

    @property
    def size(self) -> int:
        """The bytes of an encoding: y, and one bit of x."""
        return self.p.bit_length() // 8 + 1

    def add(self, first: Point, second: Point) -> Point:
        """The affine law with its denominators cleared, which also doubles. It holds for all
        points if a is a square and d is none, and for points of odd order on any curve."""
        (x1, y1, z1, t1), (x2, y2, z2, t2), p = first, second, self.p
        x, y = (x1 * y2 + y1 * x2) % p, (y1 * y2 - self.a * x1 * x2) % p
        zz, dtt = z1 * z2 % p, self.d * t1 * t2 % p
        return x * (zz - dtt) % p, y * (zz + dtt) % p, (zz + dtt) * (zz - dtt) % p, x * y % p

    def negative(self, point: Point) -> Point:
        return -point[0] % self.p, point[1], point[2], -point[3] % self.p

    def multiple(self, n: int, point: Point) -> Point:
        total = NEUTRAL
        for bit in f"{n:b}":
            total = self.add(total, total)
            total = self.add(total, point) if bit == "1" else total
        return total

    def affine(self, point: Point) -> tuple[int, int]:
        inverse = pow(point[2], -1, self.p)
        return point[0] * inverse % self.p, point[1] * inverse % self.p

    def compress(self, point: Point) -> bytes:
        x, y = self.affine(point)
        return (y | (x & 1) << 8 * self.size - 1).to_bytes(self.size, "little")

    def decompress(self, encoding: bytes) -> Point | None:
        """None unless this is the one encoding of a point."""
        p = self.p
        sign, y = divmod(int.from_bytes(encoding, "little"), 1 << 8 * self.size - 1)
        square = (y * y - 1) * pow(self.d * y * y - self.a, -1, p) % p
        x = pow(square, (p + 1) // 4 if p % 4 == 3 else (p + 3) // 8, p)
        if p % 4 == 1 and x * x % p != square:
            x = x * pow(2, (p - 1) // 4, p) % p
        if x * x % p != square or y >= p or (sign and not x):
            return None
        x = x if x & 1 == sign else p - x
        return x, y, 1, x * y % p


@dataclass(frozen=True)
class Group:
    """The multiples of `base`, whose order is prime."""

    curve: EdwardsCurve
    base: Point
    order: int


@dataclass(frozen=True)
class Signatures:
    """`digest` gives twice an encoding's bytes. `domain` precedes all that is hashed but a seed."""

    group: Group
    cofactor: int
    digest: Callable[[bytes], bytes]
    domain: bytes = b""

    def _hash(self, *parts: bytes) -> int:
        digest = self.digest(b"".join((self.domain, *parts)))
        return int.from_bytes(digest, "little") % self.group.order

    def expand(self, seed: bytes) -> tuple[int, bytes]:
        """The secret scalar, and the prefix from which nonces are made."""
        curve, digest = self.group.curve, self.digest(seed)
        top = 1 << curve.p.bit_length() - 1
        return int.from_bytes(digest, "little") & top - self.cofactor | top, digest[curve.size :]

    def _encoded_multiple(self, n: int) -> bytes:
        return self.group.curve.compress(self.group.curve.multiple(n, self.group.base))

    def public_key(self, seed: bytes) -> bytes:
        return self._encoded_multiple(self.expand(seed)[0])

    def sign(self, seed: bytes, message: bytes) -> bytes:
        scalar, prefix = self.expand(seed)
        nonce = self._hash(prefix, message)
        commitment = self._encoded_multiple(nonce)
        response = nonce + self._hash(commitment, self.public_key(seed), message) * scalar
        return commitment + (response % self.group.order).to_bytes(len(commitment), "little")

    def _has_small_order(self, point: Point) -> bool:
        curve = self.group.curve
        return curve.affine(curve.multiple(self.cofactor, point)) == (0, 1)

    def verify(self, key: bytes, message: bytes, signature: bytes) -> bool:
        """The cofactored equation, c·S·B = c·R + c·k·A, where neither c·R nor c·A is neutral."""
        curve = self.group.curve
        commitment, s = signature[: curve.size], int.from_bytes(signature[curve.size :], "little")
        a, r = curve.decompress(key), curve.decompress(commitment)
        if a is None or r is None or s >= self.group.order:
            return False
        if self._has_small_order(a) or self._has_small_order(r):
            return False
        right = curve.add(r, curve.multiple(self._hash(commitment, key, message), a))
        difference = curve.add(curve.multiple(s, self.group.base), curve.negative(right))
        return self._has_small_order(difference)
