"""Which change is blamed, and which is not."""

import pytest

from tests.support.cases import (
    APP,
    Story,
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
from warden.diagnosis.logs.wording import DNS

IMAGE, MEMORY = f"{APP}.image", f"{APP}.resources.limits.memory"
PROBE = {"httpGet": {"path": "/up", "port": 8080}, "initialDelaySeconds": 30, "periodSeconds": 5}


def healthy(**settings):
    story = Story(deployment(**settings), deployment("db"), service("db"))
    story.pod(running(), workload="db", minutes=60)
    story.pod(running(), minutes=60)
    return story


@pytest.mark.parametrize(
    ("name", "good", "bad", "line"),
    [
        ("POOL_SIZE", "4", "four", "ValueError: invalid literal for int(): 'four'"),
        ("POOL_SIZE", "4", "0", "panic: poolSize must be positive"),
        ("REQUEST_TIMEOUT", "5s", "5", "fatal: invalid timeout 5: missing unit"),
        ("ROUNDING", "UP", "SIDEWAYS", "No enum constant a.b.Mode.SIDEWAYS (IllegalArgumentException)"),
        ("LOG_FORMAT", "json", "jsno", "error: unknown log format jsno"),
    ],
)
def test_a_setting_that_the_error_names_is_restored_and_its_neighbours_stay(name, good, bad, line):
    story = healthy(env={name: good, "REGION": "east"})
    culprit = story.commit("web", variable(name, bad) | variable("REGION", "west"))
    story.commit("web", {IMAGE: "web:2"})
    story.pod(ended(), "starting in west", line)

    diagnosis = story.diagnose()

    assert (diagnosis.commit, fixed(diagnosis)) == (culprit, {name: good})
    assert diagnosis.evidence[0].quote == line


def test_a_removed_variable_comes_back():
    story = healthy(env={"DB_TIMEOUT": "5"})
    story.commit("web", variable("DB_TIMEOUT", None))
    story.pod(ended(), "sh: DB_TIMEOUT: parameter not set")
    assert fixed(story.diagnose()) == {"env.DB_TIMEOUT": {"name": "DB_TIMEOUT", "value": "5"}}


@pytest.mark.parametrize(
    "bad", ["http://bd", "http://db:81", "https://db", "http://db.n.svc.cluster.local:8080"]
)
def test_an_address_that_resolves_to_nothing_needs_no_log(bad):
    story = healthy(env={"DB": "http://db"})
    story.commit("web", variable("DB", bad))
    story.pod(running())
    assert fixed(story.diagnose()) == {"DB": "http://db"}


def test_the_last_good_address_is_found_behind_a_failed_mend():
    story = healthy(env={"DB": "http://db"})
    story.commit("web", variable("DB", "http://bd"))
    story.commit("web", variable("DB", "http://database"))
    story.pod(ended(), "no such host database")
    assert fixed(story.diagnose()) == {"DB": "http://db"}


def test_the_last_good_image_is_the_one_that_still_runs():
    story = healthy()
    for tag in ("web:2x", "web:2y"):
        story.commit("web", {IMAGE: tag})
        story.pod(waiting("ErrImagePull", "not found"))
    assert fixed(story.diagnose()) == {"image": "web:1"}


def test_a_renamed_service_is_followed_and_not_renamed_back():
    story = healthy(env={"DB": "http://db"})
    story.commit("Service/db", {"": None})
    story.also("Service/store", {"": service("store", app="db")})
    story.pod(ended(), "lookup db: no such host")

    diagnosis = story.diagnose()

    assert (diagnosis.fix.kind, fixed(diagnosis)) == ("correction", {"DB": "http://store"})


def test_a_port_that_other_callers_moved_to_is_not_moved_back():
    story = Story(
        deployment(env={"DB": "db:80"}),
        deployment("jobs", env={"DB": "db:80"}),
        deployment("db"),
        service("db"),
    )
    story.pod(running(), workload="db")
    story.commit("Service/db", {"spec.ports.http.port": 90})
    story.also("jobs", variable("DB", "db:90"))
    story.pod(ended(), "db:80: connection refused")
    assert fixed(story.diagnose()) == {"DB": "db:90"}


def test_a_listener_that_moved_goes_back_with_its_declared_port():
    backend = deployment("db", env={"PORT": "8080"}, ports=[{"name": "p", "containerPort": 8080}])
    story = Story(deployment(env={"DB": "http://db"}), backend, service("db"))
    story.gone()
    story.gone(workload="db")
    story.commit("db", variable("PORT", "9090") | {f"{APP}.ports.p.containerPort": 9090})
    story.pod(running(), workload="db")
    story.pod(ended(), "GET http://db: connection refused")
    assert fixed(story.diagnose()) == {"PORT": "8080", "ports.p.containerPort": 8080}


def reading_a_file(text):
    mounted = deployment(volumeMounts=[{"name": "v", "mountPath": "/etc/app"}])
    mounted["spec"]["template"]["spec"]["volumes"] = {"v": {"name": "v", "configMap": {"name": "conf"}}}
    story = Story(mounted, obj("ConfigMap", "conf", data={"ini": text}))
    story.gone(minutes=600)
    return story


def test_one_bad_line_of_a_file_is_undone_and_the_good_one_stays():
    story = reading_a_file("depth = 4\nmode = fast\n")
    story.commit("ConfigMap/conf", {"data.ini": "depth = 8\nmode = fats\n"})
    story.pod(ended(), "error: unknown mode fats")
    assert fixed(story.diagnose()) == {"ini": ["mode = fast\n"]}


@pytest.mark.parametrize("values", [["8"], ["deep", "4"]], ids=["tuned", "mended"])
def test_a_setting_that_is_missed_because_its_file_moved_is_left_alone(values):
    story = reading_a_file("mode = fast\nmax_depth = 4\n")
    for value in values:
        story.commit("ConfigMap/conf", {"data.ini": f"mode = fast\nmax_depth = {value}\n"})
    culprit = story.commit("web", {f"{APP}.volumeMounts.v.mountPath": "/etc/web"})
    story.pod(ended(), "open /etc/app/ini: no such file or directory", "FATAL max_depth: invalid integer ''")

    diagnosis = story.diagnose()

    assert (diagnosis.commit, [each.ref.kind for each in diagnosis.fix.deltas]) == (culprit, ["Deployment"])


@pytest.mark.parametrize(
    ("values", "restored"),
    [(["deep"], "4"), (["deep", "4"], None), (["deep", "4", "deep"], "4"), (["8", "deep", "8"], None)],
)
def test_a_setting_s_name_alone_never_undoes_a_mend(values, restored):
    story = reading_a_file("mode = fast\nmax_depth = 4\n")
    for value in values:
        story.commit("ConfigMap/conf", {"data.ini": f"mode = fast\nmax_depth = {value}\n"})
    story.pod(ended(), "FATAL max_depth must be an integer")

    assert fixed(story.diagnose()) == (restored and {"ini": [f"max_depth = {restored}\n"]})


@pytest.mark.parametrize("place", ["variable", "checksum", "generated name"])
def test_a_value_that_the_error_quotes_is_innocent_if_a_healthy_pod_started_with_it(place):
    story = reading_a_file("spool = /tmp/spool\n")
    if place == "variable":
        story.commit("web", variable("SPOOL", "/var/mail"), days_ago=0.1)
    else:
        story.commit("ConfigMap/conf", {"data.ini": "spool = /var/mail\n"}, days_ago=0.1)
    if place == "checksum":
        story.also("web", {"spec.template.metadata.annotations.checksum/conf": "a" * 64})
    if place == "generated name":
        story.by_hand("web", {"spec.template.spec.volumes.v.configMap.name": "conf-5f6h7k8m9t"})
    story.pod(running(), minutes=60)
    culprit = story.commit("web", {IMAGE: "web:2"})
    story.pod(ended(), "cannot create /var/mail/new: no such file or directory")

    diagnosis = story.diagnose()

    assert (diagnosis.commit, fixed(diagnosis)) == (culprit, {"image": "web:1"})
    assert diagnosis.ruled_out[0].endswith("a container with it is healthy")


def test_a_checksum_of_something_else_is_no_alibi_for_a_later_change():
    story = reading_a_file("mode = fast\n")
    story.commit("web", {"spec.template.metadata.annotations.checksum/other": "a" * 64}, days_ago=1)
    story.pod(running(), minutes=60)
    story.commit("ConfigMap/conf", {"data.ini": "mode = fats\n"})
    story.commit("web", {IMAGE: "web:2"})
    story.pod(ended(), "error: unknown mode fats")
    assert fixed(story.diagnose()) == {"ini": ["mode = fast\n"]}


def test_a_restriction_that_was_lifted_is_not_blamed_beside_a_new_one():
    story = reading_a_file("mode = fast\n")
    for context in ({"readOnlyRootFilesystem": True}, None):
        story.commit("web", {f"{APP}.securityContext": context})
    story.commit("web", {f"{APP}.volumeMounts.v.mountPath": "/var/tmp"})
    story.pod(ended(), "cannot create /var/tmp/spool: Read-only file system")
    assert fixed(story.diagnose()) == {"volumeMounts.v.mountPath": "/etc/app"}


@pytest.mark.parametrize(
    ("line", "is_dns"),
    [
        ("lookup db on 192.0.2.53:53: server misbehaving", True),
        ("DNS lookup failed", True),
        ("order lookup failed: 404 Not Found", False),
    ],
)
def test_not_every_lookup_is_of_a_name(line, is_dns):
    assert bool(DNS.search(line)) == is_dns


def test_two_settings_of_one_commit_go_back_though_only_one_is_quoted():
    story = healthy(env={"POOL_SIZE": "4", "MAX_DEPTH": "4"})
    story.commit("web", variable("POOL_SIZE", "four") | variable("MAX_DEPTH", "0"))
    story.pod(ended(), "error: POOL_SIZE is invalid: 'four'", "error: MAX_DEPTH must be positive")
    assert fixed(story.diagnose()) == {"POOL_SIZE": "4", "MAX_DEPTH": "4"}


def test_two_faults_share_one_fix():
    story = healthy(env={"DB": "http://db"})
    story.commit("web", variable("DB", "http://bd"))
    story.commit("web", {IMAGE: "web:9"})
    story.pod(waiting("ImagePullBackOff"))
    assert fixed(story.diagnose()) == {"image": "web:1", "DB": "http://db"}


def test_the_container_is_chosen_by_its_status():
    sidecar = {"name": "shipper", "image": "shipper:1", "resources": {"limits": {"memory": "64Mi"}}}
    story = healthy(sidecars=[sidecar])
    story.commit("web", {MEMORY: "48Mi", MEMORY.replace(".app.", ".shipper."): "40Mi"})
    pod = story.pod(running(), "ERROR one request failed", others={"shipper": ended(137, "OOMKilled")})
    story.log(pod, "shipper", "cannot allocate a buffer")

    diagnosis = story.diagnose()

    assert [delta.path[4] for delta in diagnosis.fix.deltas] == ["shipper"]
    assert [citation.source for citation in diagnosis.evidence[:2]] == [
        f"log n/{pod} shipper",
        f"status n/{pod} shipper",
    ]


def test_a_limit_below_its_request_takes_the_request_back_too():
    story = healthy(resources={"requests": {"memory": "32Mi"}, "limits": {"memory": "64Mi"}})
    story.commit("web", {MEMORY: "9Gi", f"{APP}.resources.requests.memory": "9Gi"})
    refusal = {"status": "True", "message": "maximum memory usage per Container is 1Gi, but limit is 9Gi"}
    story.by_hand("web", {"status.conditions.ReplicaFailure": refusal})
    assert fixed(story.diagnose()) == {"memory limit": "64Mi", "memory request": "32Mi"}


@pytest.mark.parametrize(("code", "undone"), [(139, ["image"]), (2, ["image", "args.0"])])
def test_an_image_is_blamed_alone_only_where_no_setting_could_end_it_so(code, undone):
    story = healthy(args=["--keep=24h"])
    story.commit("web", {IMAGE: "web:2", f"{APP}.args": ["--keep=36h"]})
    story.pod(ended(code), "panic: nil pointer dereference")
    assert list(fixed(story.diagnose())) == undone


def test_an_image_and_a_setting_that_both_fit_go_back_together_as_a_draft():
    story = healthy(env={"ENGINE": "rocks"})
    release = story.commit("web", {IMAGE: "web:2"})
    story.commit("web", variable("ENGINE", "paper") | {f"{APP}.resources.requests.cpu": "20m"})
    story.pod(ended(), "fatal: invalid configuration")

    diagnosis = story.diagnose()

    assert (diagnosis.commit, fixed(diagnosis)) == (release, {"image": "web:1", "ENGINE": "rocks"})
    assert "last good state" in diagnosis.fix.doubt


def test_a_slower_start_is_blamed_rather_than_a_retuned_probe():
    story = healthy(env={"WARMUP_SECONDS": "5"}, livenessProbe=PROBE)
    story.commit("web", variable("WARMUP_SECONDS", "90"))
    story.commit("web", {f"{APP}.livenessProbe.periodSeconds": 4})
    story.pod(ended(137), event="Liveness probe failed: connection refused")
    assert fixed(story.diagnose()) == {"WARMUP_SECONDS": "5"}


def test_a_twin_that_has_not_been_killed_yet_is_no_alibi():
    story = healthy(livenessProbe=PROBE)
    story.commit("web", {f"{APP}.livenessProbe.httpGet.path": "/upp"})
    story.pod(ended(137), event="Liveness probe failed: HTTP probe failed with statuscode: 404")
    story.pod(running(), minutes=0)
    assert fixed(story.diagnose()) == {"livenessProbe.httpGet.path": "/up"}


def test_another_spelling_of_an_address_is_not_undone_with_the_real_fault():
    backend = deployment("db", ports=[{"containerPort": 8080}])
    story = Story(deployment(env={"DB": "http://db"}), backend, service("db"))
    story.pod(running(), workload="db")
    story.commit("Service/db", {"spec.ports.http.targetPort": 8000})
    story.commit("web", variable("DB", "http://db.n.svc:80"))
    story.pod(ended(), "GET http://db.n.svc:80: connection refused")
    assert fixed(story.diagnose()) == {"ports.http.targetPort": 8080}


def test_a_silent_pod_whose_files_moved_is_not_taken_for_a_slow_start():
    mounts = [{"name": "site", "mountPath": "/www"}]
    story = healthy(args=["httpd", "-h", "/www"], volumeMounts=mounts, readinessProbe=PROBE)
    story.commit("web", {f"{APP}.volumeMounts.site.mountPath": "/srv/www"})
    story.pod(running(ready=False), event="Readiness probe failed: statuscode: 404", minutes=1)
    assert fixed(story.diagnose()) == {"volumeMounts.site.mountPath": "/www"}


def test_a_generous_new_cpu_limit_is_not_undone_with_a_wrong_probe():
    story = healthy(livenessProbe=PROBE, ports=[{"containerPort": 8080}])
    story.commit("web", {f"{APP}.resources.limits.cpu": "500m", f"{APP}.livenessProbe.httpGet.port": 8081})
    story.pod(ended(137), event="Liveness probe failed: context deadline exceeded")
    assert fixed(story.diagnose()) == {"livenessProbe.httpGet.port": 8080}


def test_a_kill_by_a_probe_is_read_from_the_exit_code_when_its_event_is_missing():
    story = Story(deployment())
    story.gone()
    culprit = story.commit("web", {f"{APP}.livenessProbe": {"httpGet": {"path": "/live", "port": 9000}}})
    story.pod(ended(143))

    diagnosis = story.diagnose()

    assert (diagnosis.commit, fixed(diagnosis)) == (culprit, {"livenessProbe": None})


def test_a_moved_image_that_a_pod_cannot_pull_is_blamed_before_the_tag_bumped_after_it():
    story = Story(deployment())
    culprit = story.commit("web", {f"{APP}.image": "mirror/web:1"})
    story.pod(waiting("ImagePullBackOff", "mirror/web:1"), minutes=3)
    story.commit("web", {f"{APP}.image": "mirror/web:2"})
    story.pod(waiting("ImagePullBackOff", "mirror/web:2"))

    diagnosis = story.diagnose()

    assert (diagnosis.commit, fixed(diagnosis)) == (culprit, {"image": "web:2"})


def calling_db():
    story = Story(
        deployment(env={"DB": "http://db/rows"}), deployment("db", env={"PEERS": "any"}), service("db")
    )
    story.gone(workload="db", minutes=10 * 24 * 60)
    return story


def failing_since(story, seconds, line):
    """Web has run for days, and its requests have failed for this long."""
    log = every(2, request(200), start=400, end=seconds) + every(2, line, start=seconds)
    story.pod(running(), *log, minutes=9 * 24 * 60)


@pytest.mark.parametrize(("days_ago", "is_blamed"), [(0, True), (3, False)])
def test_a_service_that_forbids_its_caller_is_left_to_a_person(days_ago, is_blamed):
    story = calling_db()
    commit = story.commit("db", variable("PEERS", "local"), days_ago=days_ago)
    story.pod(running(), workload="db", minutes=2 + days_ago * 24 * 60)
    failing_since(story, 118, "ERROR GET http://db/rows: 403 Forbidden")

    diagnosis = story.diagnose()

    assert (diagnosis.category, diagnosis.fix) == ("needs_person", None)
    assert diagnosis.commit == (commit if is_blamed else None)
    assert "can-i" not in diagnosis.next_command


@pytest.mark.parametrize(("seconds", "undone"), [(118, {"image": "db:1"}), (60, None), (200, None)])
def test_a_callee_s_release_is_blamed_only_if_the_errors_began_with_it(seconds, undone):
    story = calling_db()
    story.commit("db", {IMAGE: "db:2"})
    story.pod(running(), workload="db", minutes=2)
    failing_since(story, seconds, "ERROR row is malformed")

    diagnosis = story.diagnose()

    assert (fixed(diagnosis), len(diagnosis.ruled_out)) == (undone, 0 if undone else 1)


def test_with_no_good_state_a_changed_callee_that_answers_with_an_error_is_only_a_lead():
    story = calling_db()
    commit = story.commit("db", {IMAGE: "db:2"})
    story.pod(running(), workload="db")
    story.pod(ended(), "GET http://db/rows: 500 Internal Server Error")

    diagnosis = story.diagnose()

    assert (diagnosis.category, diagnosis.fix, diagnosis.commit) == ("ambiguous", None, None)
    assert commit.short in diagnosis.summary


@pytest.mark.parametrize(
    "line", ["db: password authentication failed", "pay.example.com: connection refused"]
)
def test_a_callee_that_restarted_is_not_blamed_for_a_password_or_for_another_server(line):
    story = calling_db()
    story.by_hand("web", variable("PAY", "https://pay.example.com"))
    story.git = dict(story.live)
    story.commit("db", variable("ZONE", "east"))
    story.pod(running(), workload="db", minutes=2)
    failing_since(story, 118, f"ERROR {line}")
    assert fixed(story.diagnose()) is None


def test_a_new_path_that_the_error_names_is_blamed():
    story = calling_db()
    story.pod(running(), workload="db", minutes=60)
    story.gone()
    story.commit("web", variable("DB", "http://db/rose") | {IMAGE: "web:2"})
    story.pod(ended(), "db answered 404 for /rose")

    diagnosis = story.diagnose()

    assert fixed(diagnosis) == {"DB": "http://db/rows"} and "names /rose" in diagnosis.summary
