"""The real client against a stand-in for the API server."""

import json
import os
import socket
import subprocess
import sys
import threading
from itertools import count

import pytest

from tests.support.cluster_standin import TOKEN, ClusterStandIn, kubeconfig
from tests.support.forge_http import Response, json_response
from tests.support.recorded_shop import ERROR, POD, WORKLOAD, broken_shop, complaint, heal, incidents, warden
from warden.cluster import api_server, live
from warden.cluster.live import LiveCluster
from warden.cluster.logs import MAX_FETCHED_BYTES, reduce_log
from warden.domain.errors import ClusterError
from warden.domain.objects import Ref
from warden.redaction import Redactor

WEB = Ref(*WORKLOAD.split("/"))
CRASHED = f"{POD}/web/previous"


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


@pytest.fixture
def api(shop, monkeypatch):
    monkeypatch.setattr(live, "FORBIDDEN", live.FORBIDDEN[:4])  # each is a request
    with ClusterStandIn.serving(shop) as standin:
        yield standin


@pytest.fixture
def cluster(api):
    return LiveCluster(kubeconfig=api.kubeconfig, context=None, redactor=Redactor())


def investigate(shop, config):
    return warden("investigate", WORKLOAD, "--repo", shop.repo, "--kubeconfig", config, "--json")


def crashed_log(cluster):
    return cluster.log("shop", POD, "web", previous=True)


def test_an_investigation_only_reads_and_warns_of_a_credential_that_could_do_more(shop, api):
    api.rights = {("get", "secrets")}

    result = investigate(shop, api.kubeconfig)

    assert [(each["outcome"], each["evidence_kind"]) for each in incidents(result)] == [("proposed", "live")]
    assert result.stderr.startswith("warning: this credential can get secrets")
    assert {each.method for each in api.requests if "/selfsubject" not in each.path} == {"GET"}
    assert not any("secrets" in each.path for each in api.requests)


def test_rights_that_could_not_be_checked_are_said_to_be_so(shop, api):
    api.answers["reviews"] = json_response(201, {})

    assert "may be more than a reader" in investigate(shop, api.kubeconfig).stderr


def test_a_reader_is_asked_about_once_for_a_warning_and_right_by_right_for_a_refusal(cluster, api):
    assert (cluster.excess_rights("shop", briefly=True), len(api.requests)) == ([], 1)

    api.rights = {("get", "secrets")}
    api.answers["rulesreviews"] = json_response(201, {"status": {"incomplete": False}})
    assert cluster.excess_rights("shop") == ["get secrets"]


@pytest.mark.parametrize(
    "review",
    [
        json_response(201, {"status": {"incomplete": True}}),
        json_response(201, {"status": {"incomplete": False, "evaluationError": "a role is missing"}}),
        Response(403),
    ],
)
def test_a_right_that_the_list_of_rules_may_lack_is_still_warned_of(cluster, api, review):
    api.rights, api.answers["rulesreviews"] = {("get", "secrets")}, review

    assert cluster.excess_rights("shop", briefly=True) == ["get secrets"]


def test_a_list_is_read_to_its_last_page(cluster, api):
    api.page_size = 1

    found = cluster.objects("shop", "ReplicaSet", {"app": "web"})

    assert [(obj["kind"], obj["metadata"]["name"][:4]) for obj in found] == [("ReplicaSet", "web-")] * 2
    assert len(api.requests) == 2


def test_pages_that_never_end_are_given_up(cluster, api, monkeypatch):
    monkeypatch.setattr(live, "_MAX_PAGES", 3)
    api.answers["pods"] = json_response(200, {"items": [], "metadata": {"continue": "more"}})

    with pytest.raises(ClusterError, match="Can't list pods in shop"):
        cluster.objects("shop", "Pod")


def test_a_silent_server_meets_the_deadline_and_is_not_asked_again(cluster, api, monkeypatch):
    is_over = threading.Event()
    monkeypatch.setattr(api_server, "_CONNECT_AND_READ_SECONDS", (5, 0.05))
    api.answers["web"] = lambda request: is_over.wait(60) and None

    with pytest.raises(ClusterError, match="timed out"):
        cluster.get(WEB)
    is_over.set()

    assert len(api.requests) <= 1


def test_a_reply_that_trickles_meets_the_deadline(cluster, monkeypatch):
    monkeypatch.setattr(api_server, "monotonic", count(step=60).__next__)

    with pytest.raises(ClusterError, match="timed out"):
        cluster.get(WEB)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Response(401), "rejected the credential"),
        (Response(403), "may not read shop/Deployment/web"),
        (Response(500), "answered 500"),
        (Response(302, headers={"Location": "/login"}), "answered 302"),
        (Response(200, b"<html>"), "doesn't answer as a Kubernetes API"),
        (Response(200, b'{"hello": 1}'), "doesn't answer as a Kubernetes API"),
        (Response(200, b"{", {"Content-Encoding": "gzip"}), "Check the kubeconfig"),
        (lambda request: None, "Can't reach"),
    ],
)
def test_each_bad_answer_is_named(cluster, api, answer, cause):
    api.answers["web"] = answer

    with pytest.raises(ClusterError, match=cause):
        cluster.get(WEB)


