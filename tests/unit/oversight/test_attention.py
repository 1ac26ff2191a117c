"""What needs a person, as faults, pull requests and connections come and go."""

import json
import re
import socket
from dataclasses import replace

import pytest

from tests.support import incident_states as states
from tests.support.cluster_standin import ClusterStandIn, kubeconfig
from tests.support.forge_http import Response
from tests.support.people import people_settings, token_of
from tests.support.recorded_shop import (
    ERROR,
    GOOD_URL,
    LOCAL_FORGE,
    alertmanager_body,
    broken_shop,
    heal,
    warden,
)
from tests.support.service import client_of, drain, move_clock, sweep
from tests.support.storage import put
from tests.support.store_contract import incident as bare_incident
from tests.support.world import BAD_POOL, OUTAGE, POLL, World
from warden.auditor.command import main as audit
from warden.domain.errors import ForgeError
from warden.domain.incidents import Outcome, Sign, Stage
from warden.forge.local import LocalForge
from warden.ledger.sentences import sentence_of

DAY = 24 * 3600


def attention(service):
    return client_of(service).get("/api/attention").raise_for_status().json()


def needs(service):
    return [each["need"] for each in attention(service)["wanted"]]


def story(service, incident):
    return client_of(service).get(f"/api/incidents/{incident.id}/story").raise_for_status().json()


def acknowledge(service, item, note="I am on it"):
    return client_of(service).post(f"/api/attention/{item['id']}/acknowledge", json={"note": note})


def alert(service):
    service.intake.accept(json.dumps(alertmanager_body()).encode())
    drain(service)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def escalated(world):
    """Web fails on an outage that no commit explains."""
    world.commit(CATALOG_URL=GOOD_URL)
    world.apply()
    world.pass_time(DAY)
    world.ail(OUTAGE)
    world.alert()
    assert [each.outcome for each in world.incidents] == [Outcome.ESCALATED]
    return world


def test_a_revert_and_an_escalation_appear_however_long_the_fix_waited(world):
    states.in_review(world)
    world.pass_time(2 * DAY)
    assert needs(world.service) == ["review"]

    world.merge(1)
    world.wait(POLL)
    assert needs(world.service) == []
    world.ail(ERROR)
    world.apply()
    world.wait(states.SETTLED)
    assert needs(world.service) == ["revert"]

    world.close(2)
    world.wait(states.SETTLED)
    assert needs(world.service) == ["escalation"]


def test_a_recovery_leaves_nothing(world):
    assert states.recovered(world).outcome is Outcome.RECOVERED and needs(world.service) == []


def test_a_closed_fix_needs_a_person_while_the_workload_fails(world):
    states.rejected(world)
    world.sweep()
    assert needs(world.service) == ["rejected"]

    world.apply(CATALOG_URL=GOOD_URL)
    world.sweep()

    assert needs(world.service) == []


@pytest.mark.parametrize("ending", ["healed", "deleted"])
def test_a_patch_with_no_forge_waits_until_its_fault_has_gone(tmp_path, ending):
    alert(service := (shop := broken_shop(tmp_path)).service())
    move_clock(service, days=30)
    sweep(service)
    assert needs(service) == ["patch"]

    if ending == "healed":
        heal(shop, GOOD_URL)
    else:
        shop.objects = [each for each in shop.objects if not each["metadata"]["name"].startswith("web")]
        shop.save()
    sweep(service)

    assert needs(service) == []


def test_an_escalation_leaves_when_the_cluster_agrees_with_resolved_and_not_before(escalated):
    escalated.alert("resolved")
    assert needs(escalated.service) == ["escalation"]

    escalated.ail(None)
    escalated.alert("resolved")

    assert needs(escalated.service) == []


def test_what_only_an_alert_shows_lasts_while_the_alert_fires(world):
    world.apply(CATALOG_URL=GOOD_URL)
    seen = []
    for status in ("firing", "resolved", "firing"):
        world.pass_time(POLL)
        world.alert(status, alertname="HighLatency")
        world.sweep()
        seen.append(needs(world.service))

    assert seen == [["escalation"], [], ["escalation"]]


