"""The kinds of protocol that curves share. The C functions take libsodium's arguments."""

from collections.abc import Callable
from functools import partial
from random import Random

from radixlab.sw.operations.kinds.base import Workload
from radixlab.sw.operations.kinds.protocol import Call, Protocol

# Verification's time depends on its input, so a call verifies so many different signatures.
SIGNATURES = 8
# Each function here fills in what its kind has in common. A curve adds its recipe and the rest.
Kind = Callable[..., Protocol]


def shared_secret(function: str, size: int, reference: Callable[[bytes, bytes], bytes]) -> Kind:
    return partial(
        Protocol,
        sizes={"scalar": size, "point": size},
        reads=frozenset({"ladder", "inversion"}),
        workload=lambda scalar, point: Workload(scalar, point, reference(scalar, point)),
        call=lambda _: Call(f"{function}(bench_output, bench_secret, bench_input)"),
        chained_call=Call(
            f"{function}(bench_output, bench_secret, bench_output)",
            f"__builtin_memcpy(bench_output, bench_input, {size})",
        ),
    )


def public_key(function: str, size: int, reference: Callable[[bytes], bytes]) -> Kind:
    return partial(
        Protocol,
        sizes={"scalar": size},
        workload=lambda scalar: Workload(scalar, b"", reference(scalar)),
        call=lambda _: Call(f"{function}(bench_output, bench_secret)"),
    )


def _keygen_call(prefix: str) -> str:
    return f"{prefix}_keygen(bench_output, secret_key, bench_secret)"


def signing_keys(prefix: str, size: int, reference: Callable[[bytes], bytes]) -> Kind:
    """A seed and a public key have `size` bytes, and a secret key and a signature twice that."""
    return partial(
        Protocol,
        sizes={"seed": size},
        workload=lambda seed: Workload(seed, b"", reference(seed)),
        call=lambda _: Call(_keygen_call(prefix), secret_key_bytes=2 * size),
    )


def signing(prefix: str, size: int, reference: Callable[[bytes, bytes], bytes]) -> Kind:
    def call(work: Workload) -> Call:
        message = f"bench_input, {work.message_bytes}" if work.message_bytes else "0, 0"
        sign = f"{prefix}_sign(bench_output, 0, {message}, secret_key)"
        return Call(sign, _keygen_call(prefix), 2 * size)

    return partial(
        Protocol,
        sizes={"seed": size, "message": None},
        workload=lambda seed, text: Workload(seed, text, reference(seed, text), len(text)),
        call=call,
    )


def verification(
    prefix: str,
    size: int,
    key_of: Callable[[bytes], bytes],
    sign: Callable[[bytes, bytes], bytes],
    verify: Callable[[bytes, bytes, bytes], bool],
    repeats: int = SIGNATURES,
) -> Kind:
    def workload(key: bytes, message: bytes, signature: bytes) -> Workload:
        valid = verify(key, message, signature)
        return Workload(b"", key + signature + message, bytes([valid]), len(message))

    def usual(random: Random, length: int) -> Workload:
        signed = [(random.randbytes(size), random.randbytes(length)) for _ in range(repeats)]
        records = (key_of(seed) + sign(seed, message) + message for seed, message in signed)
        return Workload(b"", b"".join(records), bytes([1]) * repeats, length, repeats)

    def call(work: Workload) -> Call:
        key, length = f"bench_input + {3 * size + work.message_bytes} * i", work.message_bytes
        return Call(
            f"for (int i = 0; i < {work.repeats}; i++) bench_output[i] = "
            f"!{prefix}_verify({key} + {size}, {key} + {3 * size}, {length}, {key})"
        )

    return partial(
        Protocol,
        sizes={"key": size, "message": None, "signature": 2 * size},
        workload=workload,
        usual=usual,
        call=call,
        show=lambda output: "valid" if output[0] else "invalid",
        has_secret=False,
    )
