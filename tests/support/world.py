"""A repository, its pipeline and a cluster that follow a few plain rules, with the real service beside them.

Whether `web` works is a function of its variables and of what ails it from outside. People commit, merge and
close with real git, on the local forge. The cluster is a snapshot that is written again after each change.
"""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from types import SimpleNamespace

import yaml

from tests.support.forge_git import git, run_git
from tests.support.recorded_shop import (
    BAD_URL,
    ERROR,
    GOOD_URL,
    LOCAL_FORGE,
    alertmanager_body,
    broken_shop,
    pod_of,
    replica_set_of,
    rolled_out,
    warden,
)
from warden.assembly.service import build_sweep
from warden.domain.errors import ForgeError
from warden.forge.local import LocalForge
from warden.forge.local_records import Records

FILE = "k8s/web.yaml"
BETTER_URL = f"{GOOD_URL}/v2"
BAD_POOL, OUTAGE = "FATAL invalid POOL_SIZE: 'four'", "FATAL db.example.com: connection refused"
POLL, WINDOW, APPLY = 60, 120, 300
_VARIABLES = {"POOL_SIZE": "small", "DATABASE_URL": "postgres://db.example.com/shop"}
_NOBODY = SimpleNamespace(incident_is_due=lambda *_: None)


class Inbox:
    """A channel, and what arrived on it."""

    def __init__(self):
        self.reports = []

    def render(self, message):
        return json.dumps(message.report)

    def send(self, message_id, body):
        self.reports.append(json.loads(body))


