"""What a `source` row's `reference` names: the output that a secret and an input must give."""

import hashlib
import random
import struct
import zlib
from collections.abc import Callable
from dataclasses import replace

from radixlab.models.names import resolve
from radixlab.models.program import Program
from radixlab.models.reference import curve25519

SECRET_BYTES, INPUT_BYTES = 32, 512
_SIGMA = b"expand 32-byte k"
_P384 = 2**384 - 2**128 - 2**96 + 2**32 - 1


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _rotated(word: int, count: int, bits: int = 32) -> int:
    word %= 1 << bits
    return (word << count | word >> (bits - count)) % (1 << bits)


def _encrypt(
    data: bytes, state: Callable[[bytes], bytes], double_round: Callable[[list[int]], None]
) -> bytes:
    """`state` gives a block's first state from its counter. The nonce is zero."""
    stream = b""
    for counter in range(-(-len(data) // 64)):
        start = struct.unpack("<16I", state(counter.to_bytes(8, "little")))
        x = list(start)
        for _ in range(10):
            double_round(x)
        stream += struct.pack("<16I", *((a + b) % 2**32 for a, b in zip(x, start, strict=True)))
    return bytes(a ^ b for a, b in zip(data, stream, strict=False))


def _chacha20(key: bytes, data: bytes) -> bytes:
    def double_round(x: list[int]) -> None:
        columns = ((0, 4, 8, 12), (1, 5, 9, 13), (2, 6, 10, 14), (3, 7, 11, 15))
        diagonals = ((0, 5, 10, 15), (1, 6, 11, 12), (2, 7, 8, 13), (3, 4, 9, 14))
        for a, b, c, d in columns + diagonals:
            for p, q, r, count in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
                x[p] += x[q]
                x[r] = _rotated(x[r] ^ x[p], count)

    return _encrypt(data, lambda counter: _SIGMA + key + counter + bytes(8), double_round)


def _salsa20(key: bytes, data: bytes) -> bytes:
    def double_round(x: list[int]) -> None:
        columns = ((0, 4, 8, 12), (5, 9, 13, 1), (10, 14, 2, 6), (15, 3, 7, 11))
        rows = ((0, 1, 2, 3), (5, 6, 7, 4), (10, 11, 8, 9), (15, 12, 13, 14))
        for a, b, c, d in columns + rows:
            for p, q, r, count in ((b, a, d, 7), (c, b, a, 9), (d, c, b, 13), (a, d, c, 18)):
                x[p] ^= _rotated(x[q] + x[r], count)

    before = _SIGMA[:4] + key[:16] + _SIGMA[4:8] + bytes(8)
    after = _SIGMA[8:12] + key[16:] + _SIGMA[12:]
    return _encrypt(data, lambda counter: before + counter + after, double_round)


def _rc4(key: bytes, data: bytes) -> bytes:
    s, j, result = list(range(256)), 0, bytearray()
    for i in range(256):
        j = (j + s[i] + key[i % len(key)]) % 256
        s[i], s[j] = s[j], s[i]
    j = 0
    for count, byte in enumerate(data, 1):
        i = count % 256
        j = (j + s[i]) % 256
        s[i], s[j] = s[j], s[i]
        result.append(byte ^ s[(s[i] + s[j]) % 256])
    return bytes(result)


def _poly1305(key: bytes, data: bytes) -> bytes:
    r, total = _number(key[:16]) & 0x0FFFFFFC0FFFFFFC0FFFFFFC0FFFFFFF, 0
    for at in range(0, len(data), 16):
        total = (total + _number(data[at : at + 16] + b"\1")) * r % (2**130 - 5)
    return ((total + _number(key[16:])) % 2**128).to_bytes(16, "little")


def _siphash(key: bytes, data: bytes) -> bytes:
    constants = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    v = [a ^ b for a, b in zip(constants, struct.unpack("<4Q", key[:16] * 2), strict=True)]

    def mix(rounds: int) -> None:
        for a, b, count, turn in (
            (0, 1, 13, 32),
            (2, 3, 16, 0),
            (0, 3, 21, 0),
            (2, 1, 17, 32),
        ) * rounds:
            total = (v[a] + v[b]) % 2**64
            v[a], v[b] = _rotated(total, turn, 64), _rotated(v[b], count, 64) ^ total

    padded = data + bytes(7 - len(data) % 8) + bytes([len(data) % 256])
    for (word,) in struct.iter_unpack("<Q", padded):
        v[3] ^= word
        mix(2)
        v[0] ^= word
    v[2] ^= 0xFF
    mix(4)
    return struct.pack("<Q", v[0] ^ v[1] ^ v[2] ^ v[3])


def _product(_: bytes, data: bytes) -> bytes:
    half = len(data) // 2
    return (_number(data[:half]) * _number(data[half:])).to_bytes(len(data), "little")


def _montgomery(_: bytes, data: bytes) -> bytes:
    a, b = _number(data[:48]) % 2**383, _number(data[48:96]) % 2**383
    return (a * b * pow(2, -384, _P384) % _P384).to_bytes(48, "little")


def _hash(name: str) -> Callable[[bytes, bytes], bytes]:
    return lambda _, data: hashlib.new(name.replace("-", "_"), data).digest()


REFERENCES: dict[str, Callable[[bytes, bytes], bytes]] = {
    "x25519": curve25519.x25519,
    "chacha20": _chacha20,
    "salsa20": _salsa20,
    "rc4": _rc4,
    "poly1305": _poly1305,
    "siphash": _siphash,
    **{name: _hash(name) for name in ("sha256", "sha512", "sha3-256", "blake2b", "blake2s")},
    "adler32": lambda _, data: struct.pack("<I", zlib.adler32(data)),
    "crc32": lambda _, data: struct.pack("<I", zlib.crc32(data)),
    "product": _product,
    "montgomery": _montgomery,
    "memcpy": lambda _, data: data,
    "memset": lambda secret, data: secret[:1] * len(data),
    "memmove": lambda _, data: data[:1] + data[:-1],
    "memcmp": lambda _, data: bytes([2 * (data[-1] & 1)]),
}


def checked(program: Program, reference: str) -> Program:
    """The program with seeded buffers, and the output that it must give for them."""
    name = resolve(reference, REFERENCES, "reference")
    seeded = random.Random(name)
    secret = seeded.randbytes(SECRET_BYTES)
    data = seeded.randbytes(32 if name == "x25519" else INPUT_BYTES)
    return replace(program, secret=secret, input=data, expected=REFERENCES[name](secret, data))
