"""Contrast, its traps, and the hints that only order its candidates."""

from datetime import timedelta

import pytest

from tests.support.cases import (
    APP,
    NOW,
    Story,
    ago,
    deployment,
    ended,
    every,
    fixed,
    obj,
    request,
    running,
    service,
    variable,
    waiting,
)
from warden.domain.evidence import Citation, LogLine, Trend
from warden.domain.objects import Ref

IMAGE, MEMORY = f"{APP}.image", f"{APP}.resources.limits.memory"
READY = {"httpGet": {"path": "/up", "port": 8080}}
SECRET = {
    f"{APP}.env.PASSWORD": {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}
}
OOM = ended(137, "OOMKilled")


def healthy(**settings):
    story = Story(deployment(**settings))
    story.pod(running(), minutes=60)
    return story


def standings(diagnosis):
    return {each.change.split()[0]: each.standing for each in diagnosis.what_changed if each.kind == "commit"}


def test_a_gpu_request_goes_back_with_its_limit():
    story = healthy()
    story.commit(
        "web",
        {f"{APP}.resources.{bound}": {"acme/gpu": 1} for bound in ("requests",)}
        | {f"{APP}.resources.limits.acme/gpu": 1},
    )
    name = story.pod(waiting("Pending"))
    unscheduled = {"status": "False", "message": "0/1 nodes are available: 1 Insufficient acme/gpu."}
    story.by_hand(f"Pod/{name}", {"status.conditions.PodScheduled": unscheduled})
    assert fixed(story.diagnose()) == {"acme/gpu request": None, "acme/gpu limit": None}


def test_a_probe_s_port_goes_back_with_its_path_and_its_period_stays():
    story = healthy(readinessProbe=READY, ports=[{"containerPort": 8080}])
    story.commit(
        "web", {f"{APP}.readinessProbe": {"httpGet": {"path": "/ready", "port": 9000}, "periodSeconds": 20}}
    )
    story.pod(running(ready=False), event="Readiness probe failed: dial tcp :9000: connection refused")
    assert fixed(story.diagnose()) == {
        "readinessProbe.httpGet.port": 8080,
        "readinessProbe.httpGet.path": "/up",
    }


def test_a_host_goes_back_with_its_port():
    story = Story(deployment(env={"DB_HOST": "db", "DB_PORT": "80"}), deployment("db"), service("db"))
    story.pod(running(), workload="db")
    story.commit("web", variable("DB_HOST", "pool") | variable("DB_PORT", "6432"))
    story.pod(ended(), "lookup pool: no such host")
    assert fixed(story.diagnose()) == {"DB_HOST": "db", "DB_PORT": "80"}


@pytest.mark.parametrize("managers", [True, False])
def test_a_setting_that_a_healthy_pod_started_with_is_cleared_whatever_the_error_says(managers):
    settings = obj("ConfigMap", "conf", data={"FORMAT": "csv", "WORKERS": "4"})
    story = Story(deployment(envFrom=[{"configMapRef": {"name": "conf"}}]), settings)
    story.commit("ConfigMap/conf", {"data.FORMAT": "parquet"}, days_ago=0.1)
    story.pod(running(), minutes=60)
    culprit = story.commit("ConfigMap/conf", {"data.WORKERS": "400"})
    if managers:
        story.managed("ConfigMap/conf", "kustomize-controller")
    story.pod(ended(), "failed to start the parquet exporter: too many open files")

    diagnosis = story.diagnose()

    assert (diagnosis.commit, fixed(diagnosis)) == (culprit, {"WORKERS": "4"})
    assert standings(diagnosis) == {"WORKERS": "suspected", "FORMAT": "ruled_out"}


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("BATCH_SIZE", "32", "4096"), ("EXPORT_BATCH_SIZE", "32", "4096"), ("JAVA_OPTS", "-Xmx48m", "-Xmx2g")],
)
def test_no_verdict_on_memory_rests_on_a_part_of_a_name(name, good, bad):
    story = healthy(env={name: good, "MAX_MEMBERS": "50"})
    story.commit("web", variable(name, bad) | variable("MAX_MEMBERS", "100"))
    story.pod(OOM)
    assert fixed(story.diagnose()) == {name: good}


