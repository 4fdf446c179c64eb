"""Each of lib25519's X25519 implementations for x86-64, built as its published timings had it."""

from itertools import product
from pathlib import Path

from radixlab.experiments.peers import lib25519, sources
from radixlab.experiments.peers.base import Library, Peer

VERSION = "20260614"
SHA256 = "5cd56c15ef3d2da6ff3ca6d6147ae06c420797a1c45c20d7073d078acd4e99c2"
# What the library selects on every CPU with AVX2. All but donna_c64 call it.
INVERSION = "amd64-safegcd"
_DEBIAN_SUITE = "sid"
_LADDERS = ("hey10l", "hey9l", "ns10l", "ns9l")
IMPLEMENTATIONS = (
    *(f"amd64-{each}" for each in ("51", "64", "maa4", "maax", "mxaa")),
    *(f"amd64-avx2-{a}-{b}" for a, b in product(_LADDERS, ("maa4", "maa5", "maax", "mxaa"))),
    *(f"amd64-avx512-{each}-maax" for each in (*_LADDERS, "8x1-ns10l")),
    *(f"amd64-avx512ifma-{each}-maax" for each in ("hey5l", "ns5l")),
    "donna_c64",
    "ref10",
    "sandy2x",
)
# Beyond AVX2, by a part of the implementation's name.
_NEEDS = {"maax": ("adx",), "avx512": ("avx512f", "avx512vl", "avx512dq"), "ifma": ("avx512ifma",)}


def features(implementation: str) -> tuple[str, ...]:
    more = (each for part, needs in _NEEDS.items() if part in implementation for each in needs)
    return (*lib25519.AVX2, *more)


def peer_name(implementation: str) -> str:
    return f"lib25519/{implementation}"


def unpack(folder: Path, source: str | None, wanted: str) -> Path:
    tarball = source or sources.debian_tarball("lib25519", _DEBIAN_SUITE, folder)
    return sources.unpack(tarball, SHA256, folder, wanted)


_SELECTIONS = [
    lib25519.Selection(
        name, features(name), {"nP/montgomery25519": name, "pow/inv25519": INVERSION}
    )
    for name in IMPLEMENTATIONS
]


def _make(folder: Path, source: str | None) -> list[str]:
    lib25519.make_archives(unpack(folder, source, lib25519.WANTED), _SELECTIONS, folder)
    return []


LIBRARY = Library(
    "lib25519-corpus",
    VERSION,
    tuple(
        Peer(
            peer_name(each.name),
            f"lib25519's {each.name}",
            "lib25519.h",
            (each.build,),
            operations=("x25519",),
        )
        for each in _SELECTIONS
    ),
    _make,
    repr([(each.flags, each.variants) for each in _SELECTIONS]),
    takes_file=True,
    corpus=True,
)
