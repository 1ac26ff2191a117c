"""The verifier's decisions, on hand-built clusters and a clock that the test moves."""

from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from tests.support.cases import request
from warden.domain.changes import Delta
from warden.domain.evidence import Log, LogLine
from warden.domain.incidents import Category, Diagnosis, Fix, Incident, Offer, Verification
from warden.domain.objects import Ref, container_path, nested, ref_of, selects, template_path
from warden.investigation.estate import Timeouts
from warden.investigation.verification import fresh_state, look

MERGED = datetime(2026, 3, 10, 3, 0, tzinfo=UTC)
WINDOW, APPLY, POLL = 120, 300, 15
ALERTED, LONG_AGO = -600, -86400
REVISIONS = {"bad": "1", "good": "2"}


def at(seconds):
    return (MERGED + timedelta(seconds=seconds)).isoformat()


class World:
    """A cluster, and the verifier that watches it. Times are seconds after the merge."""

    def __init__(self):
        self.seconds, self.held, self.says = 0, {}, None

    def now(self):
        return MERGED + timedelta(seconds=self.seconds)

    def objects(self, namespace, kind, labels=None):
        found = (deepcopy(each) for each in self.held.values() if each["kind"] == kind)
        return [each for each in found if not labels or selects(labels, each["metadata"]["labels"])]

    def log(self, namespace, pod, container, *, previous):
        lines = (LogLine(MERGED + timedelta(seconds=n), self.says(n)) for n in range(-60, self.seconds))
        return Log(lines=tuple(lines)) if self.says else None

    def put(self, kind, name, *, owner=None, created=LONG_AGO, labels=None, **fields):
        metadata = {"namespace": "shop", "name": name, "creationTimestamp": at(created)}
        metadata["labels"] = labels or (owner["metadata"]["labels"] if owner else {"app": name})
        if owner:
            reference = {"kind": owner["kind"], "name": owner["metadata"]["name"], "controller": True}
            metadata["ownerReferences"] = [reference]
        self.held[kind, name] = {"kind": kind, "metadata": metadata, **fields}
        return self.held[kind, name]

    def workload(self, kind, name, mode="good", **variables):
        spec = nested(template_path(kind), _template(name, mode, variables))["spec"]
        if kind != "CronJob":
            spec["selector"] = {"matchLabels": {"app": name}}
        return self.put(kind, name, spec=spec)

    def pod(self, workload, name, mode, state, *, created=LONG_AGO, restarts=0):
        """`state` is made by `running`, `crashed` or `succeeded`."""
        app, owner = workload["metadata"]["name"], workload
        template, (phase, status) = _template(app, mode, {}), deepcopy(state)
        if workload["kind"] == "Deployment":
            owner = self.put("ReplicaSet", f"{app}-{mode}", owner=workload, spec={"template": template})
            owner["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": REVISIONS[mode]}
        elif workload["kind"] == "CronJob":
            template["spec"]["restartPolicy"] = "Never"
            phase = phase if "waiting" not in status["state"] else "Failed"
            done = {"conditions": {"Complete": {"status": str(phase == "Succeeded")}}}
            owner = self.put(
                "Job", name, owner=workload, created=created, spec={"template": template}, status=done
            )
        status = {
            "phase": phase,
            "conditions": {"Ready": {"status": str(status["ready"])}},
            "containerStatuses": {"app": {"restartCount": restarts, **status}},
        }
        return self.put("Pod", name, owner=owner, created=created, spec=template["spec"], status=status)

    def merged(self, workload, delta, unwell=(), symptoms=()):
        fix = Fix(deltas=(delta,), kind="restore")
        diagnosis = Diagnosis(category=Category.COMMIT, summary="", fix=fix, symptoms=symptoms, head="c0ffee")
        self.incident = Incident(
            id="test",
            opened=MERGED + timedelta(seconds=ALERTED),
            estate="test",
            engine="rules",
            evidence_kind="recorded",
            alert=None,
            workload=ref_of(workload),
            diagnosis=diagnosis,
            patched=(delta,),
            offer=Offer(undo="", unwell=tuple(map(ref_of, unwell))),
            verification=Verification(merge_seen=MERGED),
        )

    def watch(self, seconds):
        """Look at every poll for this long, and return the outcomes that were earned, in order."""
        timeouts = Timeouts(
            window=timedelta(seconds=WINDOW),
            apply=timedelta(seconds=APPLY),
            poll=timedelta(seconds=POLL),
            quiet=timedelta(hours=1),
            retry=timedelta(minutes=10),
            repeat=timedelta(hours=1),
        )
        estate = SimpleNamespace(
            cluster=self, gitops=Mock(), namespaces=(), prometheus=None, timeouts=timeouts
        )
        outcomes = []
        for _ in range(seconds // POLL):
            state = fresh_state(estate, self.incident)
            seen, outcome = look(estate, self.incident, self.incident.verification, state, self.now())
            self.incident = replace(self.incident, verification=seen)
            self.seconds += POLL
            outcomes += [outcome] * (outcome is not None and outcome not in outcomes)
        return outcomes

    @property
    def command(self):
        return self.incident.verification.next_command


def _template(app, mode, variables):
    env = {name: {"name": name, "value": value} for name, value in {"MODE": mode, **variables}.items()}
    container = {"name": "app", "env": env, "readinessProbe": {"exec": {}}}
    return {
        "metadata": {"labels": {"app": app}},
        "spec": {"restartPolicy": "Always", "containers": {"app": container}},
    }


def _run(started, code):
    return {"terminated": {"exitCode": code, "startedAt": at(started), "finishedAt": at(started + 100)}}


def running(started, *, ready=True, after_crash_of=None):
    last = {} if after_crash_of is None else _run(after_crash_of, 1)
    return "Running", {"ready": ready, "state": {"running": {"startedAt": at(started)}}, "lastState": last}


def crashed(started):
    waiting = {"waiting": {"reason": "CrashLoopBackOff"}}
    return "Running", {"ready": False, "state": waiting, "lastState": _run(started, 1)}


def succeeded(started):
    return "Succeeded", {"ready": False, "state": _run(started, 0)}


def own_fix(workload):
    path = (*container_path(workload, "app"), "env", "MODE", "value")
    return Delta(ref=ref_of(workload), path=path, old="bad", new="good")


def config_fix(world):
    world.put("ConfigMap", "settings", data={"MODE": "good"})
    return Delta(ref=Ref("shop", "ConfigMap", "settings"), path=("data", "MODE"), old="bad", new="good")


@pytest.fixture
def world():
    return World()


@pytest.fixture
def web(world):
    """A Deployment whose fix is merged and live."""
    world.merged(web := world.workload("Deployment", "web"), own_fix(web))
    return web


def test_health_counts_only_once_it_has_held_for_the_window(world, web):
    world.pod(web, "web-1", "good", running(0))
    assert world.watch(WINDOW) == []
    assert world.watch(POLL) == ["recovered"]


def test_a_crash_between_two_looks_starts_the_window_again(world, web):
    world.pod(web, "web-1", "good", running(0))
    assert world.watch(WINDOW) == []
    world.pod(web, "web-1", "good", running(WINDOW - 10), restarts=1)
    assert world.watch(WINDOW) == []
    assert world.watch(POLL) == ["recovered"]


def test_time_in_which_nobody_looked_proves_nothing(world, web):
    world.pod(web, "web-1", "good", running(0))
    world.watch(POLL)
    world.seconds += 3600
    assert world.watch(WINDOW) == []


def test_a_container_that_started_with_the_fix_and_fails_earns_a_revert(world, web):
    world.pod(web, "web-1", "good", crashed(0), restarts=3)
    assert world.watch(WINDOW) == []
    assert world.watch(POLL) == ["revert_proposed"]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_fix_that_is_not_in_the_cluster_never_earns_a_revert(world, web, is_deleted):
    world.pod(world.workload("Deployment", "web", "bad"), "web-1", "bad", crashed(0), restarts=9)
    if is_deleted:
        world.held.clear()
    assert world.watch(APPLY) == []
    assert world.watch(4 * WINDOW) == ["not_applied"]


def test_an_old_pod_that_fails_its_probe_does_not_condemn_a_slow_starter(world, web):
    world.pod(web, "web-old", "bad", running(ALERTED, ready=False))
    world.pod(web, "web-new", "good", running(0, ready=False), created=0)
    assert world.watch(4 * WINDOW) == []
    assert world.watch(3 * WINDOW) == ["revert_proposed"]  # its own deadline has passed


@pytest.mark.parametrize(("start", "outcome"), [(running(0), "recovered"), (crashed(10), "revert_proposed")])
def test_nor_does_one_that_crashes_on_where_the_fix_is_in_another_object(world, web, start, outcome):
    """A generated ConfigMap or a chart's values give the fix to new pods alone."""
    world.merged(web, config_fix(world))
    world.pod(web, "web-old", "bad", crashed(10), restarts=6)
    world.pod(web, "web-new", "good", running(0, ready=False), created=0)
    assert world.watch(2 * WINDOW) == []

    del world.held["Pod", "web-old"]
    world.pod(web, "web-new", "good", start, created=0, restarts=int(outcome != "recovered"))
    assert world.watch(4 * WINDOW) == [outcome]


def test_nor_does_the_retry_of_a_run_that_began_before_such_a_fix(world):
    world.merged(report := world.workload("CronJob", "report"), config_fix(world))
    world.pod(report, "report-1", "bad", crashed(10), created=-300)
    assert world.watch(2 * WINDOW) == ["awaiting_restart"]

    world.pod(report, "report-2", "good", crashed(240), created=240)
    assert world.watch(2 * WINDOW) == ["revert_proposed"]


def test_a_pod_that_admission_rewrote_still_has_the_fix(world, web):
    world.pod(web, "web-1", "good", running(0))["spec"] = _template("web", "rewritten", {})["spec"]
    assert world.watch(2 * WINDOW) == ["recovered"]


def test_an_unwell_node_is_not_held_against_the_fix(world, web):
    world.pod(web, "web-1", "good", running(0, ready=False))["spec"]["nodeName"] = "node-1"
    del world.put("Node", "node-1", status={"conditions": {"Ready": {"status": "Unknown"}}})["metadata"][
        "namespace"
    ]
    assert world.watch(4 * WINDOW) == []
    assert "node node-1 is unwell" in world.incident.verification.summary


@pytest.mark.parametrize(
    ("next_run", "outcome"),
    [(running(310, after_crash_of=-110), "recovered"), (crashed(310), "revert_proposed")],
)
def test_a_long_back_off_is_waited_out_and_the_next_run_decides(world, web, next_run, outcome):
    world.merged(web, config_fix(world))
    world.pod(web, "web-1", "good", crashed(-110), restarts=8)
    assert world.watch(315) == ["awaiting_restart"]
    assert world.command == "kubectl -n shop rollout restart deployment/web"
    world.pod(web, "web-1", "good", next_run, restarts=9)
    assert world.watch(4 * WINDOW) == [outcome]


@pytest.mark.parametrize(("is_ready", "outcome"), [(True, "recovered"), (False, "revert_proposed")])
def test_a_container_that_restarts_with_the_fix_has_as_long_to_start_as_a_new_pod(
    world, web, is_ready, outcome
):
    world.merged(web, config_fix(world))
    world.pod(web, "web-1", "good", crashed(-110), restarts=8)
    world.watch(POLL)
    world.pod(web, "web-1", "good", running(10, ready=False, after_crash_of=-110), restarts=9)
    assert world.watch(4 * WINDOW) == []

    world.pod(web, "web-1", "good", running(10, ready=is_ready, after_crash_of=-110), restarts=9)
    assert world.watch(3 * WINDOW) == [outcome]


def test_a_refusal_from_before_a_quota_was_raised_earns_no_revert(world, web):
    world.merged(web, config_fix(world))
    web["status"] = {"conditions": {"ReplicaFailure": {"status": "True", "message": "exceeded quota"}}}
    about = {"kind": "Deployment", "name": "web"}
    refusal = world.put(
        "Event", "refusal", involvedObject=about, reason="FailedCreate", lastTimestamp=at(-60)
    )
    assert world.watch(2 * WINDOW) == ["awaiting_restart"]
    refusal["lastTimestamp"] = at(world.seconds)
    assert world.watch(2 * WINDOW) == ["revert_proposed"]


def test_a_stuck_stateful_set_names_only_its_failing_pod(world):
    world.merged(index := world.workload("StatefulSet", "index"), own_fix(index))
    world.pod(index, "index-0", "good", running(LONG_AGO))
    world.pod(index, "index-1", "bad", running(-60, ready=False), created=-60)
    assert world.watch(2 * WINDOW) == ["awaiting_restart"]
    assert world.command == "kubectl -n shop delete pod index-1"


def test_a_paused_deployment_is_to_be_resumed(world, web):
    web["spec"]["paused"] = True
    world.pod(web, "web-1", "bad", running(LONG_AGO))
    assert world.watch(2 * WINDOW) == ["awaiting_restart"]
    assert world.command == "kubectl -n shop rollout resume deployment/web"


@pytest.mark.parametrize("failed_run_is_kept", [True, False])
def test_a_cron_job_recovers_only_when_a_new_run_has_succeeded(world, failed_run_is_kept):
    world.merged(report := world.workload("CronJob", "report"), own_fix(report))
    world.pod(report, "report-1", "good", succeeded(LONG_AGO))
    if failed_run_is_kept:
        world.pod(report, "report-2", "bad", crashed(-900), created=-900)
    assert world.watch(2 * WINDOW) == ["awaiting_restart"]
    assert world.command.startswith("kubectl -n shop create job --from=cronjob/report ")
    world.pod(report, "report-3", "good", running(240), created=240)
    assert world.watch(2 * WINDOW) == []
    world.pod(report, "report-3", "good", succeeded(240), created=240)
    assert world.watch(2 * WINDOW) == ["recovered"]


def test_a_caller_is_judged_only_on_runs_that_began_once_its_dependency_was_well(world):
    web = world.workload("Deployment", "web", CATALOG_URL="http://catalog:8080")
    world.merged(web, own_fix(catalog := world.workload("Deployment", "catalog")))
    world.put("Service", "catalog", spec={"selector": {"app": "catalog"}, "ports": {"0": {"port": 8080}}})
    world.pod(catalog, "catalog-old", "bad", crashed(-200), restarts=5)
    world.pod(catalog, "catalog-new", "good", running(0, ready=False), created=0)
    world.pod(web, "web-1", "good", crashed(-200), restarts=5)
    assert world.watch(2 * WINDOW) == []

    world.pod(web, "web-1", "good", crashed(100), restarts=6)  # after the fix, but before catalog served
    del world.held["Pod", "catalog-old"]
    world.pod(catalog, "catalog-new", "good", running(0), created=0)
    assert world.watch(2 * WINDOW) == ["awaiting_restart"]
    assert world.command == "kubectl -n shop rollout restart deployment/web"

    world.pod(web, "web-1", "good", running(world.seconds - 5, after_crash_of=100), restarts=7)
    assert world.watch(4 * WINDOW) == ["recovered"]


def sharing_settings(world, *names):
    workloads = [world.workload("Deployment", name) for name in names]
    for each in workloads:
        each["spec"]["template"]["spec"]["containers"]["app"]["envFrom"] = [
            {"configMapRef": {"name": "settings"}}
        ]
    return workloads


@pytest.mark.parametrize("alerting", [0, 1])
def test_one_of_two_that_share_a_fix_is_a_partial_recovery_and_no_revert(world, alerting):
    workloads = mended, stubborn = sharing_settings(world, "mended", "stubborn")
    world.merged(workloads[alerting], config_fix(world), unwell=workloads)
    world.pod(mended, "mended-1", "good", running(5))
    world.pod(stubborn, "stubborn-1", "good", crashed(10), restarts=3)

    assert world.watch(3 * WINDOW) == ["partly_recovered"]
    assert world.incident.verification.remaining == (ref_of(stubborn),)
    assert "stubborn" in world.incident.verification.summary


def test_a_sharer_that_was_never_unwell_does_not_save_a_fix_from_its_revert(world):
    steady, stubborn = sharing_settings(world, "steady", "stubborn")
    world.merged(stubborn, config_fix(world), unwell=[stubborn])
    world.pod(steady, "steady-1", "good", running(LONG_AGO))
    world.pod(stubborn, "stubborn-1", "good", crashed(10), restarts=3)

    assert world.watch(3 * WINDOW) == ["revert_proposed"]


def test_a_caller_of_the_mended_workload_is_waited_for_but_not_for_ever(world, web):
    world.pod(web, "web-1", "good", running(0))
    world.put("Service", "web", spec={"selector": {"app": "web"}, "ports": {"0": {"port": 8080}}})
    edge = world.workload("Deployment", "edge", UPSTREAM="http://web:8080")
    world.pod(edge, "edge-1", "good", crashed(-200), restarts=8)
    world.pod(world.workload("Deployment", "unrelated"), "unrelated-1", "good", crashed(10), restarts=8)

    assert world.watch(APPLY + 3 * WINDOW) == ["awaiting_restart", "partly_recovered"]
    assert world.incident.verification.remaining == (ref_of(edge),)


@pytest.mark.parametrize(
    ("says", "outcome"),
    [
        (lambda second: request(500 if second < 0 else 200), "recovered"),
        (lambda second: request(500), "revert_proposed"),
        (lambda second: request(200 if second % 2 else 500), "revert_proposed"),
        (None, "escalated"),
    ],
    ids=["succeed", "fail", "half fail", "none"],
)
def test_ready_pods_that_failed_requests_are_judged_by_their_requests(world, says, outcome):
    world.merged(web := world.workload("Deployment", "web"), own_fix(web), symptoms=("errors",))
    world.pod(web, "new", "good", running(-60), created=-60)
    world.says = says

    assert world.watch(APPLY + WINDOW + 2 * POLL) == [outcome]