class World:
    """It starts with web crashing on a mistyped address."""

    def __init__(self, folder, **settings):
        self.shop, self.inbox, self.now = broken_shop(folder, env=_VARIABLES), Inbox(), datetime.now(UTC)
        self.ailment = None  # an error that web has, whatever its variables are
        self._settings = settings
        self._others = [each for each in self.shop.objects if not each["metadata"]["name"].startswith("web")]
        self._revisions = []
        for revision, days in ((f"{self.shop.culprit}~", 2), ("HEAD", 1)):
            web = yaml.safe_load(git(self.shop.repo, "show", f"{revision}:{FILE}"))
            self._revisions.append((web, self.now - timedelta(days=days)))
        self._record()
        self.forge = LocalForge(repository=self.shop.bare())  # for what people see
        self.start()

    # Warden

    def start(self):
        """A new process, which has only what was stored."""
        times = {"window_seconds": WINDOW, "apply_seconds": APPLY, "poll_seconds": POLL, "quiet_seconds": 600}
        self.service = self.shop.service(forge=LOCAL_FORGE, verification=times, **self._settings)
        self.fleet, self.reconciler = self.service.fleet, self.service.reconciler
        object.__setattr__(self.fleet, "clock", lambda: self.now)
        self.reconciler.outbox.channels["people"] = self.inbox

    def work(self):
        """What the service's threads do, until time has to pass."""
        for _ in range(2):  # a step may raise an alert
            self.reconciler.route("default")
            for incident_id in self.fleet.store.due("default", self.now, 100):
                self.reconciler.work(incident_id)
        for channel in sorted(self.reconciler.outbox.due_channels()):
            self.reconciler.outbox.deliver_to(channel)

    def sweep(self):
        swept = build_sweep(self.service.settings, self.reconciler, _NOBODY).run()
        self.work()
        return swept

    def alert(self, status="firing", **labels):
        body = alertmanager_body(**{"deployment": "web", "pod": ""} | labels)
        body["alerts"][0]["status"] = status
        self.service.intake.accept(json.dumps(body).encode())
        self.work()

    def wait(self, seconds):
        for _ in range(seconds // POLL):
            self.pass_time(POLL)
            self.work()

    @property
    def incidents(self):
        """Oldest first."""
        return self.fleet.store.incidents(500)[::-1]

    def entries(self, kind):
        entries = (entry for each in self.incidents for entry in self.fleet.ledger.of_incident(each.id))
        return [entry.body for entry in entries if entry.kind == kind]

    def export(self):
        path = self.shop.repo.parent / "ledger.jsonl"
        result = warden("ledger", "export", "--out", path)
        assert result.exit_code == 0, result.output
        return path

    # People

    def commit(self, **variables):
        git(self.shop.repo, "fetch", self.shop.bare(), "main")
        git(self.shop.repo, "reset", "--hard", "FETCH_HEAD")
        web = yaml.safe_load(text := (self.shop.repo / FILE).read_text())
        for name, value in variables.items():
            text = text.replace(f"value: {_variables(web)[name]}\n", f"value: {value}\n")
        self.pass_time(1)
        self.shop.commit("Adjust web", {FILE: text, "NOTES.md": _stamp(self.now)}, _stamp(self.now))
        git(self.shop.repo, "push", self.shop.bare(), "HEAD:main")

    def merge(self, number):
        """False if it conflicts."""
        bare, branch = self.shop.bare(), self.forge.pull_request(number).branch
        merged = run_git(bare, "merge-tree", "--write-tree", "main", branch)
        if merged.returncode == 0:
            self.pass_time(1)
            dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), _stamp(self.now))
            tree = merged.stdout.decode().strip()
            commit = git(bare, "commit-tree", "-p", "main", "-p", branch, "-m", "Merge", tree, **dates)
            git(bare, "update-ref", "refs/heads/main", commit)
        return merged.returncode == 0

    def close(self, number):
        Records(self.shop.bare() / "warden").change(number, is_closed=True)

    @property
    def pull_requests(self):
        found = []
        with suppress(ForgeError):  # there is none with that number
            for number in count(1):
                found.append(self.forge.pull_request(number))
        return found

    # The pipeline and the cluster

    @property
    def is_behind_git(self):
        return self._in_git() != self._revisions[-1][0]

    def apply(self, **by_hand):
        web = self._in_git()
        for variable in web["spec"]["template"]["spec"]["containers"][0]["env"]:
            variable["value"] = by_hand.get(variable["name"], variable["value"])
        if web != self._revisions[-1][0]:
            self._revisions.append((web, self.now))
        self.pass_time(30)

    def forget_old_revisions(self):
        del self._revisions[:-1]
        self.pass_time(1)

    def ail(self, error):
        self.ailment = error
        self.pass_time(1)

    def pass_time(self, seconds):
        self.now += timedelta(seconds=seconds)
        self._record()

    @property
    def error(self):
        """The line with which web crashes, or None if it works."""
        variables = _variables(self._revisions[-1][0])
        if variables["POOL_SIZE"] == "four":
            return BAD_POOL
        return ERROR if variables["CATALOG_URL"] == BAD_URL else self.ailment

    def _in_git(self):
        return yaml.safe_load(git(self.shop.bare(), "show", f"main:{FILE}"))

    def _record(self):
        sets = [
            replica_set_of(web, f"7c9d8b{number:04}", number, _stamp(time))
            for number, (web, time) in enumerate(self._revisions, start=1)
        ]
        name, now = f"{sets[-1]['metadata']['name']}-q7x2m", _stamp(self.now)
        pod = pod_of(sets[-1], name, is_well=not self.error, crashed=now)
        web = rolled_out(self._revisions[-1][0], len(sets), ready=0 if self.error else 1)
        self.shop.objects = [*self._others, *sets, pod, web]
        lines = {f"shop/{name}/web/previous": {"lines": [{"time": now, "text": self.error}]}}
        self.shop.save(taken=now, logs=lines if self.error else {})
        # A snapshot is read again when this changes, and the file system's clock is too coarse for that.
        os.utime(self.shop.snapshot, (self.now.timestamp(),) * 2)


def _variables(web):
    return {each["name"]: each["value"] for each in web["spec"]["template"]["spec"]["containers"][0]["env"]}


def _stamp(time):
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"