def test_the_page_stops_asking_for_a_person_when_the_list_does(world):
    world.apply(CATALOG_URL=GOOD_URL)
    asked = []
    for status in ("firing", "resolved"):
        world.pass_time(POLL)
        world.alert(status, alertname="HighLatency")
        asked.append((advice := story(world.service, world.incidents[0])["advice"])["needs_person"])

    assert asked == [True, False] and "has been resolved" in advice["sentence"]


def test_of_two_incidents_about_one_fault_only_the_later_asks_for_a_person(escalated):
    escalated.pass_time(2 * 3600)
    escalated.alert()

    earlier, later = (story(escalated.service, each)["advice"] for each in escalated.incidents)

    assert "a later incident has taken over" in earlier["sentence"] and later["needs_person"]


def test_a_fix_that_expired_unmerged_says_what_to_do(world):
    incident = states.in_review(world)
    put(world.fleet.store, incident.closed(Outcome.EXPIRED))

    (item,) = attention(world.service)["wanted"]

    assert item["advice"].startswith("Look into web") and story(world.service, incident)["advice"]["button"]


def test_a_sign_that_warden_was_misled_outlasts_a_recovery(escalated):
    sign = Sign(kind="denials", summary="It was denied again and again.")
    put(escalated.fleet.store, replace(escalated.incidents[0], signs=(sign,)))
    escalated.ail(None)
    escalated.sweep()

    assert needs(escalated.service) == ["escalation"]


def test_a_halt_needs_a_person_once_work_waits_for_it(world):
    warden("halt", "--reason", "A freeze")
    assert attention(world.service)["troubles"] == []

    world.alert()

    assert [each["kind"] for each in attention(world.service)["troubles"]] == ["halt"]


def test_an_incident_does_not_hide_one_that_was_open_beside_it(world):
    closed = {"key": "web", "stage": Stage.CLOSED}
    put(world.fleet.store, bare_incident("first", outcome=Outcome.ESCALATED, **closed))
    put(
        world.fleet.store,
        bare_incident("second", 1, outcome=Outcome.NO_ACTION, alongside=("first",), **closed),
    )

    assert [each["incident"]["id"] for each in attention(world.service)["wanted"]] == ["first"]


def test_an_old_incident_that_ends_between_two_looks_appears_at_once(world):
    waiting = bare_incident("old", key="web", stage=Stage.VERIFY, outcome=Outcome.PROPOSED)
    put(world.fleet.store, waiting)
    assert needs(world.service) == []

    put(world.fleet.store, replace(waiting, stage=Stage.CLOSED, outcome=Outcome.ESCALATED))

    assert needs(world.service) == ["escalation"]


def test_an_acknowledgement_is_in_the_ledger_and_outlasts_a_reminder(escalated, capsys):
    (item,) = attention(escalated.service)["wanted"]
    assert acknowledge(escalated.service, item, " ").status_code == 400
    acknowledge(escalated.service, item, "Paged them. password=hunter2hunter2").raise_for_status()
    escalated.pass_time(2 * 3600)
    escalated.alert()

    now = attention(escalated.service)

    assert (len(escalated.incidents), now["wanted"], now["total"]) == (2, [], 0)
    assert now["acknowledged"][0]["note"].startswith("Paged them.")
    assert "Paged them." in client_of(escalated.service).get(f"/incidents/{escalated.incidents[1].id}").text
    (entry,) = escalated.fleet.ledger.of_incident("acknowledgements")
    assert sentence_of(entry).startswith("Acknowledged shop/Deployment/web: Paged them.")
    export = escalated.export()
    assert "hunter2" not in export.read_text() + json.dumps(now)
    assert audit([str(export)]) == 0 and "acknowledgement" not in capsys.readouterr().out


@pytest.mark.parametrize("change", ["another error", "a recovery in between", "another spec"])
def test_an_acknowledged_fault_comes_back_when_it_changes(escalated, change):
    acknowledge(escalated.service, attention(escalated.service)["wanted"][0]).raise_for_status()
    if change == "a recovery in between":
        escalated.ail(None)
        escalated.sweep()
    if change == "another spec":
        escalated.apply(POOL_SIZE="large")
    escalated.ail(BAD_POOL if change == "another error" else OUTAGE)

    escalated.alert()

    now = attention(escalated.service)
    assert (now["total"], now["acknowledged"]) == (1, [])