def test_a_release_that_runs_out_of_memory_is_undone_and_not_given_more():
    story = healthy()
    story.commit("web", {IMAGE: "web:2"})
    story.pod(OOM)
    assert fixed(story.diagnose()) == {"image": "web:1"}


@pytest.mark.parametrize("line", ["KeyError: 'tax_region'", "region=west pod=a fatal: the table is missing"])
def test_a_word_or_a_label_in_the_error_does_not_clear_the_release_beside_it(line):
    story = healthy(env={"REGION": "east"})
    story.commit("web", {IMAGE: "web:2"} | variable("REGION", "west"))
    story.pod(ended(), line)
    assert "image" in fixed(story.diagnose())


@pytest.mark.parametrize(
    ("change", "line", "undone"),
    [
        (variable("REGION", "west"), 'FATAL: password authentication failed for user "shop"', None),
        (
            variable("DB_USER", "app"),
            'FATAL: password authentication failed for user "app"',
            {"DB_USER": "shop"},
        ),
        ({IMAGE: "web:2"}, "FATAL: sorry, too many clients already", None),
        (variable("POOL", "200"), "FATAL: sorry, too many clients already", {"POOL": "5"}),
    ],
)
def test_an_old_pod_that_may_only_have_kept_its_connections_convicts_only_a_change_to_them(
    change, line, undone
):
    story = healthy(env={"REGION": "east", "DB_USER": "shop", "POOL": "5"})
    story.commit("web", change)
    story.pod(ended(), line)
    assert fixed(story.diagnose()) == undone


def behind_a_proxy(*requests):
    """The proxy has run for an hour, and web was released two minutes ago."""
    story = Story(deployment(), service("web"), deployment("proxy", env={"UPSTREAM": "http://web"}))
    story.gone()
    story.pod(running(), *requests, workload="proxy", minutes=60)
    story.commit("web", {IMAGE: "web:2"})
    return story


def test_a_ready_release_that_fails_every_request_is_undone():
    story = behind_a_proxy(*every(2, request(200), start=400, end=120), *every(2, request(500), start=118))
    story.pod(running(), *every(2, request(500), start=118))

    diagnosis = story.diagnose(alert="HighErrorRate")

    assert (fixed(diagnosis), diagnosis.fix.doubt) == ({"image": "web:1"}, None)
    assert (diagnosis.last_good, diagnosis.onset) == (
        NOW - timedelta(seconds=122),
        NOW - timedelta(seconds=118),
    )


def test_a_release_that_served_the_same_requests_first_is_ruled_out():
    log = [*every(2, request(200), start=118, end=60), *every(2, request(500), start=60)]
    story = behind_a_proxy(*log)
    story.pod(running(), *log)

    diagnosis = story.diagnose(alert="HighErrorRate")

    assert (diagnosis.category, diagnosis.fix, standings(diagnosis)) == (
        "unknown",
        None,
        {"image": "ruled_out"},
    )


def test_probes_and_other_routes_that_succeed_clear_nothing():
    others = [*every(1, request(200, "/healthz"), start=119), *every(1, request(200, "/about"), start=119)]
    story = behind_a_proxy(*every(5, request(200), start=400, end=120), *every(5, request(500), start=115))
    story.pod(running(), *others, *every(5, request(500), start=115))
    assert fixed(story.diagnose(alert="HighErrorRate")) == {"image": "web:1"}


