"""What a wheel would lack. An editable install hides both kinds of fault."""

import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib import metadata
from pathlib import Path

import grimp

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
FOLDERS = ("models", "sw", "sim", "rtl", "experiments", "notebooks")
NOT_SHIPPED = "notebooks/text/*.md"  # The notebooks are made from these.
# These run inside cocotb or gem5, or only in a developer's checkout.
NEED_AN_EXTRA = (
    "rtl/benches/*",
    "sim/gem5/script/*",
    "experiments/upkeep/bench_against.py",
    "src/radixlab/course/publishing.py",
)


def files():
    listed = subprocess.check_output(["git", "ls-files", "-z", "src", *FOLDERS], cwd=ROOT)
    return [Path(name) for name in listed.decode().split("\0") if (ROOT / name).is_file()]


def test_each_folder_is_linked_into_the_package():
    for folder in FOLDERS:
        assert (ROOT / "src/radixlab" / folder).resolve() == (ROOT / folder).resolve()


def test_each_file_is_a_module_or_package_data():
    patterns = ["*.py", *PROJECT["tool"]["setuptools"]["package-data"]["*"], NOT_SHIPPED]
    assert Path("models/cores/sandybridge.toml") in files()
    assert [file for file in files() if not any(map(file.match, patterns))] == []
    # setuptools skips hidden files, and folders with a dot in their name.
    assert [file for file in files() if "." in str(file.parent) + file.name[0]] == []


def plain(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_modules_load_with_the_required_dependencies_alone():
    required = {plain(each) for each in PROJECT["project"]["dependencies"]}
    required |= {
        plain(each)
        for distribution in metadata.distributions()
        if plain(distribution.name) in required
        for each in distribution.requires or ()
        if ";" not in each
    }
    available = {"radixlab", *sys.stdlib_module_names} | {
        module
        for module, distributions in metadata.packages_distributions().items()
        if required & set(map(plain, distributions))
    }
    for file in files():
        if file.suffix == ".py" and not any(map(file.match, NEED_AN_EXTRA)):
            for node in ast.parse((ROOT / file).read_text()).body:
                if isinstance(node, ast.Import | ast.ImportFrom):
                    name = getattr(node, "module", None) or node.names[0].name
                    assert name.partition(".")[0] in available, file


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and for annotations count too."""
    graph = grimp.build_graph("radixlab", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 300
