"""One incident, whose `warden serve` is SIGKILLed at every step. The cluster is recorded, and git is real."""

import hashlib
import json
import os
import re
import signal
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from tests.support import crashing
from tests.support.forge_git import git, merge_in_bare
from tests.support.receiver import Receiver, receiving
from tests.support.recorded_shop import (
    BAD_URL,
    GOOD_URL,
    LOCAL_FORGE,
    Shop,
    alertmanager_body,
    broken_shop,
    heal,
    warden,
)
from tests.support.stepping import page
from warden.assembly.storage import open_store
from warden.forge.local_records import Records
from warden.lab.progress import wait_until
from warden.settings import load_settings

EVERY_POINT = list(crashing.POINTS)
FIRST_AFTER_MERGE = EVERY_POINT.index("merge seen, not saved")
TIMEOUTS = 120


@dataclass
class Lives:
    shop: Shop
    config: Path
    receiver: Receiver
    acknowledged: int = 0

    @property
    def store(self):
        return open_store(load_settings(self.config))

    @property
    def incident(self):
        (only,) = self.store.incidents(10)
        return only

    def live(self, point=None, *, alert=None, until=None):
        """Runs the service until it is killed at that point, or else until the condition holds."""
        log = self.config.with_name("serve.log")
        log.write_text("")
        may_die, permit = crashing.FORKS.Pipe(duplex=False)
        arguments = (point, dict(os.environ), self.config, log, may_die)
        process = crashing.FORKS.Process(target=crashing.serve, args=arguments)
        process.start()
        try:
            if alert:
                self._send(alert, log)
            permit.send(True)
            if until:
                wait_until("The incident", until, seconds=TIMEOUTS, remedy=f"read {log}", interval=0.05)
                process.terminate()
            process.join(TIMEOUTS)
            assert process.exitcode == (-signal.SIGKILL if point else 0), f"{point}: {log.read_text()}"
            assert '"ERROR"' not in log.read_text()
        finally:
            process.kill()
            process.join()

    def die_at(self, points):
        for point in points:
            self.live(point)

    def merge(self):
        merge_in_bare(self.shop.bare(), self.incident.pull_request.branch)

    def is_settled(self, stage):
        incidents = self.store.incidents(1)
        if not incidents or incidents[0].stage != stage:
            return False
        far = incidents[0].opened.replace(year=9000)
        return not self.store.due_notices(far, 1)

    def told(self):
        """Each message's outcome, with how often it arrived under its one id."""
        bodies = [post.json for post in self.receiver.posts]
        return [
            (body["incident"]["outcome"], bodies.count(body))
            for body in {b["id"]: b for b in bodies}.values()
        ]

    def _send(self, name, log):
        def address():
            return re.search(r"Listening on (\S+) ", log.read_text())

        wait_until("The start", address, seconds=TIMEOUTS, remedy=f"read {log}", interval=0.05)
        body = alertmanager_body(alertname=name)
        reply = httpx.post(f"{address()[1]}/alerts", json=body, timeout=TIMEOUTS, trust_env=False)
        assert reply.status_code == 202
        self.acknowledged += 1


@pytest.fixture
def lives(tmp_path, monkeypatch):
    shop = broken_shop(tmp_path)
    config = shop.settings_file(
        forge=LOCAL_FORGE,
        service={"lease_seconds": 1, "sweep_seconds": 0},
        verification={"window_seconds": 0.2, "poll_seconds": 0.2},
        notify={
            "public_url": "https://warden.test",
            "channels": {"hook": {"kind": "webhook", "url": "env:HOOK"}},
        },
    )
    with receiving() as receiver:
        monkeypatch.setenv("HOOK", f"{receiver.url}/hook")
        yield Lives(shop, config, receiver)


def assert_nothing_was_lost_or_doubled(lives, pull_requests):
    incident, alerts = lives.incident, lives.store.alerts(100)
    assert [each.incident for each in alerts] == [incident.id] * lives.acknowledged

    assert [each.number for each in pull_requests] == list(range(1, len(pull_requests) + 1))
    assert len(list((lives.shop.bare() / "warden").rglob("*.md"))) == len(pull_requests)
    assert sorted(lives.shop.branches()) == sorted(["main", *(each.branch for each in pull_requests)])

    assert warden("ledger", "verify", "--config", lives.config).exit_code == 0
    receipt = warden("receipt", incident.id, "--config", lives.config).stdout_bytes
    assert hashlib.sha256(receipt).hexdigest() == incident.receipt
    assert re.findall(r"`([0-9a-f]{64})`", page(incident)) == [incident.receipt]
    assert lives.receiver.posts[-1].json["incident"]["receipt"] == {"digest": incident.receipt}


def test_an_incident_that_is_killed_at_every_step_recovers_with_one_pull_request(lives):
    lives.live(EVERY_POINT[0], alert="KubePodCrashLooping")
    assert lives.store.incidents(1) == []
    lives.die_at(EVERY_POINT[1 : FIRST_AFTER_MERGE - 1])
    lives.live("inside await_merge", alert="KubePodNotReady")
    lives.live(until=lambda: lives.is_settled("await_merge") and not lives.store.unrouted(None, 1))

    lives.merge()
    heal(lives.shop, GOOD_URL)
    lives.die_at(EVERY_POINT[FIRST_AFTER_MERGE:])
    lives.live(until=lambda: lives.is_settled("closed"))

    assert_nothing_was_lost_or_doubled(lives, [lives.incident.pull_request])
    assert lives.told() == [("proposed", 2), ("recovered", 1)]


def test_a_revert_that_is_killed_at_every_step_is_proposed_once_and_followed(lives):
    lives.live(alert="KubePodCrashLooping", until=lambda: lives.is_settled("await_merge"))

    lives.merge()
    lives.shop.objects = json.loads(json.dumps(lives.shop.objects).replace(BAD_URL, GOOD_URL))
    lives.shop.save()  # the fix is live, and the pod still crashes
    lives.die_at(["inside verify", "before the branch", "after the branch", "after the pull request"])
    lives.die_at(["outcome entered", "notice sent, not dropped"])
    lives.live(until=lambda: lives.is_settled("verify"))
    assert BAD_URL in git(lives.shop.bare(), "show", f"{lives.incident.revert.branch}:k8s/web.yaml")

    Records(lives.shop.bare() / "warden").change(lives.incident.revert.number, is_closed=True)
    lives.die_at(["receipt entered", "closing saved"])
    lives.live(until=lambda: lives.is_settled("closed"))

    incident = lives.incident
    assert_nothing_was_lost_or_doubled(lives, [incident.pull_request, incident.revert])
    assert incident.revert.state == "closed"
    assert lives.told() == [("proposed", 1), ("revert_proposed", 2), ("escalated", 1)]
