"""The folder of built peers: one folder of archives for each library, version and recipe."""

import os
import sys
from pathlib import Path

from radixlab.experiments.peers.base import Library
from radixlab.sim.program import cache

FORMAT = 1


def root() -> Path:
    chosen = os.environ.get("RADIXLAB_PEERS")
    return Path(chosen).expanduser().absolute() if chosen else Path(sys.prefix, "peers")


def folder(library: Library) -> Path:
    recipe = cache.key(FORMAT, library.version, library.recipe)
    return root() / f"{library.name}-{recipe[:12]}"
