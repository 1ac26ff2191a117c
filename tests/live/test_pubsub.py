"""Real `warden` processes. Evidence: Google's emulators, a recorded cluster and the local forge."""

import json
import logging
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
import yaml

from tests.support.emulators import PROJECT, PubSubAdmin, eventually, free_port, running_pubsub
from tests.support.lab import unique
from tests.support.recorded_shop import LOCAL_FORGE, alertmanager_body, broken_shop
from tests.support.topics import pushed
from warden.domain.errors import StorageError
from warden.lab.demo.installation import Installation
from warden.pubsub import subscription as pulling
from warden.pubsub.protocol import PubSubError
from warden.pubsub.topic import GoogleTopic

BODY = json.dumps(alertmanager_body()).encode()


class Process:
    def __init__(self, installation, arguments):
        self.installation, self._log = installation, installation.folder / "output.log"
        with self._log.open("wb") as output:
            self.child = subprocess.Popen(
                [sys.executable, "-m", "warden", *arguments, "--port", "0"],
                env=installation.environment,
                cwd=installation.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    @property
    def log(self):
        return self._log.read_text()

    @property
    def url(self):
        def address():
            assert self.child.poll() is None, self.log
            return re.search(r"Listening on (\S+) ", self.log)

        return eventually(address)[1]

    def send(self, method, path, body=None):
        return httpx.request(
            method, self.url + path, content=body, timeout=120, trust_env=False, verify=False
        )

    def listed(self, what):
        return self.send("GET", f"/api/{what}").json()[what]

    def stop(self):
        self.child.terminate()
        return self.child.wait(60)

    def end(self):
        self.child.kill()
        self.child.wait()
        sys.stdout.write(self.log)  # shown if the test failed


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


@pytest.fixture
def start(shop, tmp_path, pubsub):
    """Each process has its own home, so replicas share only the emulators and the forge."""
    estate = yaml.safe_load(shop.settings_file(forge=LOCAL_FORGE).read_text())
    with ExitStack() as processes:

        def start(command, *flags, variables=None, **settings):
            own = {"NO_GCE_CHECK": "true", "PUBSUB_EMULATOR_HOST": pubsub.address} | (variables or {})
            # No sweep, so that only an alert can open the incident.
            usual = estate | {"service": {"sweep_seconds": 0}} if command == "serve" else {}
            installation = Installation.create(tmp_path / unique(command), usual | settings, own)
            processes.callback((process := Process(installation, [command, *flags])).end)
            return process

        yield start


def assert_one_pull_request(service, shop):
    eventually(lambda: any(each["outcome"] for each in service.listed("incidents")))
    (incident,) = service.listed("incidents")
    assert (incident["outcome"], incident["cause"]["commit"]) == ("proposed", shop.culprit)
    assert incident["pull_request"]["number"] == 1
    assert len([name for name in shop.branches() if name.startswith("warden/")]) == 1
    return incident


def test_a_push_ends_in_a_pull_request(start, pubsub, shop):
    service = start("serve")
    pubsub.subscription(topic := pubsub.topic(), push_to=f"{service.url}/pubsub/push")
    pubsub.publish(topic, BODY)
    assert_one_pull_request(service, shop)


def test_a_relayed_alert_is_pulled_and_ends_in_a_pull_request(start, pubsub, shop):
    subscription = pubsub.subscription(topic := pubsub.topic())
    pubsub.publish(topic, b'{"from": "nobody"}')
    service, relay = start("serve", "--subscription", subscription), start("relay", "--topic", topic)

    assert relay.send("POST", "/alerts", BODY).status_code == 202
    assert_one_pull_request(service, shop)
    dispositions = sorted(each["disposition"].split()[0] for each in service.listed("alerts"))
    assert dispositions == ["Opened", "Refused:"]

    pubsub.call("DELETE", topic)
    assert relay.send("POST", "/alerts", BODY).status_code == 503
    assert (service.stop(), relay.stop()) == (0, 0)
    assert "Traceback" not in service.log + relay.log
    assert pubsub.call("POST", f"{subscription}:pull", {"maxMessages": 5, "returnImmediately": True}) == {}


def test_a_missing_subscription_stops_the_start(start):
    service = start("serve", pubsub={"project": PROJECT, "subscription": "missing"})
    assert service.child.wait(120) == 2
    assert f"warden: There is no subscription projects/{PROJECT}/subscriptions/missing." in service.log


@pytest.mark.parametrize("work", ["on each replica's worker", "through the work topic, as on Cloud Run"])
def test_three_replicas_given_each_message_three_times_open_one_pull_request(
    start, pubsub, firestore, firestore_emulator, shop, work
):
    settings, variables = {"store": firestore}, {"FIRESTORE_EMULATOR_HOST": firestore_emulator}
    if has_topic := "topic" in work:
        settings["pubsub"], variables["K_SERVICE"] = {"work_topic": (topic := pubsub.topic())}, "warden"
    replicas = [start("serve", variables=variables, **settings) for _ in range(3)]
    for url in [each.url for each in replicas if has_topic]:  # so each piece of work comes three times too
        pubsub.subscription(topic, push_to=f"{url}/pubsub/work")
    bodies = [pushed(json.dumps(alertmanager_body(alertname=name)).encode(), name) for name in "ABCD"]

    with ThreadPoolExecutor(12) as pool:
        sent = [pool.submit(each.send, "POST", "/pubsub/push", body) for body in bodies for each in replicas]
    assert {each.result().status_code for each in sent} == {202}
    incident = assert_one_pull_request(replicas[0], shop)
    eventually(lambda: [each["incident"] for each in replicas[1].listed("alerts")] == [incident["id"]] * 4)

    tools = [each["tool"] for each in replicas[2].listed("calls") if each["incident"] == incident["id"]]
    assert tools.count("inspect_workload") == 1
    status = replicas[2].send("GET", "/api/status").json()
    assert (status["store"], status["alerts_received"]) == ("firestore", 4)
    assert [each.stop() for each in replicas] == [0] * 3
    assert not any("Traceback" in each.log for each in replicas)
    verified = replicas[0].installation.run("ledger", "verify").stdout
    assert int(re.match(r"All (\d+) entries are sound", verified)[1]) > len(tools)


def test_a_message_comes_again_until_it_is_stored(pubsub, monkeypatch):
    monkeypatch.setattr(pulling, "_REFUSAL_PAUSE_SECONDS", 0)
    faults, seen = [StorageError("The store is down."), KeyError()], []

    def keep(data, message_id):
        seen.append((data, message_id))
        if faults:
            raise faults.pop()

    subscription = pulling.Subscription(pubsub.subscription(topic := pubsub.topic()), keep)
    subscription.start()
    try:
        pubsub.publish(topic, BODY)
        eventually(lambda: len(seen) >= 3)
    finally:
        subscription.stop()
    assert {*seen} == {(BODY, seen[0][1])}


def test_an_outage_of_pubsub_is_reported_and_outlasted(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PUBSUB_EMULATOR_HOST", f"127.0.0.1:{(port := free_port())}")
    monkeypatch.setattr(pulling, "_WATCH_SECONDS", 0.2)
    caplog.set_level(logging.INFO, "warden")
    path, seen = f"projects/{PROJECT}/subscriptions/late", []
    with pytest.raises(PubSubError, match=r"\ACan't publish to [^\n]*\Z"):
        GoogleTopic(f"projects/{PROJECT}/topics/late").publish(BODY)

    subscription = pulling.Subscription(path, lambda data, _: seen.append(data))
    assert f"Can't pull from {path}" in caplog.text
    subscription.start()
    try:
        with running_pubsub(tmp_path, port) as address:
            admin = PubSubAdmin(address)
            admin.subscription(topic := admin.topic(), name=path)
            admin.publish(topic, BODY)
            assert eventually(lambda: seen)[0] == BODY
            eventually(lambda: "can be reached again" in caplog.text)
            caplog.clear()
        eventually(lambda: f"Can't pull from {path}" in caplog.text)
    finally:
        subscription.stop()
