"""The steps as push requests, and what must hold before Warden starts on Cloud Run."""

import json
import threading
from datetime import timedelta

import pytest

from tests.support.recorded_shop import LOCAL_FORGE, alertmanager_body, broken_shop, complaint, warden
from tests.support.service import client_of, move_clock
from tests.support.topics import KeptTopic, pushed
from warden.assembly.pubsub import refuse_work_without_cpu
from warden.domain.errors import BadInput, ClusterError, ForgeError, StorageError
from warden.domain.incidents import Stage
from warden.settings import Settings
from warden.store.marks import Halt, mark_halt
from warden.store.records import incident_lease


class Replica:
    def __init__(self, shop, topic):
        self.service = shop.service(forge=LOCAL_FORGE, pubsub={"work_topic": "work"})
        self.topic, self.client, self.store = topic, client_of(self.service), self.service.fleet.store
        self.estate = self.service.fleet.estates["default"]

    def alert(self):
        return self.client.post("/alerts", json=alertmanager_body()).status_code

    def push(self):
        """The newest message."""
        return self.client.post("/pubsub/work", content=pushed(self.topic.messages[-1])).status_code

    def routed(self):
        assert (self.alert(), self.push()) == (202, 200)
        return self.incident()

    def incident(self):
        (only,) = self.store.incidents(5)
        return only


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


@pytest.fixture
def replica(shop, monkeypatch):
    topic = KeptTopic()
    monkeypatch.setattr("warden.assembly.service.open_topic", lambda *_: topic)
    monkeypatch.setattr("warden.incidents.dispatchers.topic._REST_SECONDS", 0)
    return Replica(shop, topic)


def failing(error):
    def fail(*_, **__):
        raise error("It is down.")

    return fail


def test_each_request_does_one_part_and_nothing_runs_between_them(replica):
    before = set(threading.enumerate())
    with replica.service.running():
        assert set(threading.enumerate()) <= before
        assert (replica.alert(), replica.store.incidents(5)) == (202, [])
        assert (replica.push(), replica.incident().stage) == (200, Stage.TRIAGE)
        assert (replica.push(), replica.push(), replica.incident().stage) == (200, 200, Stage.AWAIT_MERGE)
    assert list(map(json.loads, replica.topic.messages)) == [
        {"estate": "default"},
        {"estate": "default", "incident": replica.incident().id},
    ]


def test_a_message_needs_no_envelope(replica):
    replica.alert()
    reply = replica.client.post("/pubsub/work", content=replica.topic.messages[-1])
    assert (reply.json(), replica.incident().stage) == ({"action": "routed"}, Stage.TRIAGE)


def test_the_sweep_finds_what_wasnt_published(replica):
    replica.topic.is_down = True
    assert replica.alert() == 202
    replica.topic.is_down = False
    replica.client.post("/sweep")
    assert (replica.push(), replica.incident().stage) == (200, Stage.AWAIT_MERGE)
    assert replica.store.alerts(1)[0].incident == replica.incident().id


def test_garbage_is_acknowledged(replica):
    messages = [b"\xff", b"[" * 9999, b"7", b'{"estate": []}', b'{"estate": "gone"}', b'{"incident": "gone"}']
    messages += [b'{"incident": "\\ud800"}', b'{"estate": "default", "incident": 7}']
    for body in (*messages, *map(pushed, messages), b"", b'{"message": {"data": "!"}}', b" " * 100_000):
        reply = replica.client.post("/pubsub/work", content=body)
        assert (reply.status_code, reply.json()) == (200, {"action": "ignored"}), body[:80]


def test_an_incident_that_another_holds_comes_again(replica):
    lease = replica.store.claim(incident_lease(replica.routed().id), timedelta(days=1))
    assert (replica.push(), replica.incident().stage) == (503, Stage.TRIAGE)
    replica.store.release(lease)
    assert (replica.push(), replica.incident().stage) == (200, Stage.AWAIT_MERGE)