def test_requests_that_are_new_since_the_onset_are_a_rival_and_both_are_named():
    story = behind_a_proxy(*every(2, request(200), start=400), *every(2, request(500, "/export"), start=118))
    story.pod(running(), *every(2, request(500, "/export"), start=118))

    diagnosis = story.diagnose(alert="HighErrorRate")

    assert (diagnosis.category, diagnosis.fix, diagnosis.commit) == ("ambiguous", None, None)
    assert "/export began only with the failure" in diagnosis.summary and "web:2" in diagnosis.summary


@pytest.mark.parametrize(("first", "undone"), [(None, None), (200, None), (500, {"image": "web:1"})])
def test_a_cut_log_convicts_only_if_its_opening_fails_too(first, undone):
    story = Story(deployment())
    story.gone()
    story.commit("web", {IMAGE: "web:2"})
    opening = [LogLine(NOW - timedelta(seconds=119 - n), request(first)) for n in range(9) if first]
    note = "only the last 600 lines were read"
    story.log(
        story.pod(running()), "app", *every(1, request(500), start=40), note=note, opening=tuple(opening)
    )

    diagnosis = story.diagnose(alert="HighErrorRate")

    assert fixed(diagnosis) == undone and any(note in each for each in diagnosis.not_checked)


def test_a_revision_too_brief_for_an_alert_to_fire_is_not_taken_for_the_good_one():
    story = Story(deployment(env={"THEME": "light"}))
    story.gone(minutes=600)
    story.commit("web", {IMAGE: "web:2"})
    story.gone(minutes=5)
    story.commit("web", variable("THEME", "dark"))
    story.pod(running(), *every(2, request(500), start=118))

    diagnosis = story.diagnose(alert="HighErrorRate")

    assert fixed(diagnosis) == {"image": "web:1", "THEME": "light"} and diagnosis.fix.doubt


@pytest.mark.parametrize(("minutes", "undone"), [(1, {"image": "web:1"}), (-20, None)])
def test_prometheus_dates_an_onset_that_the_logs_cannot(minutes, undone):
    story = Story(deployment())
    story.gone(minutes=600)
    story.commit("web", {IMAGE: "web:2"})
    story.log(story.pod(running()), "app", *every(1, request(500), start=40), note="only the last 600 lines")
    began = NOW - timedelta(minutes=3 - minutes)
    trend = Trend(
        citation=Citation("metric", "5xx"),
        is_failing=True,
        last_good=began - timedelta(seconds=15),
        first_bad=began,
    )

    diagnosis = story.diagnose(alert="HighErrorRate", trends=(trend,))

    assert (fixed(diagnosis), diagnosis.onset) == (undone, began)


def test_errors_left_from_a_finished_incident_put_no_release_under_suspicion():
    story = Story(deployment())
    story.gone()
    story.commit("web", {IMAGE: "web:2"})
    story.pod(running(), *every(2, request(500), start=118, end=90), *every(2, request(200), start=90))

    diagnosis = story.diagnose(alert="HighErrorRate")

    assert (diagnosis.category, diagnosis.fix) == ("healthy", None)


def test_a_variable_set_by_hand_is_drift_and_its_client_is_named():
    story = healthy()
    story.by_hand("web", variable("PROXY", "http://nowhere.example.com"))
    story.managed("web", "kubectl-set", f"{APP}.env.PROXY.value")
    story.pod(ended(), "nowhere.example.com: connection refused")

    diagnosis = story.diagnose()

    assert (diagnosis.category, diagnosis.fix) == ("drift", None) and "kubectl-set" in diagnosis.summary
    (edit,) = (each for each in diagnosis.what_changed if each.kind == "edit")
    assert (edit.author, edit.standing, edit.time.isoformat()) == ("kubectl-set", "suspected", ago(minutes=3))


@pytest.mark.parametrize("manager", ["Reloader", None])
@pytest.mark.parametrize("has_culprit", [True, False])
def test_what_a_platform_adds_is_no_drift_and_hides_no_culprit(manager, has_culprit):
    story = healthy()
    if has_culprit:
        story.commit("web", {IMAGE: "web:2"})
    story.by_hand("web", variable("STAKATER_SUM", "5f2a"))
    if manager:
        story.managed("web", manager)
    story.pod(ended(), "panic: nil map")

    diagnosis = story.diagnose()

    assert (diagnosis.category, diagnosis.warnings) == ("commit" if has_culprit else "unknown", ())


