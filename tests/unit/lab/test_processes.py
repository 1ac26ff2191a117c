"""Starting, sharing and stopping, with plain processes in place of the node and Gitea."""

import os
import signal
import subprocess
import sys

import pytest

from warden.domain.errors import LabError
from warden.lab import gitea_server, toolbox
from warden.lab.commands import run
from warden.lab.daemon import Daemon, session_members
from warden.lab.gitea import Account, Gitea
from warden.lab.lab import Lab
from warden.lab.node import Node
from warden.lab.progress import wait_until
from warden.lab.signals import termination_as_interrupt, uninterrupted

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the lab runs only on Linux")


def spawn():
    return subprocess.Popen(["sh", "-c", "sleep 300 & wait"], start_new_session=True)


@pytest.fixture
def started(tmp_path, monkeypatch):
    """The ids of the processes that labs have started, two for each lab."""
    pids = []

    def start_gitea(folder, daemon):
        pids.append(daemon.start(spawn))
        return Gitea("http://127.0.0.1", *[Account("name", "password", "token")] * 3)

    monkeypatch.setattr(toolbox, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(toolbox, "why_lab_cannot_run", lambda: None)
    monkeypatch.setattr(toolbox, "install", lambda tools: tmp_path)
    monkeypatch.setattr(Node, "start", lambda node: pids.append(node.daemon.start(spawn)))
    monkeypatch.setattr(Node, "answers", lambda node: True)
    monkeypatch.setattr(Node, "kubectl", lambda *arguments: None)
    monkeypatch.setattr(Gitea, "start", start_gitea)
    monkeypatch.setattr(gitea_server, "answers", lambda url: True)
    yield pids
    Lab.down()


def alive(pids):
    return [bool(session_members(pid)) for pid in pids]


def test_the_last_user_stops_the_lab(started):
    with Lab.running() as first:
        with Lab.running() as second:
            assert second == first
        assert alive(started) == [True, True]
    assert alive(started) == [False, False]


def test_a_kept_lab_is_reused_and_runs_until_down(started):
    kept = Lab.up()
    with Lab.running() as lab:
        assert lab == kept
    assert alive(started) == [True, True]
    assert Lab.down()
    assert alive(started) == [False, False]
    assert not Lab.down()


def test_sigterm_stops_the_lab(started):
    with pytest.raises(KeyboardInterrupt), Lab.running():
        signal.raise_signal(signal.SIGTERM)
    assert alive(started) == [False, False]


def test_a_failed_start_stops_what_had_started(started, monkeypatch):
    def fail(folder, daemon):
        raise LabError("no Gitea")

    monkeypatch.setattr(Gitea, "start", fail)
    with pytest.raises(LabError, match="no Gitea"):
        Lab.up()
    assert alive(started) == [False]


def test_a_killed_runs_lab_is_replaced(started, tmp_path):
    Lab.up()
    (tmp_path / "running" / "kept").unlink()  # now neither kept nor in use, as after SIGKILL
    with Lab.running():
        assert alive(started) == [False, False, True, True]


@pytest.mark.parametrize("field", [1, 2], ids=["another start time", "another boot"])
def test_a_stale_record_kills_nothing(tmp_path, field):
    owner, stale = Daemon("owner", tmp_path / "owner"), Daemon("stale", tmp_path / "stale")
    pid = owner.start(spawn)
    try:
        fields = owner.record.read_text().split()
        fields[field] = "1"
        stale.record.write_text(" ".join(fields))
        stale.stop()
        assert owner.pid() == pid
        assert not stale.record.exists()
    finally:
        owner.stop()


def test_a_signal_waits_for_clean_up_to_finish():
    finished = []
    with pytest.raises(KeyboardInterrupt), termination_as_interrupt(), uninterrupted():
        signal.raise_signal(signal.SIGTERM)
        finished.append(True)
    assert finished


def test_waits_and_commands_have_deadlines():
    with pytest.raises(LabError, match="Waiting took more than 0 s: look"):
        wait_until("Waiting", lambda: False, seconds=0, remedy="look")
    with pytest.raises(LabError, match="sleep took more than"):
        run(["sleep", "300"], env=os.environ, seconds=0.01)


def test_a_wait_leaves_one_line_and_none_if_it_is_over_at_once(capsys):
    answers = iter([True, False, False, False, True])

    for label in ("Ready", "Starting"):
        wait_until(label, lambda: next(answers), seconds=60, remedy="look", interval=0)

    assert capsys.readouterr().err == "Starting ...\n"
