"""A real `warden serve` whose disk fills up. Evidence: live, on a small tmpfs, with a recorded cluster."""

import os
import subprocess
from contextlib import suppress

import httpx
import pytest

from tests.support.lab import require
from tests.support.recorded_shop import WORKLOAD, alertmanager_body, broken_shop, complaint, incidents, warden
from tests.support.serving import serving
from warden.lab.progress import wait_until


@pytest.fixture
def disk(tmp_path, monkeypatch):
    (folder := tmp_path / "disk").mkdir()
    if os.geteuid() or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]).returncode:
        require("a tmpfs can't be mounted")
    monkeypatch.setenv("WARDEN_HOME", str(folder / "home"))
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with suppress(OSError):
        (disk / "filler").write_bytes(bytes(9 * 2**20))


def test_the_service_says_that_its_disk_is_full_and_goes_on_once_it_is_not(disk, tmp_path):
    shop, log = broken_shop(tmp_path), tmp_path / "log"
    config = shop.settings_file({"repo": f"file://{shop.repo}"})
    with (
        serving(log, "warden", "serve", "--port", 0, "--config", config) as (url, _),
        httpx.Client(base_url=url) as client,
    ):
        fill(disk)

        refused = client.post("/alerts", json=alertmanager_body())

        assert (refused.status_code, "disk is full" in refused.text) == (503, True)
        assert [client.get(path).status_code for path in ("/health", "/health?disk=false")] == [503, 200]
        assert "disk is full" in client.get("/").text and "disk is full" in log.read_text()
        assert "could not be stored" in client.post("/api/halt", json={"reason": "No room"}).text

        (disk / "filler").unlink()

        def is_proposed():
            return [each["outcome"] for each in client.get("/api/incidents").json()["incidents"]] == [
                "proposed"
            ]

        assert client.post("/alerts", json=alertmanager_body()).status_code == 202
        wait_until("The incident", is_proposed, seconds=60, remedy=f"read {log}")
        assert client.get("/health").status_code == 200
    assert warden("ledger", "verify").exit_code == 0


@pytest.mark.parametrize("has_run", [False, True])
def test_a_command_blames_the_disk_and_not_the_repository(disk, tmp_path, has_run):
    shop = broken_shop(tmp_path)
    source = ("--repo", f"file://{shop.repo}")
    if has_run:
        assert warden("map", *source).exit_code == 0
        shop.commit("Add a note", {"note": "A note.\n"})
    fill(disk)

    for command in (("map", *source), ("halt",), ("ledger", "checkpoint")):
        assert "disk is full" in complaint(warden(*command), 1)

    (disk / "filler").unlink()
    result = warden("investigate", WORKLOAD, *source, "--snapshot", shop.snapshot, "--json")
    assert incidents(result)[0]["outcome"] == "proposed"
