import sys

import pytest

from radixlab.models.errors import UnavailableError
from radixlab.sim.program import tools


def install(folder, script):
    folder.mkdir(exist_ok=True)
    (folder / "widget").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "widget").chmod(0o755)


def test_the_environment_comes_before_path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "system"))
    with pytest.raises(UnavailableError, match=r"widget.*make setup"):
        tools.require("widget")
    install(tmp_path / "system", "echo system 1")
    assert tools.require("gadget", "widget").version == "system 1"
    install(tmp_path / "bin", "echo Widgets; echo ours 1")
    assert tools.require("widget").version == "ours 1"


def test_a_version_is_asked_once_for_each_installed_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    install(tmp_path, f"echo launched >> '{tmp_path}/log'; echo widget 1")
    assert [tools.require("widget").version for _ in range(2)] == ["widget 1"] * 2
    assert (tmp_path / "log").read_text() == "launched\n"
    install(tmp_path, "echo widget 2")
    assert tools.require("widget").version == "widget 2"
    install(tmp_path, "exit 1")
    with pytest.raises(UnavailableError, match="does not run"):
        _ = tools.require("widget").version
