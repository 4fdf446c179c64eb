"""Finding the programs that radixlab runs."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from radixlab.models.errors import UnavailableError
from radixlab.sim.program import cache

# Debian's package for each program whose name differs from it.
_PACKAGES = {
    "clang++": "clang",
    "ld.lld": "lld",
    "llvm-ar": "llvm",
    "llvm-cxxfilt": "llvm",
    "llvm-mca": "llvm-19 (or later)",
    "dtc": "device-tree-compiler",
    "ar": "binutils",
    "cc": "gcc",
    "verilator_bin": "verilator",
}


@dataclass(frozen=True)
class Tool:
    name: str
    path: Path

    @property
    def version(self) -> str:
        """The first line of `--version` with a number, asked once for each installed file."""
        status = self.path.stat()
        key = cache.key("version", str(self.path), status.st_size, status.st_mtime_ns)
        return cache.remember(key, self._ask_version).decode(errors="replace")

    def _ask_version(self) -> bytes:
        answer = subprocess.run([self.path, "--version"], capture_output=True, check=False)
        numbered = [line for line in answer.stdout.splitlines() if re.search(rb"\d", line)]
        if answer.returncode != 0 or not numbered:
            raise UnavailableError(f"{self.path} does not run. {how_to_get(self.name)}")
        return numbered[0].strip()


def find(*names: str) -> Tool | None:
    """The first of these programs that is in this Python environment or, failing that, on PATH."""
    for search_path in (str(Path(sys.prefix, "bin")), os.environ.get("PATH", os.defpath)):
        for name in names:
            if found := shutil.which(name, path=search_path):
                return Tool(name, Path(found).absolute())
    return None


def require(*names: str) -> Tool:
    """As `find`, but says how to get the program if there is none."""
    tool = find(*names)
    if tool is None:
        raise UnavailableError(f"Cannot find {' or '.join(names)}. {how_to_get(names[0])}")
    return tool


def how_to_get(name: str) -> str:
    package = _PACKAGES.get(name, name)
    return f"Install your system's {package} package, or use a checkout after `make setup`."


def c_compiler() -> Tool:
    """The pinned clang if this environment has it, and otherwise the system's compiler."""
    pinned = Path(sys.prefix, "bin", "clang").exists()
    return require("clang") if pinned else require("cc", "clang", "gcc")
