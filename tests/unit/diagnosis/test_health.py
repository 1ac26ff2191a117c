"""Failing, well and unknown, and what an escalation says."""

import pytest

from tests.support.cases import (
    APP,
    NOW,
    Story,
    ago,
    deployment,
    ended,
    every,
    obj,
    request,
    running,
    service,
    waiting,
)
from warden.diagnosis.health.alert_conditions import Condition, condition_of
from warden.domain.alerts import Alert
from warden.domain.errors import ReadDenied
from warden.domain.evidence import Citation, Trend

READY = {"httpGet": {"path": "/up", "port": 8080}}
REFUSED = "ERROR connect to db.example.com: Connection refused"
TRACEBACK = [
    "Traceback (most recent call last):",
    '  File "/app/shop.py", line 9, in <module>',
    "    rate = rates[country]",
    "KeyError: 'NL'",
]


def serving(*log, **settings):
    story = Story(deployment(**settings))
    story.pod(running(), *log, minutes=60)
    return story


@pytest.mark.parametrize(
    ("name", "condition"),
    [
        ("KubePodCrashLooping", Condition.PODS),
        ("KubeDeploymentReplicasMismatch", Condition.PODS),
        ("KubeJobFailed", Condition.PODS),
        ("ContainerOOMKilled", Condition.MEMORY),
        ("HighErrorRate", Condition.ERRORS),
        ("NginxIngress5xx", Condition.ERRORS),
        ("ErrorBudgetBurn", Condition.ERRORS),
        ("CheckoutLatencyHigh", Condition.OTHER),
        ("KubeHpaMaxedOut", Condition.OTHER),
        ("OrdersDropped", Condition.OTHER),
        (None, Condition.ANY),
    ],
)
def test_what_an_alert_describes(name, condition):
    assert condition_of(Alert(key="k", status="firing", name=name)) is condition


@pytest.mark.parametrize(
    ("alert", "log", "category"),
    [
        ("KubePodNotReady", [], "healthy"),
        ("HighErrorRate", [], "unknown"),
        ("HighErrorRate", every(2, request(200, "/healthz"), start=60), "unknown"),
        ("HighErrorRate", every(2, request(200), start=900, end=600), "unknown"),
        ("HighErrorRate", every(2, request(200), start=60), "healthy"),
        (
            "HighErrorRate",
            [*every(2, request(200), start=60), *every(5, request(404, "/x"), start=60)],
            "healthy",
        ),
        (
            "HighErrorRate",
            [*every(1, request(200), start=200), *every(20, request(500), start=190)],
            "unknown",
        ),
        (
            "HighErrorRate",
            [*every(2, request(200), start=200, end=60), *every(2, request(413), start=60)],
            "unknown",
        ),
        *(
            (
                alert,
                [*every(2, request(200), start=60), *every(pace, request(403, "/pay"), start=60)],
                category,
            )
            for alert, pace, category in (
                ("HighErrorRate", 2, "unknown"),
                ("High5xxRate", 2, "healthy"),
                ("High4xxRate", 2, "unknown"),
                ("High4xxRate", 30, "unknown"),
            )
        ),
        ("High4xxRate", every(2, request(200), start=60), "healthy"),
        ("CheckoutLatencyHigh", every(2, request(200), start=60), "unknown"),
        ("ContainerOOMKilled", every(2, request(200), start=60), "unknown"),
    ],
)
def test_an_all_clear_takes_evidence_about_what_the_alert_describes(alert, log, category):
    assert serving(*log).diagnose(alert=alert).category == category


@pytest.mark.parametrize(("is_failing", "category"), [(True, "unknown"), (False, "healthy")])
def test_the_alert_s_own_metric_can_end_it_or_keep_it_open(is_failing, category):
    trend = Trend(
        citation=Citation("metric", "ALERTS"),
        is_failing=is_failing,
        last_good=None,
        first_bad=NOW,
        is_the_alerts=True,
    )
    assert serving().diagnose(alert="CheckoutLatencyHigh", trends=(trend,)).category == category


@pytest.mark.parametrize("seconds_ago", [1, 30, 3000])
def test_a_burst_of_errors_is_escalated_and_quoted_however_long_ago_it_was(seconds_ago):
    log = [(seconds_ago, REFUSED)] * 173 + [(seconds_ago, "INFO polling")] * 27

    diagnosis = serving(*log).diagnose()

    assert diagnosis.category == "unknown" and REFUSED in diagnosis.summary
    assert diagnosis.evidence[0].quote == REFUSED


def test_a_few_errors_all_day_are_no_failure():
    log = [*every(1, "INFO order accepted", start=200), *every(20, "ERROR coupon X1 not found", start=200)]
    assert serving(*log).diagnose().category == "healthy"


def test_workers_that_are_killed_inside_a_live_container_are_a_failure():
    killed = every(9, "[WARNING] Worker with pid 7 was terminated due to signal 9", start=60)

    diagnosis = serving(*every(1, request(200), start=200), *killed).diagnose()

    assert (diagnosis.symptoms, diagnosis.fix) == (
        ("errors",),
        None,
    ) and "workers are killed" in diagnosis.summary