def test_a_webhook_s_rewriting_of_a_pod_hides_no_change():
    story = healthy(readinessProbe=READY)
    story.commit("web", {f"{APP}.readinessProbe.httpGet.path": "/ready"})
    story.pod(running(ready=False), event="Readiness probe failed: HTTP probe failed with statuscode: 404")
    for ref in [ref for ref in story.live if ref.kind == "Pod"]:
        story.by_hand(
            f"Pod/{ref.name}",
            {"spec.containers.app.readinessProbe.httpGet": {"path": "/mesh", "port": 15020}},
        )
    assert fixed(story.diagnose()) == {"readinessProbe.httpGet.path": "/up"}


def test_a_new_service_s_variable_is_named_and_the_release_that_restarted_the_pod_is_not():
    story = healthy()
    metrics = service("web-metrics")
    metrics["spec"]["clusterIPs"] = ["10.0.0.9"]
    culprit = story.commit("Service/web-metrics", {"": metrics})
    story.commit("web", {IMAGE: "web:2"})
    story.pod(ended(), "ValueError: invalid literal for int(): 'tcp://10.0.0.9:80'")

    diagnosis = story.diagnose()

    assert (diagnosis.category, diagnosis.commit) == ("needs_person", culprit)
    assert "WEB_METRICS_PORT" in diagnosis.summary


@pytest.mark.parametrize("kind", ["Ingress", "HTTPRoute"])
@pytest.mark.parametrize("is_subject", [True, False])
def test_a_route_to_a_port_that_its_service_lacks_goes_back(kind, is_subject):
    spec, path = (
        {"rules": [{"backendRefs": [{"name": "web", "port": 80}]}]},
        "spec.rules.0.backendRefs.0.port",
    )
    if kind == "Ingress":
        spec = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
        path = "spec.defaultBackend.service.port.number"
    story = Story(deployment(), service("web"), obj(kind, "shop", spec=spec))
    story.pod(running(), minutes=60)
    story.commit(f"{kind}/shop", {path: 8080})

    diagnosis = story.diagnose(f"{kind}/shop" if is_subject else "web", alert="HighErrorRate")

    assert [(each.ref, each.new) for each in diagnosis.fix.deltas] == [(Ref("n", kind, "shop"), 80)]


def test_a_worker_that_shares_a_queue_is_followed_when_it_breaks_as_the_errors_begin():
    queue = {"QUEUE": "redis://queue:80"}
    story = Story(
        deployment(env=queue), deployment("worker", env=queue), deployment("queue"), service("queue")
    )
    story.pod(running(), workload="queue", minutes=60)
    story.gone(workload="worker")
    story.commit("worker", {IMAGE: "worker:2"})
    story.pod(ended(), "panic: nil map", workload="worker")
    story.pod(
        running(), *every(2, request(200), start=400, end=120), *every(2, request(504), start=116), minutes=60
    )
    assert fixed(story.diagnose(alert="HighErrorRate")) == {"image": "worker:1"}


def test_a_neighbour_s_release_is_not_blamed_alone_where_its_setting_changed_too():
    queue = {"QUEUE": "redis://queue:80"}
    worker = deployment("worker", env=queue | {"TOPIC": "jobs"})
    story = Story(deployment(env=queue), worker, deployment("queue"), service("queue"))
    story.pod(running(), workload="queue", minutes=60)
    story.gone(workload="worker")
    story.commit("worker", {IMAGE: "worker:2"})
    story.commit("worker", variable("TOPIC", "jobs-eu"))
    story.pod(running(), workload="worker")
    story.pod(
        running(), *every(2, request(200), start=400, end=120), *every(2, request(504), start=116), minutes=60
    )

    diagnosis = story.diagnose(alert="HighErrorRate")

    assert fixed(diagnosis) == {"image": "worker:1", "TOPIC": "jobs"} and diagnosis.fix.doubt


