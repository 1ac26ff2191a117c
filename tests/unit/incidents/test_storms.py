"""Many alerts, outages and the sweep, through the service's own parts and a recorded cluster."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import yaml

from tests.support.cluster_standin import ClusterStandIn
from tests.support.forge_git import git
from tests.support.forge_http import Response
from tests.support.recorded_shop import (
    GOOD_URL,
    LOCAL_FORGE,
    POD,
    WORKLOAD,
    alertmanager_body,
    broken_shop,
    clones,
    complaint,
    heal,
    warden,
)
from tests.support.service import drain, move_clock, sweep
from warden.assembly.service import build_service
from warden.domain.errors import ForgeError, LeaseLost
from warden.domain.incidents import Outcome, Stage
from warden.incidents.steps.advance import advance
from warden.settings import load_settings
from warden.store.records import incident_lease


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


@pytest.fixture
def service(shop):
    return shop.service(forge=LOCAL_FORGE)


def send(service, *labels, status="firing"):
    alerts = [alertmanager_body(**each)["alerts"][0] | {"status": status} for each in labels or [{}]]
    service.intake.accept(json.dumps(alertmanager_body() | {"alerts": alerts}).encode())


def stored(service):
    return service.fleet.store.incidents(500)


def outcomes(service):
    return [each.outcome for each in stored(service)]


def investigations(service):
    return sum(each.body["tool"] == "inspect_workload" for each in service.fleet.ledger.verdicts(limit=5000))


def passing(service, seconds, every):
    for _ in range(seconds // every):
        move_clock(service, seconds=every)
        drain(service)


@pytest.mark.parametrize("outcome", [Outcome.PROPOSED, Outcome.ESCALATED])
def test_a_thousand_alerts_about_one_fault_make_one_investigation(shop, outcome):
    # With a limit of one line the incident closes at once, and must still answer for the later alerts.
    service = shop.service(forge=LOCAL_FORGE, limits={"lines": 1 if outcome is Outcome.ESCALATED else 12})
    for wave in range(4):
        send(
            service, *({"pod": f"web-796dcccf75-{wave}{n:04}", "alertname": f"A{n % 7}"} for n in range(250))
        )
        drain(service)

    assert (outcomes(service), investigations(service)) == ([outcome], 1)
    alerts = service.fleet.store.alerts(2000)
    assert len(alerts) == 1000 and {each.incident for each in alerts} == {stored(service)[0].id}


def test_a_closed_incident_stops_answering_once_something_changes_or_time_passes(shop):
    service = shop.service(limits={"lines": 1})
    counts = []
    for change in ("first", "nothing", "settings", "time"):
        if change == "settings":
            shop.object("ConfigMap", "settings")["data"]["BANNER"] = "Sale"
            shop.save()
        move_clock(service, hours=change == "time")
        send(service)
        drain(service)
        counts.append(len(stored(service)))

    assert counts == [1, 1, 2, 3]


def test_an_alert_that_was_stale_does_not_hide_the_failure_that_follows(shop, service):
    broken = copy.deepcopy((shop.objects, shop.logs))
    heal(shop)
    send(service)
    drain(service)
    shop.objects, shop.logs = broken
    shop.save()

    send(service)
    drain(service)

    assert outcomes(service) == [Outcome.PROPOSED, Outcome.NO_ACTION]


def test_a_dead_node_is_one_incident(shop):
    clones(shop, names := [f"app{n:02}" for n in range(40)])
    for pod in (each for each in shop.objects if each["kind"] == "Pod"):
        pod["spec"] = pod["spec"] | {"nodeName": "node-1"}
    conditions = [{"type": "Ready", "status": "Unknown", "message": "Kubelet stopped posting node status."}]
    shop.objects.append(
        {"kind": "Node", "metadata": {"name": "node-1"}, "status": {"conditions": conditions}}
    )
    shop.save()
    service = shop.service(forge=LOCAL_FORGE)

    send(service, *({"pod": POD.replace("web", name)} for name in names))
    send(service, {"alertname": "KubeNodeNotReady", "node": "node-1", "pod": ""})
    drain(service)

    (incident,) = stored(service)
    assert (incident.outcome, incident.diagnosis.category) == (Outcome.ESCALATED, "node_fault")
    assert sweep(service).opened == []


@pytest.mark.parametrize("resolved_first", [False, True])
def test_a_resolved_alert_closes_its_incident_once_the_cluster_agrees(shop, service, resolved_first):
    for status in ["firing", "resolved"][:: -1 if resolved_first else 1]:
        send(service, status=status)
        drain(service)
    passing(service, 300, every=100)
    assert outcomes(service) == [Outcome.PROPOSED]

    heal(shop)
    passing(service, 400, every=100)

    assert outcomes(service) == [Outcome.WITHDRAWN]


def test_a_silenced_workload_opens_no_incident_until_the_time_is_up(service):
    assert (
        "silenced until" in warden("silence", "shop/deploy/web", "--until", "2h", "--reason", "Mine").stdout
    )
    assert WORKLOAD in warden("silence").stdout
    send(service)
    drain(service)
    assert (stored(service), sweep(service).opened) == ([], [])
    assert service.fleet.store.alerts(1)[0].disposition.startswith("Silenced by")

    move_clock(service, hours=2, seconds=1)
    send(service)
    drain(service)

    assert outcomes(service) == [Outcome.PROPOSED]
    warden("silence", WORKLOAD, "--lift")
    assert warden("silence").stdout == "Nothing is silenced.\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((WORKLOAD,), "either --until or --lift"),
        ((WORKLOAD, "--until", "soon"), "not a time"),
        ((WORKLOAD, "--until", "2001-01-01"), "in the future"),
        ((WORKLOAD, "--until", "999999d"), "within a year"),
        ((WORKLOAD, "--lift"), "no such silence"),
        ((f"shop/pod/{POD}", "--until", "1h"), "the workload that owns it"),
    ],
)
def test_a_silence_that_makes_no_sense_is_refused(arguments, said):
    assert said in complaint(warden("silence", *arguments), 2)


def test_the_sweep_takes_an_unreported_failure_to_a_pull_request_and_notices_its_merge(shop):
    config = shop.settings_file(forge=LOCAL_FORGE)

    (incident,) = json.loads(warden("sweep", "--config", config, "--json").stdout)["incidents"]

    assert (incident["workload"], incident["outcome"]) == (WORKLOAD, "proposed")
    git(shop.bare(), "branch", "-f", "main", incident["pull_request"]["branch"])
    again = json.loads(warden("sweep", "--config", config, "--json").stdout)
    assert (again["opened"], [each["stage"] for each in again["incidents"]]) == ([], ["verify"])


def test_the_sweep_leaves_alone_what_is_healthy_stopped_or_already_reported(shop):
    service = shop.service(limits={"lines": 1})
    assert len(sweep(service).opened) == 1
    move_clock(service, days=2)
    assert sweep(service).opened == []

    heal(shop, GOOD_URL)
    shop.object("Deployment", "web")["spec"]["replicas"] = 0
    shop.objects = [each for each in shop.objects if each["metadata"]["name"] != POD]
    shop.save()
    assert sweep(service).opened == []


def test_two_sweeps_at_once_do_the_work_once(shop, service):
    replicas = [service, shop.service(forge=LOCAL_FORGE)]

    with ThreadPoolExecutor(2) as pool:
        swept = list(pool.map(sweep, replicas))

    assert sum(len(each.opened) for each in swept) == investigations(service) == 1
    assert len(shop.branches()) == 2


def test_the_sweep_expires_what_is_old_and_prunes_what_is_older(shop, service):
    send(service)
    drain(service)
    heal(shop, GOOD_URL)
    move_clock(service, days=15)
    assert sweep(service).expired == [stored(service)[0].id]
    assert (outcomes(service), bool(stored(service)[0].receipt)) == ([Outcome.EXPIRED], True)

    move_clock(service, days=76)

    assert (sweep(service).pruned, stored(service), service.fleet.store.alert_count()) == (2, [], 0)


def down(*_):
    raise ForgeError("The forge is down.")


@pytest.mark.parametrize(("seconds", "outcome"), [(120, Outcome.PROPOSED), (840, Outcome.FAILED)])
def test_with_the_forge_down_the_work_is_retried_and_then_reported(service, monkeypatch, seconds, outcome):
    with monkeypatch.context() as patch:
        patch.setattr(service.fleet.estates["default"].forge, "propose", down)
        send(service)
        for _ in range(3):  # with no time passing, it isn't tried again
            drain(service)
        assert stored(service)[0].setback.attempts == 1
        passing(service, seconds, every=120)
    passing(service, 120, every=120)

    (incident,) = stored(service)
    assert (incident.outcome, incident.setback) == (outcome, None)
    assert ("The forge is down. It was tried 6 times." in incident.summary) is (outcome is Outcome.FAILED)


def test_one_estate_s_outage_stalls_no_other_is_reported_once_and_loses_no_alert(shop):
    with ClusterStandIn.serving(shop) as api:
        common = {"repo": str(shop.repo), "namespaces": ["shop"]}
        estates = [
            common | {"name": "east", "cluster": "east", "kubeconfig": str(api.kubeconfig)},
            common | {"name": "west", "cluster": "west", "snapshot": str(shop.snapshot)},
        ]
        (config := shop.repo.parent / "many.yaml").write_text(yaml.safe_dump({"estates": estates}))
        service, api.answers = build_service(load_settings(config)), {"": Response(400)}
        send(service, {"cluster": "east"}, {"cluster": "east", "pod": "gone"}, {"cluster": "west"}, {})

        drain(service)
        assert [(each.estate, each.outcome) for each in stored(service)] == [("west", Outcome.PROPOSED)]
        assert "Estates east, west all cover" in service.fleet.store.alerts(1)[0].disposition
        passing(service, 1800, every=600)
        assert outcomes(service) == [Outcome.FAILED, Outcome.PROPOSED]

        api.answers = {}
        drain(service)

    east = sorted(each.outcome for each in stored(service) if each.estate == "east")
    assert east == [Outcome.ESCALATED, Outcome.FAILED, Outcome.PROPOSED]


def test_a_holder_whose_lease_has_gone_opens_no_pull_request(shop, service):
    send(service)
    store, (incident_id,) = service.fleet.store, service.reconciler.route("default")
    incident, lease = store.incident(incident_id), store.claim(incident_lease(incident_id), timedelta())
    while incident.stage is not Stage.REMEDIATE:
        incident = advance(service.fleet, incident)

    with pytest.raises(LeaseLost):
        advance(service.fleet, incident, lambda: store.renew(lease, timedelta(minutes=1)))

    assert shop.branches() == ["main"]


def test_a_fix_that_a_cap_held_back_is_offered_once_there_is_room(shop):
    clones(shop, ["api", "cart"])
    service = shop.service(forge=LOCAL_FORGE, pull_requests={"open": 1})
    assert [len(sweep(service).opened) for _ in range(2)] == [3, 0]
    git(shop.bare(), "branch", "-D", shop.branches()[1])

    assert [len(sweep(service).opened) for _ in range(3)] == [0, 1, 0]

    assert (outcomes(service)[0], len(shop.branches())) == (Outcome.PROPOSED, 2)


def test_adding_a_forge_after_a_trial_run_gives_the_pull_request(shop):
    for service in (shop.service(), shop.service(forge=LOCAL_FORGE)):
        send(service)
        drain(service)

    assert [bool(each.pull_request) for each in stored(service)] == [True, False]


def test_one_of_several_estates_is_chosen_and_blamed_by_name(shop):
    common = {"repo": str(shop.repo), "snapshot": str(shop.snapshot), "namespaces": ["shop"]}
    config = shop.repo.parent / "many.yaml"
    config.write_text(yaml.safe_dump({"estates": [common | {"name": name} for name in ("east", "west")]}))
    command = ("investigate", WORKLOAD, "--config", config)

    assert (
        json.loads(warden(*command, "--estate", "west", "--json").stdout)["incidents"][0]["estate"] == "west"
    )
    for flags in ((), ("--namespace", "shop"), ("--estate", "north")):
        assert "east, west" in complaint(warden(*command, *flags), 2)
    config.write_text(yaml.safe_dump({"estates": [common, common | {"name": "west", "repo": "gone"}]}))
    assert "estate west" in complaint(warden("serve", "--config", config, "--port", 0), 2)
