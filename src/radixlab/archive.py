"""Compiling sources into a static library."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from radixlab.experiments.kernels import Kernel
from radixlab.models.errors import RadixlabError
from radixlab.models.program import Source
from radixlab.request import target_core
from radixlab.sim import build, tools
from radixlab.sw import settings
from radixlab.sw.library import library_sources


def library(kernel: Kernel, core: str | Path | None) -> dict[str, bytes]:
    """The files of a build, by name."""
    target = target_core(core, kernel)
    if kernel == Kernel() and not target.unit:
        sources = settings.library_sources(target)
    else:
        sources = library_sources(kernel.spec(target), target)
    files = {source.name: source.text.encode() for source in sources}
    return files | {"libradixlab.a": static_library(sources, target.isa)}


def static_library(sources: Sequence[Source], isa: str) -> bytes:
    """An archive of position-independent objects, one for each source that is not a header."""
    units = [source.name for source in sources if not source.name.endswith(".h")]
    archiver = tools.require("llvm-ar", "ar").path
    with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
        folder = Path(scratch)
        for source in sources:
            (folder / source.name).write_text(source.text, encoding="utf-8")
        for unit in units:
            (folder / f"{unit}.o").write_bytes(
                build.compile_unit(unit, isa, unit, folder, ["-fPIC"])
            )
        command = [str(archiver), "rcsD", "library.a", *(f"{unit}.o" for unit in units)]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            raise RadixlabError(f"{archiver} failed:\n{run.stderr.strip()}")
        return (folder / "library.a").read_bytes()