def test_a_neighbour_s_release_goes_back_with_a_later_setting_if_no_good_run_was_seen():
    queue = {"QUEUE": "redis://queue:80"}
    web = deployment(env=queue | {"THEME": "light"})
    story = Story(web, deployment("worker", env=queue), deployment("queue"), service("queue"))
    story.pod(running(), workload="queue", minutes=600)
    story.gone(minutes=600)
    story.gone(workload="worker", minutes=600)
    story.commit("worker", {IMAGE: "worker:2"})
    story.pod(running(), workload="worker", minutes=6)
    story.commit("web", variable("THEME", "dark"))
    story.pod(running(), *every(2, request(504), start=116))

    diagnosis = story.diagnose(alert="HighErrorRate")

    assert fixed(diagnosis) == {"image": "worker:1", "THEME": "light"} and diagnosis.fix.doubt


@pytest.mark.parametrize(
    ("error", "category", "standing"),
    [
        ("ERROR pool timeout exceeded", "ambiguous", "suspected"),
        ("ERROR relation is gone", "unknown", "ruled_out"),
    ],
)
def test_brief_success_before_something_runs_out_does_not_clear_a_release(error, category, standing):
    story = Story(deployment())
    story.gone(minutes=600)
    story.commit("web", {IMAGE: "web:2"})
    failing = [*every(2, request(500), start=100), *every(2, error, start=100)]
    story.pod(running(), *every(2, request(200), start=118, end=100), *failing)

    diagnosis = story.diagnose(alert="HighErrorRate")

    assert (diagnosis.category, diagnosis.fix, standings(diagnosis)) == (category, None, {"image": standing})


@pytest.mark.parametrize(("path", "is_blamed"), [("/orders", True), ("/order", False)])
def test_a_route_that_sends_the_failing_requests_to_a_stranger_goes_back(path, is_blamed):
    def rule(path, name):
        return {"matches": [{"path": {"value": path}}], "backendRefs": [{"name": name, "port": 80}]}

    route = obj("HTTPRoute", "shop", spec={"rules": [rule("/", "web")]})
    story = Story(deployment(), service("web"), deployment("blog"), service("blog"), route)
    story.pod(running(), minutes=60)
    culprit = story.commit("HTTPRoute/shop", {"spec.rules": [rule("/", "web"), rule(path, "blog")]})
    story.pod(running(), *every(2, request(404), start=118), workload="blog", minutes=60)

    assert story.diagnose("blog", alert="HighErrorRate").commit == (culprit if is_blamed else None)


@pytest.mark.parametrize(("alert", "undone"), [("High4xxRate", {"image": "web:1"}), ("HighErrorRate", None)])
def test_a_page_that_is_always_refused_is_a_failure_only_if_the_alert_is_about_that(alert, undone):
    story = Story(deployment())
    story.gone(minutes=600)
    story.commit("web", {IMAGE: "web:2"})
    story.pod(running(), *every(2, request(200), start=118), *every(2, request(403, "/pay"), start=118))

    diagnosis = story.diagnose(alert=alert)

    assert fixed(diagnosis) == undone and "/pay" in diagnosis.summary


@pytest.mark.parametrize(
    ("name", "value", "good"), [("PGSSLMODE", "require", None), ("API", "https://api:80", "http://api")]
)
def test_an_error_about_encryption_picks_the_change_that_turned_it_on(name, value, good):
    story = Story(deployment(env={"API": "http://api", "THEME": "light"}), service("api"))
    story.pod(running(), minutes=60)
    story.commit("web", variable(name, value) | variable("THEME", "dark"))
    story.pod(ended(), "FATAL the server does not support SSL")

    assert list(fixed(story.diagnose()).values()) == [good]
