"""The C++ extensions. All else is in pyproject.toml, which cannot ask pybind11 for its headers."""

import sys
from pathlib import Path

from pybind11.setup_helpers import Pybind11Extension
from setuptools import setup


def extension(folder: str, name: str) -> Pybind11Extension:
    sources = Path("src/radixlab/sim", folder, "cpp")
    return Pybind11Extension(
        f"radixlab.sim.{folder}.{name}",
        sorted(map(str, sources.glob("*.cpp"))),
        depends=sorted(map(str, sources.rglob("*.hpp"))),
        cxx_std=17,
        extra_compile_args=["-O3", "-Wall", "-Wextra"],
        # A module may carry its own C++ library, so it shares neither symbols nor state.
        extra_link_args=["-Wl,--exclude-libs,ALL", "-s"] if sys.platform == "linux" else [],
        define_macros=[("PYBIND11_COMPILER_TYPE", f'"{name}"')],
    )


setup(ext_modules=[extension("pipeline", "_model"), extension("audit", "_tracker")])
