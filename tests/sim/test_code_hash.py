import dataclasses
import subprocess

from radixlab.models.program import Program, Source
from radixlab.sim.program import build

CALLER = """
const long table[] = {1, 2, 3};
void mine(const long *);
void bench(void) { mine(table); }
"""


def program(folder, library, monkeypatch):
    """Linked with a shared library in `folder`, whose path the executable then holds."""
    folder.mkdir()
    (folder / "mine.c").write_text("void mine(const long *table) {}")
    flags = ["-shared", "-fPIC", "-Wl,-soname,libmine.so", "-o", f"lib{library}.so", "mine.c"]
    subprocess.run([build.compiler("x86-64").path, *flags], cwd=folder, check=True)
    monkeypatch.setenv("LIBRARY_PATH", str(folder))
    return Program("caller", (Source("caller.c", CALLER),), libraries=(library,))


def test_the_hash_follows_the_code_and_not_where_things_are_installed(tmp_path, monkeypatch):
    near = build.build(program(tmp_path / "a", "near", monkeypatch))
    caller = program(tmp_path / ("b" * 200), "far", monkeypatch)
    far = build.build(caller)
    assert near.image != far.image
    assert near.digest == far.digest
    for old, new in (("3}", "4}"), ("(table)", "(table + 1)")):
        edited = (Source("caller.c", CALLER.replace(old, new)),)
        assert build.build(dataclasses.replace(caller, sources=edited)).digest != far.digest
