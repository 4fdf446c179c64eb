"""lib25519's published timings of its X25519 implementations, from the CPUs' cycle counters."""

import hashlib
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from radixlab.experiments.evidence.observation import ALL, CORPUS, CORPUS_ASIDE, Observation
from radixlab.experiments.peers import catalogue
from radixlab.experiments.peers import lib25519_corpus as peers
from radixlab.experiments.peers.programs import Choice
from radixlab.models.core import CORES, core_names

FILE = CORES / "readings" / "lib25519.json"
# Fixed before any was scored. docs/explanation/accuracy.md says what may be done with them.
SET_ASIDE = frozenset(
    sorted(peers.IMPLEMENTATIONS, key=lambda name: hashlib.sha256(name.encode()).digest())[
        : len(peers.IMPLEMENTATIONS) // 3
    ]
)
# The library builds each implementation for every level that can run it. A level is named here
# by the last extension that it enables.
LEVELS = ("avx", "avx2", "adx", "avx512dq", "avx512ifma")


class Benchmarks(BaseModel, frozen=True):
    """One machine's cycles, by implementation and then by compiler and level."""

    counter: str
    inversion: str
    cycles: dict[str, dict[str, int]]


class Published(BaseModel, frozen=True):
    """A machine's name is that of its microarchitecture, a hyphen, and its own."""

    format: Literal[1] = 1
    credit: str
    machines: dict[str, Benchmarks]


def observations() -> Iterator[Observation]:
    """For each machine that a core is named after, the figure of the build that is like ours."""
    for machine, found in Published.model_validate_json(FILE.read_bytes()).machines.items():
        core = machine.partition("-")[0]
        if core not in core_names() or found.inversion != peers.INVERSION:
            continue
        for name, builds in found.cycles.items():
            library, peer = catalogue.find(peers.peer_name(name))
            level = [each for each in LEVELS if each in peers.features(name)][-1]
            yield Observation(
                label=name,
                machine=f"lib25519's {machine}",
                core=core,
                cycles=builds[f"clang {level}"],
                subject=Choice(library, peer, peer.builds[0]).job("x25519"),
                sets=frozenset({ALL, CORPUS, *[CORPUS_ASIDE] * (name in SET_ASIDE)}),
                task="x25519",
            )
