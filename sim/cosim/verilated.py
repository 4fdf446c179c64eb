"""Building one configuration of the unit into a shared library.

Verilator's makefile refuses a space in any path, so the compiler is called from here.
"""

import subprocess
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from radixlab.models.errors import RadixlabError
from radixlab.models.vmul.unit import Unit
from radixlab.rtl import design
from radixlab.sim import pipeline
from radixlab.sim.isa.riscv.spike import extension
from radixlab.sim.program import cache, cxx, tools

SOURCES = Path(__file__).parent / "cpp"
_OPTIMISED = ("-O2", "-fvisibility=hidden")
_VERILATOR_FLAGS = (
    *("--cc", "--assert", "-O3", "--x-initial", "0", "--x-assign", "0", "-Wno-fatal"),
    *("--top-module", design.TOP, "--prefix", "Vunit", "-Mdir", "verilated"),
)


def verilator() -> tools.Tool:
    """The program itself: the `verilator` command is a wrapper that needs Perl."""
    return tools.require("verilator_bin")


def key(unit: Unit) -> str:
    records = Path(pipeline.__file__).parent / "cpp" / "common" / "records.hpp"
    return cache.key(
        "verilated",
        *(part for file in design.sources(unit).items() for part in file),
        cache.code_digest(SOURCES, Path(__file__), records),
        extension.key(),
        verilator().version,
    )


def library(unit: Unit) -> AbstractContextManager[Path]:
    return cache.executable(key(unit), lambda: _build(unit), name="unit.so")


def verilate(unit: Unit, folder: Path) -> list[str]:
    """Translates the unit into C++ in `folder`, and returns the flags that compile with that."""
    _run_verilator(folder, *_VERILATOR_FLAGS, *(path.name for path in design.write(unit, folder)))
    include = Path(_run_verilator(folder, "--getenv", "VERILATOR_ROOT").strip(), "include")
    searched = (folder / "verilated", include, include / "vltstd")
    return [
        *(f"-isystem{path}" for path in searched),
        *extension.include_flags(folder),
        f"-DISSUE_WIDTH={unit.issue_width}",
    ]


def _build(unit: Unit) -> bytes:
    with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
        folder = Path(scratch)
        flags = [*verilate(unit, folder), *_OPTIMISED]
        code = cache.code_digest(SOURCES / "runtime.cpp", Path(__file__))
        runtime = cache.remember(
            cache.key("verilator runtime", code, cxx.key(), verilator().version),
            lambda: cxx.run(
                "Verilator's runtime", [*flags, "-O0", "-c", SOURCES / "runtime.cpp"], folder
            ),
        )
        (folder / "runtime.o").write_bytes(runtime)
        # As one file, so that Verilator's headers are read once.
        parts = sorted(path.name for path in (folder / "verilated").glob("*.cpp"))
        lines = [f"#include <{name}>\n" for name in (*parts, "library.cpp")]
        (folder / "all.cpp").write_text("".join(lines))
        inputs = [f"-I{SOURCES}", "all.cpp", "runtime.o", "-pthread"]
        return cxx.run("The Verilated unit", [*flags, *cxx.SHARED, *inputs], folder)


def _run_verilator(folder: Path, *arguments: str) -> str:
    run = subprocess.run(
        [verilator().path, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if run.returncode != 0:
        errors = [line for line in run.stderr.splitlines() if line.startswith("%Error")]
        raise RadixlabError("\n".join(["Verilator refuses the unit's RTL:", *errors[:3]]))
    return run.stdout