def test_the_two_writes_are_what_the_api_takes(cluster, api):
    cluster.delete(WEB)
    cluster.scale(WEB, 0)

    path = "/apis/apps/v1/namespaces/shop/deployments/web"
    assert [(each.method, each.path, each.json) for each in api.requests] == [
        ("DELETE", path, None),
        ("PATCH", f"{path}/scale", {"spec": {"replicas": 0}}),
    ]


def test_an_eleven_megabyte_log_is_capped_keeps_its_end_and_says_so(shop, api):
    shop.logs[CRASHED] = ["data " * 11_000] * 196 + ["a", "b", "c", ERROR]

    (incident,) = incidents(investigate(shop, api.kubeconfig))

    assert incident["evidence"][0]["quote"] == ERROR
    assert "only the last 5 lines were read; lines were cut" in incident["not_checked"][0]


def test_of_a_long_log_both_ends_are_read_and_no_line_twice(shop, cluster):
    shop.logs[CRASHED] = [f"line {number}" for number in range(700)]

    log = crashed_log(cluster)

    assert (len(log.opening), [each.text for each in log.opening + log.lines]) == (100, shop.logs[CRASHED])


def test_only_a_person_s_edit_keeps_its_fields_and_a_snapshot_keeps_them_too(shop, api, cluster):
    fields = {"f:spec": {"f:template": {"f:spec": {"f:containers": {'k:{"name":"web"}': {"f:image": {}}}}}}}
    entry = {"operation": "Update", "time": "2026-03-10T03:01:00Z", "fieldsV1": fields}
    shop.object("Deployment", "web")["metadata"]["managedFields"] = [
        entry | {"manager": "kubectl-set"},
        entry | {"manager": "kubectl-client-side-apply"},
        entry | {"manager": "kube-controller-manager", "subresource": "status"},
    ]
    warden("snapshot", "--namespace", "shop", "--kubeconfig", api.kubeconfig, "--out", shop.snapshot)

    image = ["spec", "template", "spec", "containers", "web", "image"]
    for each in (cluster, shop.fleet().estates.popitem()[1].cluster):
        assert each.get(WEB)["metadata"]["managedFields"] == [
            {"manager": "kubectl-set", "time": entry["time"], "fields": [image]},
            {"manager": "kubectl-client-side-apply", "time": entry["time"]},
        ]


@pytest.mark.parametrize(("status", "unread"), [(403, 2), (404, 0)], ids=["an older role", "no such API"])
def test_routes_that_may_not_be_read_are_named_and_those_that_cannot_exist_are_not(shop, api, status, unread):
    heal(shop)
    api.answers |= dict.fromkeys(("/httproutes", "/grpcroutes"), Response(status))
    warden("snapshot", "--namespace", "shop", "--kubeconfig", api.kubeconfig, "--out", shop.snapshot)

    for result in (investigate(shop, api.kubeconfig), warden("investigate", WORKLOAD, *shop.flags, "--json")):
        (incident,) = incidents(result)
        assert (incident["outcome"], len(incident["not_checked"])) == ("no_action", unread)


def test_a_log_is_capped_even_where_the_server_ignores_the_limit(cluster, api):
    api.answers["/log"] = Response(200, (b"data " * 2200 + b"\n") * 1000)

    log = crashed_log(cluster)

    assert (len(log.lines), "cut at 256 KiB" in log.note) == (24, True)


def test_the_cut_leaves_no_half_of_a_secret():
    (redactor := Redactor()).learn(["k7Qw-unshaped-9981"])
    body = (b"\n" * MAX_FETCHED_BYTES + b"using k7Qw-unshaped")[-MAX_FETCHED_BYTES:].replace(b"\n\n", b"  ")

    assert reduce_log(body, asked_for=5, redactor=redactor).lines[-1].text == "using"


def test_a_log_that_is_not_utf8_is_read_and_said_to_be_so(shop, cluster):
    shop.logs[CRASHED] = ["\x1b[31mcaf\udce9\x00 failed\r"]

    log = crashed_log(cluster)

    assert [(line.time.minute, line.text) for line in log.lines] == [(8, "caf\ufffd failed")]
    assert "not UTF-8" in log.note


@pytest.mark.parametrize(
    "answer", [Response(200, b"unable to retrieve container logs for containerd://0f3a"), Response(400)]
)
def test_the_kubelets_excuse_is_no_log(cluster, api, answer):
    api.answers["/log"] = answer

    assert crashed_log(cluster) is None


@pytest.mark.parametrize("status", [403, 500])
def test_without_logs_the_evidence_is_partial_and_the_rest_still_counts(shop, api, status):
    api.answers["/log"] = Response(status)

    (incident,) = incidents(investigate(shop, api.kubeconfig))

    assert incident["cause"]["commit"] == shop.culprit
    assert "The evidence is partial. These couldn't be read: log." in incident["warnings"]


