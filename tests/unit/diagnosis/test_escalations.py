"""When no patch is right, although an innocent commit is at hand."""

import pytest

from tests.support.cases import APP, Story, deployment, ended, fixed, obj, running, service, variable, waiting
from warden.domain.errors import ReadDenied
from warden.domain.objects import Ref

IMAGE, MEMORY = f"{APP}.image", f"{APP}.resources.limits.memory"
OUTSIDE = {"PAY": "https://pay.example.com/v1", "RETRIES": "100", "REGION": "east"}
READY = {"httpGet": {"path": "/up", "port": 8080}}


@pytest.mark.parametrize(
    "innocent",
    [
        {IMAGE: "web:2"},
        {f"{APP}.args": ["serve", "fast"]},
        variable("RETRIES", "300"),
        variable("REGION", "west"),
        variable("PAY", "https://pay.example.com/v2"),
        variable("TRACING", "https://traces.example.com"),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("line", "category"),
    [("pay.example.com: connection refused", "outside_outage"), ("upstream timed out in west", "unknown")],
)
def test_a_failed_call_blames_no_commit_that_leaves_it_alone(innocent, line, category):
    story = Story(deployment(env=OUTSIDE, args=["serve"]))
    story.pod(running(), minutes=60)
    story.commit("web", innocent)
    story.pod(ended(), line, "fatal: giving up after RETRIES=300")

    diagnosis = story.diagnose()

    assert (diagnosis.category, diagnosis.commit, diagnosis.fix) == (category, None, None)
    # The old pod may only have kept its connections, so it is no evidence either way.
    assert {each.standing for each in diagnosis.what_changed} == {"not_implicated"}
    assert " logs " not in diagnosis.next_command


def test_an_outside_address_that_once_worked_is_not_put_back():
    story = Story(deployment(env=OUTSIDE, readinessProbe=READY))
    story.commit("web", variable("PAY", "https://payments.example.org/v1"))
    story.pod(running(ready=False), "payments.example.org: connection refused", was_ready=True)
    assert fixed(story.diagnose()) is None


def test_a_probe_that_passed_before_is_not_removed():
    story = Story(deployment(ports=[{"containerPort": 8080}]))
    story.commit("web", {f"{APP}.readinessProbe": READY})
    story.pod(running(ready=False), event="Readiness probe failed: statuscode: 404", was_ready=True)
    assert fixed(story.diagnose()) is None


def test_a_release_that_ran_for_days_is_not_rolled_back():
    story = Story(deployment())
    story.commit("web", {IMAGE: "web:2"}, days_ago=5)
    story.pod(ended(), "panic: disk quota", minutes=5 * 24 * 60)

    diagnosis = story.diagnose()

    assert (diagnosis.category, diagnosis.fix) == ("unknown", None)
    assert diagnosis.ruled_out[0].startswith(
        "1111111 web, image web:1 → web:2: a container with it was healthy"
    )


def test_a_registry_that_refuses_the_credential_is_no_bad_tag():
    story = Story(deployment())
    story.commit("web", {IMAGE: "web:2"})
    story.pod(waiting("ErrImagePull", "401 Unauthorized"))
    assert story.diagnose().category == "outside_outage"


def test_without_logs_a_release_is_not_blamed_and_health_is_not_claimed():
    story = Story(deployment())
    story.unread["n", "log"] = ReadDenied("The credential may not read logs.")
    story.pod(running())
    assert story.diagnose().category == "missing_permissions"
    story.commit("web", {IMAGE: "web:2"})
    story.pod(ended())
    assert story.diagnose().category == "missing_permissions"


def test_an_edit_by_hand_and_an_unapplied_fix_are_told_apart():
    edited, behind = (
        Story(deployment(env={"DB": "http://db"}), deployment("db"), service("db")) for _ in range(2)
    )
    edited.by_hand("web", variable("DB", "http://bd"))
    culprit = behind.commit("web", variable("DB", "http://bd"))
    behind.commit("web", variable("DB", "http://db"), applied=False)
    for story in (edited, behind):
        story.pod(running(), workload="db")
        story.pod(ended(), "lookup bd: no such host")

    assert [(d.category, d.commit, d.fix) for d in (edited.diagnose(), behind.diagnose())] == [
        ("drift", None, None),
        ("unapplied_fix", culprit, None),
    ]


def test_a_dependency_that_the_repository_does_not_define_is_an_outside_outage():
    story = Story(deployment(env={"DB": "http://db"}), deployment("db"), service("db"))
    del story.git[Ref("n", "Deployment", "db")], story.git[Ref("n", "Service", "db")]
    story.by_hand("db", {"spec.replicas": 0})
    story.commit("web", {IMAGE: "web:2"})
    story.pod(ended())
    assert story.diagnose().category == "outside_outage"


def test_replicas_that_an_autoscaler_owns_are_declined():
    scaler = obj(
        "HorizontalPodAutoscaler", "web", spec={"scaleTargetRef": {"kind": "Deployment", "name": "web"}}
    )
    story = Story(deployment(), scaler)
    culprit = story.commit("web", {"spec.replicas": 0})

    diagnosis = story.diagnose()

    assert (diagnosis.category, diagnosis.commit, diagnosis.fix) == ("needs_person", culprit, None)


def test_a_network_policy_is_named_and_left_to_a_person():
    story = Story(deployment(env={"DB": "http://db"}), deployment("db"), service("db"))
    story.pod(running(), workload="db")
    story.gone()
    policy = obj("NetworkPolicy", "closed", spec={"podSelector": {"matchLabels": {"app": "db"}}})
    culprit = story.commit("NetworkPolicy/closed", {"": policy})
    story.pod(ended(), "GET http://db: timed out")

    diagnosis = story.diagnose()

    assert (diagnosis.category, diagnosis.commit, diagnosis.fix) == ("needs_person", culprit, None)


def test_a_node_that_is_not_ready_outweighs_any_link():
    story = Story(deployment())
    story.commit("web", {MEMORY: "8Mi"})
    pod = story.pod(ended(137, "OOMKilled"))
    story.by_hand(f"Pod/{pod}", {"spec.nodeName": "a"})
    conditions = {"Ready": {"status": "Unknown", "message": "Kubelet stopped posting"}}
    story.live[Ref("", "Node", "a")] = {
        "kind": "Node",
        "metadata": {"name": "a"},
        "status": {"conditions": conditions},
    }

    diagnosis = story.diagnose()

    assert (diagnosis.category, diagnosis.next_command) == ("node_fault", "kubectl describe node/a")


@pytest.mark.parametrize(
    ("most", "raised"),
    [("1Gi", "128Mi"), ("100Mi", "100Mi"), ("70Mi", None)],
    ids=["double", "capped", "no room"],
)
def test_a_mitigation_is_one_step_within_the_limit_range(most, raised):
    story = Story(
        deployment(env={"POOL": "10"}), obj("LimitRange", "r", spec={"limits": [{"max": {"memory": most}}]})
    )
    story.commit("web", {IMAGE: "web:2"} | variable("POOL", "20"), days_ago=3)
    story.pod(ended(137, "OOMKilled"))

    diagnosis = story.diagnose()

    assert (diagnosis.commit, fixed(diagnosis)) == (None, raised and {"memory limit": raised})


def test_a_mitigation_is_never_offered_twice_running():
    story = Story(deployment())
    story.commit("web", {MEMORY: "128Mi"}, days_ago=300, subject="Mitigate n/web: memory limit")
    story.pod(ended(137, "OOMKilled"))
    assert story.diagnose().category == "memory_leak"


def test_a_slow_start_and_old_errors_are_no_fault():
    story = Story(deployment(readinessProbe=READY, ports=[{"containerPort": 8080}]))
    story.pod(running(), "ERROR no route", "ERROR no route", *["served a request"] * 20, minutes=60)
    assert story.diagnose().category == "healthy"
    story.commit("web", {IMAGE: "web:2", f"{APP}.readinessProbe.httpGet.path": "/ready"})
    story.pod(
        running(ready=False), "warming up", event="Readiness probe failed: connection refused", minutes=1
    )
    assert story.diagnose().category == "rolling_out"


def test_any_field_of_a_status_may_be_absent():
    story = Story(deployment(env={"DB": "http://db"}), deployment("db"), service("db"))
    story.pod(running(), workload="db")
    story.commit("web", variable("DB", "http://bd"))
    story.by_hand(f"Pod/{story.pod(ended())}", {"status": None, "metadata.creationTimestamp": None})
    story.by_hand(
        f"Pod/{story.pod(ended())}",
        {"status.containerStatuses.app": {"state": {"terminated": {"exitCode": 1}}}},
    )
    assert fixed(story.diagnose()) == {"DB": "http://db"}


@pytest.mark.parametrize(
    ("line", "is_named"), [("FATAL invalid MODE 'fsat'", True), ("FATAL no luck", False)]
)
def test_with_no_good_run_a_commit_is_named_only_by_the_error_and_never_undone(line, is_named):
    story = Story(deployment(env={"MODE": "fast"}))
    commit = story.commit("web", variable("MODE", "fsat"))
    story.pod(ended(), line)

    diagnosis = story.diagnose()

    assert (diagnosis.commit, diagnosis.fix) == (commit if is_named else None, None)