def test_only_an_operator_acknowledges_and_only_what_is_still_there(tmp_path):
    alert(service := (shop := broken_shop(tmp_path)).service(auth=people_settings(tmp_path)))
    client = client_of(service)
    (item,) = client.get("/api/attention", headers=token_of("reviewer")).json()["wanted"]

    def answer(name):
        path = f"/api/attention/{item['id']}/acknowledge"
        return client.post(path, json={"note": "Seen"}, headers=token_of(name)).status_code

    assert [answer("reviewer"), answer("on-call")] == [403, 200]
    heal(shop, GOOD_URL)
    sweep(service)
    assert answer("on-call") == 409
    assert [each.actor for each in service.fleet.ledger.of_incident("acknowledgements")] == ["person:on-call"]


def test_an_outage_of_the_cluster_shows_at_once_and_leaves_with_it(tmp_path):
    with ClusterStandIn.serving(shop := broken_shop(tmp_path)) as api:
        estate = {"snapshot": None, "kubeconfig": str(api.kubeconfig)}
        client = client_of(service := shop.service(estate, forge=LOCAL_FORGE))
        api.answers = {"": Response(400)}
        alert(service)

        assert [each["title"] for each in attention(service)["troubles"]] == [
            "Warden can't use the cluster of default"
        ]
        assert "Waiting for its cluster to answer" in client.get("/alerts").text
        assert "the cluster of default" in client.get("/policy").text
        move_clock(service, minutes=11)
        drain(service), drain(service)
        (item,) = attention(service)["wanted"]
        assert item["title"] == "The cluster of default" and "can't use the cluster" in item["advice"]
        (outage,) = service.fleet.store.incidents(9)
        assert "None" not in client.get(f"/incidents/{outage.id}").text

        api.answers = {}
        sweep(service)

    assert (attention(service)["troubles"], needs(service)) == ([], ["review"])
    assert "has answered since" in story(service, outage)["advice"]["sentence"]
    links = client.get("/api/status").json()["connections"]
    assert [each["system"] for each in links if each["answered"]] == ["cluster", "repository", "forge"]


def test_a_cluster_that_refuses_the_connection_is_described_in_plain_words(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        path = kubeconfig(tmp_path, f"http://127.0.0.1:{closed.getsockname()[1]}")
        alert(service := broken_shop(tmp_path).service({"snapshot": None, "kubeconfig": str(path)}))

    (trouble,) = attention(service)["troubles"]
    assert "(Connection refused)" in trouble["summary"] and not re.search("Errno|<|0x", trouble["summary"])


@pytest.mark.parametrize("is_down", [True, False])
def test_a_forge_that_only_refuses_one_request_has_no_outage(tmp_path, monkeypatch, is_down):
    def fail(*_):
        raise ForgeError("The forge said no.")

    for method in ("propose", "parents_of") if is_down else ("propose",):
        monkeypatch.setattr(LocalForge, method, fail)
    alert(service := broken_shop(tmp_path).service(forge=LOCAL_FORGE))

    titles = [each["title"] for each in attention(service)["troubles"]]
    assert titles == (["Warden can't use the forge of default"] if is_down else [])


def test_a_repository_that_has_gone_is_found_by_the_sweep_and_keeps_its_last_answer(tmp_path):
    heal(shop := broken_shop(tmp_path))
    sweep(service := shop.service())
    (shop.repo / ".git").rename(tmp_path / "elsewhere")
    move_clock(service, minutes=5)
    sweep(service)

    _, repository = client_of(service).get("/api/status").json()["connections"]
    assert repository["answered"] < repository["down_since"] and repository["error"]
    acknowledge(service, attention(service)["troubles"][0]).raise_for_status()
    assert attention(service)["troubles"] == []


def test_a_silence_gives_its_reason(world):
    warden("silence", "shop/deploy/web", "--until", "2h", "--reason", "A load test")
    world.alert()

    assert world.fleet.store.alerts(1)[0].disposition.endswith("UTC: A load test")