def test_one_listing_that_fails_leaves_the_rest_and_is_said_to(shop, api):
    api.answers["/events"] = Response(504)

    (incident,) = incidents(investigate(shop, api.kubeconfig))

    assert incident["outcome"] == "proposed"
    assert "The evidence is partial. These couldn't be read: Event." in incident["warnings"]


def test_a_denied_read_is_escalated_with_its_remedy(shop, api):
    api.answers[""] = Response(403)

    result = investigate(shop, api.kubeconfig)

    (incident,) = incidents(result)
    assert (result.exit_code, incident["outcome"]) == (0, "escalated")
    assert "may not read shop/Deployment/web. See `warden init" in incident["cause"]["summary"]


def test_an_unreachable_cluster_fails_in_one_line_and_writes_no_snapshot(shop, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        config = kubeconfig(tmp_path, f"https://127.0.0.1:{closed.getsockname()[1]}")
        investigated = investigate(shop, config)
        saved = warden("snapshot", "--namespace", "shop", "--kubeconfig", config, "--out", tmp_path / "out")

    for result in (investigated, saved):
        assert "Connection refused). Check the kubeconfig" in complaint(result, 1)
    assert (incidents(investigated)[0]["outcome"], (tmp_path / "out").exists()) == ("failed", False)


def test_a_malformed_kubeconfig_is_named_and_never_quoted(shop, api):
    good = api.kubeconfig.read_text()
    for text in (
        "",
        "[1, 2]",
        f"token: '{TOKEN}",
        good.replace("current-context: test", "current-context: gone"),
        good.replace(f"server: {api.url}", "{}"),
        good.replace(api.url, api.url.removeprefix("http://")),
        good.replace(TOKEN, f'"{TOKEN}\\nmore"'),
    ):
        api.kubeconfig.write_text(text)
        line = complaint(investigate(shop, api.kubeconfig), 2)
        assert "Can't use the kubeconfig" in line
        assert TOKEN not in line


def test_the_kubeconfig_is_found_as_kubectl_finds_it(api, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    config = kubeconfig(tmp_path, api.url, {"tokenFile": "token"})
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'absent'}{os.pathsep}{config}")
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)

    assert LiveCluster(kubeconfig=None, context=None, redactor=Redactor()).get(WEB)


def test_with_no_kubeconfig_standard_output_stays_empty(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)

    result = warden("investigate", WORKLOAD, "--repo", shop.repo, "--json")

    assert ("--kubeconfig" in complaint(result, 2), result.stdout) == (True, "")


def test_a_snapshot_says_what_it_lacks_and_gives_the_same_answer(shop, api):
    api.answers |= {"nodes": Response(403), "xmlx5/log": Response(500)}
    shop.snapshot.unlink()

    saved = warden("snapshot", "--namespace", "shop", "--kubeconfig", api.kubeconfig, "--out", shop.snapshot)

    assert "it is partial" in saved.stderr
    assert len(json.loads(shop.snapshot.read_text())["denied"]) == 2
    (incident,) = incidents(warden("investigate", WORKLOAD, *shop.flags, "--json"))
    assert (incident["outcome"], incident["evidence"][0]["quote"]) == ("proposed", ERROR)


def test_a_snapshot_that_cannot_be_written_leaves_nothing_behind(shop, api, tmp_path):
    before = set(tmp_path.iterdir())

    result = warden("snapshot", "--namespace", "shop", "--kubeconfig", api.kubeconfig, "--out", shop.repo)

    assert "isn't an ordinary file" in complaint(result, 2)
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("asked", "waits", "is_read"),
    [(["1", "2"], [1, 2], True), (["1"] * 4, [1, 1, 1], False), (["60"], [], False), (["soon"], [], False)],
)
def test_a_throttled_read_is_sent_again_within_limits(api, cluster, monkeypatch, asked, waits, is_read):
    monkeypatch.setattr(api_server, "sleep", (slept := []).append)
    refusals = (Response(429, headers={"Retry-After": each}) for each in asked)
    api.answers["pods"] = lambda _: next(refusals, json_response(200, {"items": []}))

    if is_read:
        assert cluster.objects("shop", "Pod") == []
    else:
        with pytest.raises(ClusterError, match="answered 429"):
            cluster.objects("shop", "Pod")
    assert slept == waits


def test_a_live_investigation_loads_no_client_that_is_not_configured(shop, api):
    program = (
        "import sys; from warden.cli.main import cli; cli(sys.argv[1:], standalone_mode=False); "
        "unwanted = ('google.cloud', 'google.adk', 'google.genai', 'grpc', 'github', 'openai', 'httpx'); "
        "print([name for name in unwanted if name in sys.modules])"
    )
    arguments = ["investigate", WORKLOAD, "--repo", shop.repo, "--kubeconfig", api.kubeconfig]

    printed = subprocess.check_output([sys.executable, "-c", program, *arguments], timeout=120)

    assert printed.startswith(b"proposed") and printed.endswith(b"[]\n")
