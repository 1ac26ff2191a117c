"""The recorded demo, with nothing on PATH but git. A failure here may mean: run `warden demo --record`."""

import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.support.demo import demo
from warden.lab.demo import replay_kustomize
from warden.lab.demo.recorded import RECORDING
from warden.lab.git import git

RECOVERED = (0, "outcome=recovered evidence=recorded")


@pytest.fixture
def only_git(tmp_path):
    (folder := tmp_path / "bin").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    return {"PATH": str(folder)}


def test_it_recovers_with_only_python_and_git(tmp_path, only_git):
    with demo(tmp_path, "--recorded", "--yes", at_terminal=True, WARDEN_ENGINE="gemini", **only_git) as run:
        assert run.ends() == RECOVERED, run.errors
    steps = re.findall(r"(?m)^\d\. .*", run.output)
    assert len(steps) == 7
    assert all(step.endswith("[recorded]") for step in steps)
    assert run.output.count("Scale web for the sale") == 2  # it lands, and is blamed
    assert "bad address 'catalg:8080'" in run.output


def test_without_posix_it_says_why_replays_and_merges_on_enter(tmp_path, only_git):
    prelude = "import subprocess, sys; sys.modules['fcntl'] = sys.modules['pwd'] = None; del signal.SIGHUP"
    with demo(tmp_path, at_terminal=True, prelude=prelude, **only_git) as run:
        run.says("Press Enter")
        run.press_enter()
        assert run.ends() == RECOVERED
    assert re.match("The lab can't run here, because it needs Linux .* Replaying a recording", run.errors)


def test_without_root_it_replays_and_a_closed_pull_request_is_a_failure(tmp_path, only_git):
    with demo(tmp_path, at_terminal=True, prelude="import os; os.geteuid = lambda: 1000", **only_git) as run:
        origin = Path(unquote(run.says(r"file://(\S+)/warden/pull-1.md")))
        branch = git(origin, "branch", "--list", "warden/*").stdout.strip()
        git(origin, "branch", "--delete", "--force", branch)
        assert run.ends() == (1, "outcome=rejected evidence=recorded")
    assert run.errors.startswith("The lab can't run here, because this ")


def test_sigterm_leaves_nothing(tmp_path, only_git):
    with demo(tmp_path, "--recorded", at_terminal=True, **only_git) as run:
        run.says("dashboard")
        run.process.send_signal(signal.SIGTERM)
        status, last_line = run.ends()
    assert status == 130
    assert "outcome=" not in last_line


def test_a_render_is_replayed_only_for_the_same_bytes_and_arguments(tmp_path):
    (inputs := tmp_path / "inputs").mkdir()
    misses = tmp_path / "misses"

    def render(mode, path, argument, content):
        (inputs / "a.yaml").write_text(content)
        command = [sys.executable, "-I", "-S", replay_kustomize.__file__, tmp_path, mode, path, argument]
        return subprocess.run(command, cwd=inputs, env={}, capture_output=True, text=True, timeout=60)

    assert render("record", shutil.which("cat"), "a.yaml", "one").stdout == "one"
    assert render("replay", misses, "a.yaml", "one").stdout == "one"
    assert not misses.exists()
    for other in (render("replay", misses, "a.yaml", "two"), render("replay", misses, "b.yaml", "one")):
        assert (other.returncode, other.stdout) == (1, "")
        assert "warden demo --record" in other.stderr
    assert misses.exists()


def test_the_recording_is_small_and_tells_nothing_of_the_machine():
    text = "".join(file.read_text() for file in RECORDING.rglob("*.*"))
    assert 0 < len(text) < 300_000
    assert not re.search(r"/var/cache|/home/|/root/|warden-lab|warden-demo|machineID|127\.0\.0\.1", text)