@pytest.mark.parametrize("part", ["store", "cluster"])
def test_routing_comes_again_after_an_outage(replica, monkeypatch, part):
    replica.alert()
    with monkeypatch.context() as patch:
        if part == "store":
            patch.setattr(replica.store, "unrouted", failing(StorageError))
        else:
            patch.setattr("warden.incidents.grouping.find_workload", failing(ClusterError))
        assert (replica.push(), replica.store.incidents(5)) == (503, [])
    assert (replica.push(), replica.incident().stage) == (200, Stage.TRIAGE)


def test_a_step_that_was_set_back_comes_again_but_waits_out_its_pause(replica, monkeypatch):
    now = replica.routed().opened
    object.__setattr__(replica.service.fleet, "clock", lambda: now)
    with monkeypatch.context() as patch:
        patch.setattr(replica.estate.forge, "propose", failing(ForgeError))
        assert replica.push() == 503
    assert (replica.push(), replica.incident().setback.attempts) == (503, 1)
    move_clock(replica.service, seconds=3)
    assert (replica.push(), replica.incident().stage) == (200, Stage.AWAIT_MERGE)


def test_a_halt_leaves_the_work_to_a_later_sweep(replica):
    mark_halt(replica.store, Halt(by="me", reason="", time=replica.routed().opened), is_first=True)
    assert (replica.push(), replica.incident().stage) == (200, Stage.TRIAGE)


def test_a_replica_that_is_stopping_hands_the_work_back(replica):
    replica.routed()
    replica.service.reconciler.stopping.set()
    assert (replica.push(), replica.incident().stage) == (503, Stage.TRIAGE)


def test_a_request_ends_before_pubsub_gives_up_on_it(replica, monkeypatch):
    replica.routed()
    monkeypatch.setattr("warden.web.work._WORK_SECONDS", 0.01)
    monkeypatch.setattr(
        replica.service.reconciler, "work", lambda _: replica.service.reconciler.stopping.wait()
    )
    with replica.service.running():
        assert replica.push() == 503


def test_without_a_work_topic_the_route_says_so(shop):
    reply = client_of(shop.service()).post("/pubsub/work", content=b"{}")
    assert (reply.status_code, "pubsub.work_topic" in reply.text) == (404, True)


@pytest.mark.parametrize(("command", "variable"), [("serve", "K_SERVICE"), ("sweep", "CLOUD_RUN_JOB")])
def test_sqlite_is_refused_on_cloud_run(shop, monkeypatch, command, variable):
    monkeypatch.setattr("warden.assembly.notifiers.start_telemetry", lambda _: None)
    monkeypatch.setenv(variable, "warden")
    monkeypatch.setenv("PORT", "0")
    config = shop.settings_file(pubsub={"cpu_always_allocated": True})
    assert "SQLite file vanishes" in complaint(warden(command, "--config", config), 2)


@pytest.mark.parametrize(
    ("pubsub", "remedy"),
    [({}, "Set `pubsub.work_topic`"), ({"work_topic": "work", "subscription": "pull"}, "Use a push")],
)
def test_cloud_run_needs_a_work_topic_or_its_cpu(monkeypatch, pubsub, remedy):
    monkeypatch.setenv("K_SERVICE", "warden")
    refuse_work_without_cpu(Settings(pubsub={"work_topic": "work"}))
    refuse_work_without_cpu(Settings(pubsub=pubsub | {"cpu_always_allocated": True}))
    with pytest.raises(BadInput, match=remedy):
        refuse_work_without_cpu(Settings(pubsub=pubsub))


@pytest.mark.parametrize(
    ("store", "words"),
    [
        ({"kind": "firestore"}, "needs `project`"),
        ({"project": "acme"}, "kind: firestore"),
        ({"prefix": "a/b"}, "store.prefix"),
    ],
)
def test_a_mistake_in_the_store_is_named(shop, store, words):
    assert words in complaint(warden("halt", "--config", shop.settings_file(store=store)), 2)