@pytest.mark.parametrize(
    ("restarts", "minutes", "lasted", "running_for", "reason", "is_failing"),
    [
        (8, 4, 2, 40, "Error", True),
        (22, 120, 200, 600, "OOMKilled", True),
        (8, 120, 2, 3600, "Error", False),
        (1, 60, 2, 60, "Error", False),
    ],
)
def test_a_crash_loop_is_judged_by_its_history(restarts, minutes, lasted, running_for, reason, is_failing):
    end = {"exitCode": 1, "reason": reason, "finishedAt": ago(seconds=running_for + 5)}
    end["startedAt"] = ago(seconds=running_for + 5 + lasted)
    status = {"ready": True, "restartCount": restarts, "lastState": {"terminated": end}}
    story = Story(deployment())
    story.pod(status | {"state": {"running": {"startedAt": ago(seconds=running_for)}}}, minutes=minutes)
    assert (story.diagnose().category != "healthy") is is_failing


@pytest.mark.parametrize(("log", "is_starting"), [([], False), (every(5, "loaded shard", start=400), True)])
def test_a_probe_that_has_failed_for_minutes_with_no_progress_is_no_slow_start(log, is_starting):
    story, event = Story(deployment(readinessProbe=READY)), "Readiness probe failed: statuscode: 503"
    story.pod(running(ready=False), *log, event=event, probes_failed=26, minutes=7)

    diagnosis = story.diagnose()

    assert (diagnosis.category == "rolling_out", event in diagnosis.summary) == (is_starting, not is_starting)


def test_a_pod_that_waits_for_a_missing_config_map_is_failing_before_any_event_says_so():
    story = Story(deployment(envFrom=[{"configMapRef": {"name": "settings"}}]))
    story.pod(waiting("ContainerCreating"), minutes=6)

    diagnosis = story.diagnose()

    assert (
        diagnosis.category == "needs_person"
        and "ConfigMap settings, which doesn't exist" in diagnosis.summary
    )


@pytest.mark.parametrize(("change", "words"), [({"spec.paused": True}, "paused"), ({}, "stalled")])
def test_a_rollout_that_has_stopped_is_a_failure_though_every_pod_is_ready(change, words):
    story = serving()
    stalled = {"status": "False", "reason": "ProgressDeadlineExceeded", "message": "timed out"}
    story.by_hand("web", change | {"status": {"replicas": 1, "conditions": {"Progressing": stalled}}})
    story.git = dict(story.live)
    assert words in story.diagnose(alert="KubeDeploymentRolloutStuck").summary


def test_an_init_container_that_waits_leads_to_the_error_of_what_it_waits_for():
    web = deployment()
    wait = {
        "name": "wait",
        "image": "tools:1",
        "command": ["sh", "-c", "until nc -z db 80; do sleep 1; done"],
    }
    web["spec"]["template"]["spec"]["initContainers"] = {"wait": wait}
    story = Story(web, deployment("db"), service("db"))
    story.pod(ended(), "FATAL: data directory has invalid permissions", workload="db")
    name = story.pod(waiting("PodInitializing"))
    story.by_hand(f"Pod/{name}", {"status.initContainerStatuses": {"wait": running(ready=False)}})
    story.log(name, "wait", *["db:80 - no response"] * 9)

    diagnosis = story.diagnose()

    assert "depends on db" in diagnosis.summary and "data directory has invalid" in diagnosis.summary
    assert diagnosis.category != "outside_outage"


@pytest.mark.parametrize(
    ("log", "quote"),
    [
        ([*TRACEBACK, "[ERROR] Worker failed to boot."], "KeyError: 'NL'"),
        (
            ['{"level":"fatal","ts":1,"msg":"cannot start","error":"no rate for NL"}'],
            "cannot start: no rate for NL",
        ),
    ],
)
def test_an_escalation_holds_the_exception_s_own_line_and_a_command_that_goes_further(log, quote):
    story = Story(deployment())
    story.pod(ended(), *log)

    diagnosis = story.diagnose()

    assert diagnosis.evidence[0].quote == quote and quote in diagnosis.summary
    assert " debug " in diagnosis.next_command


def test_a_database_that_logs_its_client_s_mistake_is_not_the_one_that_fails():
    story = Story(deployment(env={"DB": "postgres://db:80/shop"}), deployment("db"), service("db"))
    error = 'ERROR:  column "vat" does not exist'
    story.pod(running(), *every(2, error, start=118), workload="db", minutes=60)
    story.gone()
    culprit = story.commit("web", {f"{APP}.image": "web:2"})
    story.pod(running(), *every(2, request(500), start=118), *every(2, error, start=118))
    assert story.diagnose(alert="HighErrorRate").commit == culprit


def test_an_autoscaler_at_its_maximum_is_named():
    story = serving()
    limited = {
        "ScalingLimited": {"status": "True", "reason": "TooManyReplicas", "message": "above the maximum"}
    }
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}}
    story.by_hand(
        "HorizontalPodAutoscaler/web",
        {"": obj("HorizontalPodAutoscaler", "web", spec=spec, status={"conditions": limited})},
    )

    diagnosis = story.diagnose(alert="KubeHpaMaxedOut")

    assert diagnosis.category == "unknown" and "at its maximum" in diagnosis.summary


def test_routes_that_cannot_be_read_are_named():
    story = serving(*every(2, request(200), start=60))
    story.unread["n", "Ingress"] = ReadDenied("The credential may not list ingresses in n.")
    assert story.diagnose(alert="HighErrorRate").not_checked == (
        "The credential may not list ingresses in n.",
    )
