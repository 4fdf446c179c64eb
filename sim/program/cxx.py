"""Compiling the C++ that simulators load while they run."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from radixlab.models.errors import UnavailableError
from radixlab.sim.program import cache, tools

COMPILE_SECONDS = 600
_FLAGS = ("-std=c++20", "-fPIC")
# The environment's C++ library may be newer than the one that the loading process has. So each
# library carries its own, and keeps it to itself.
SHARED = ("-shared", "-static-libstdc++", "-Wl,--exclude-libs,ALL", "-s")


def _compiler() -> tools.Tool:
    return tools.require("clang++", "c++")


def key() -> str:
    return cache.key(cache.code_digest(Path(__file__)), _compiler().version)


def run(what: str, arguments: Sequence[str | Path], folder: Path) -> bytes:
    """What the compiler, run in `folder`, writes as its output."""
    path, output = _compiler().path, folder / "radixlab.out"
    output.touch()
    # The compiler looks for its linker on PATH, and the system may have none.
    search_path = os.pathsep.join([str(path.parent), os.environ.get("PATH", os.defpath)])
    try:
        finished = subprocess.run(
            [path, *_FLAGS, *arguments, "-o", output.name],
            cwd=folder,
            env={"PATH": search_path, "TMPDIR": str(folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=COMPILE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"{what} takes over {COMPILE_SECONDS} seconds to compile.") from None
    if finished.returncode != 0:
        lines = finished.stderr.decode(errors="replace").splitlines()
        shown = [line[:300] for line in lines if "error" in line] or lines
        raise UnavailableError("\n".join([f"{what} does not compile with {path}:", *shown[:3]]))
    return output.read_bytes()
