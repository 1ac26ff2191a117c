"""The toolbox's bookkeeping, with a script in the installer's place. The live tests use the real one."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.lab import require
from warden.domain.errors import LabError, MissingProgram
from warden.lab import toolbox

TOOLS = toolbox.ToolSet("sample", ("sample=1",))


@pytest.fixture
def programs(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(toolbox, "cache_folder", lambda: tmp_path / "cache")
    return folder


def installer(programs, then="", name="micromamba"):
    """Returns the file that gains a line for each call."""
    calls = programs / "calls"
    (programs / name).write_text(
        f'#!/bin/sh\nPATH={os.defpath}\necho "$*" >>"{calls}"\nmkdir -p "$5/bin"\n{then}\n'
    )
    (programs / name).chmod(0o755)
    return calls


@pytest.mark.parametrize("name", ["micromamba", "mamba", "conda"])
def test_several_callers_install_once_from_one_channel(programs, name):
    calls = installer(programs, name=name)
    with ThreadPoolExecutor(4) as pool:
        [folder] = set(pool.map(toolbox.install, [TOOLS] * 4))
    assert folder.is_dir()
    [call] = calls.read_text().splitlines()
    assert call.endswith("--override-channels --channel conda-forge sample=1")


def test_a_half_finished_install_is_done_again(programs):
    installer(programs, 'touch "$5/bin/half"; echo no space left; exit 1')
    with pytest.raises(LabError, match="no space left"):
        toolbox.install(TOOLS)
    installer(programs, 'touch "$5/bin/whole"')
    assert [path.name for path in toolbox.install(TOOLS).iterdir()] == ["whole"]


def test_without_an_installer_the_error_names_one(programs):
    with pytest.raises(MissingProgram, match="micromamba"):
        toolbox.install(TOOLS)


@pytest.mark.parametrize(
    ("platform", "root", "conda", "reason"),
    [
        ("darwin", True, True, "not Linux"),
        ("linux", False, True, "not root"),
        ("linux", True, False, "no conda-style installer"),
        ("linux", True, True, "apt was not found"),
    ],
)
def test_it_says_why_the_lab_cannot_run(programs, monkeypatch, platform, root, conda, reason):
    if conda:
        installer(programs)
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", platform)
        patch.setattr(toolbox, "is_root", lambda: root)
        assert reason in toolbox.why_lab_cannot_run()


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_a_tier_that_cannot_run_is_skipped_except_in_ci(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="not root") as raised:
        require("not root")
    assert raised.type is outcome
