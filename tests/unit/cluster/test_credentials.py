"""Credentials that expire: AKS's through stand-ins for Google and Entra, and real exec plugins."""

import json
import logging
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.support.cluster_standin import TOKEN, kubeconfig
from tests.support.federation import CLIENT, ID_TOKEN, TENANT, TokenServices, certificate, refusal
from tests.support.forge_http import Response, json_response, serve
from warden.cluster import aks, credentials, plugin
from warden.cluster.aks import Aks, Federation
from warden.cluster.live import LiveCluster
from warden.cluster.tokens import RenewedToken
from warden.domain.errors import BadInput, ClusterError
from warden.lab.progress import wait_until
from warden.redaction import Redactor
from warden.settings import load_settings

VERSION = "client.authentication.k8s.io/v1"


GIVEN = {
    "server": "https://127.0.0.1:1",
    "certificate_authority": certificate(),
    "tenant_id": TENANT,
    "client_id": CLIENT,
}


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(credentials, "RenewedToken", partial(RenewedToken, clock=lambda: clock.now))
    return clock


@pytest.fixture
def api():
    api = SimpleNamespace(seen=[], status=200)

    def respond(request):
        api.seen.append(request.headers.get("authorization", "").removeprefix("Bearer "))
        return json_response(api.status, {"items": []})

    with serve(respond) as api.url:
        yield api


@pytest.fixture
def services(monkeypatch):
    with TokenServices.serving(monkeypatch, lambda: f"{TOKEN}-{len(services.issued)}") as services:
        yield services


@pytest.fixture
def read(api, services, clock):
    given = Aks(**GIVEN | {"server": api.url})
    cluster = LiveCluster(kubeconfig=None, context=None, aks=given, redactor=Redactor())
    return lambda *_: cluster.objects("shop", "Pod")


def test_threads_share_one_token_which_is_renewed_before_it_expires(read, api, services, clock, caplog):
    caplog.set_level(logging.DEBUG)

    with ThreadPoolExecutor(4) as pool:
        for clock.now in (0, 3290, 3300):
            list(pool.map(read, range(4)))

    first, second = services.issued
    assert api.seen == [first] * 8 + [second] * 4
    assert caplog.text and TOKEN not in caplog.text and ID_TOKEN not in caplog.text
    assert TOKEN not in repr(Federation(Aks(**GIVEN)).token())


def test_an_outage_is_ridden_out_until_the_token_expires(read, api, services, clock, caplog):
    read()
    tries = []
    services.entra = lambda: tries.append(clock.now) or Response(503)

    for clock.now in (3400, 3405):
        read()
    clock.now = 3600
    for _ in range(2):
        with pytest.raises(ClusterError, match="Entra is busy or down"):
            read()
    services.entra, clock.now = None, 3610
    read()

    first, second = services.issued
    assert (tries, api.seen) == ([3400, 3600], [first, first, first, second])
    assert "serves until it expires" in caplog.text


def test_a_rejected_token_is_replaced_but_not_for_every_read(read, api, services, clock):
    api.status = 401
    for clock.now in (0, 1, 11):
        with pytest.raises(ClusterError, match="uses this Entra tenant"):
            read()

    first, second = services.issued
    assert api.seen == [first, first, second]


@pytest.mark.parametrize(
    ("service", "answer", "said"),
    [
        ("google", Response(404), "answered 404, with no ID token"),
        ("google", Response(200, b"<html>"), "no ID token"),
        ("google", None, "Can't reach Google's metadata server"),
        ("entra", refusal(401, f"AADSTS700213: No match for {ID_TOKEN}.\r\nTrace ID: 1"), "as its subject"),
        ("entra", refusal(400, "AADSTS700016: No such application."), "No such application.*aks.client_id"),
        ("entra", Response(307, headers={"Location": "/elsewhere"}), "with 307"),
        ("entra", json_response(200, {"access_token": TOKEN}), "lacks a token or its lifetime"),
        ("entra", json_response(200, {"expires_in": 60}), "lacks a token"),
        ("entra", json_response(200, {"access_token": f"{TOKEN}\nx", "expires_in": 60}), "lacks a token"),
        ("entra", Response(200, b"x" * 100_001), "too long"),
    ],
)
def test_a_failed_exchange_is_explained_and_the_cluster_is_not_asked(
    read, api, services, service, answer, said
):
    setattr(services, service, lambda: answer)

    with pytest.raises(ClusterError, match=said) as caught:
        read()

    shown = "".join(traceback.format_exception(caught.value))
    assert (api.seen, TOKEN in shown, ID_TOKEN in shown) == ([], False, False)


def test_a_silent_token_service_meets_a_deadline(read, services, monkeypatch):
    monkeypatch.setattr(aks, "DEADLINE_SECONDS", 0.1)
    over = threading.Event()
    services.google = lambda: over.wait(30) and None

    with pytest.raises(ClusterError, match=r"didn't answer within 0\.1 s"):
        read()
    over.set()


def test_the_addresses_are_worked_out_without_a_call(monkeypatch):
    monkeypatch.setattr(aks, "_ask", None)
    for name in ("GCE_METADATA_HOST", "AZURE_AUTHORITY_HOST"):
        monkeypatch.delenv(name, raising=False)
    federation = Federation(Aks(**GIVEN))

    assert federation.exchange_url == f"https://login.microsoftonline.com/{TENANT}/oauth2/v2.0/token"
    with pytest.raises(ClusterError, match="NO_GCE_CHECK"):
        federation.token()
    monkeypatch.setenv("AZURE_AUTHORITY_HOST", "http://login.example")
    with pytest.raises(BadInput, match="https://"):
        Federation(Aks(**GIVEN))


def estate_from(folder, estate, **flags):
    (folder / "warden.yaml").write_text(yaml.safe_dump({"estates": [{"repo": ".", "aks": GIVEN} | estate]}))
    return load_settings(folder / "warden.yaml", source=flags).estates[0]


@pytest.mark.parametrize(
    ("estate", "said"),
    [
        *(({key: "x"}, "Give only one") for key in ("kubeconfig", "context", "snapshot")),
        ({"aks": GIVEN | {"server": "http://127.0.0.1:1"}}, "https://"),
        ({"aks": GIVEN | {"certificate_authority": "LS0tLS1CRUdJTg=="}}, "Decode it"),
        ({"aks": GIVEN | {"tenant_id": "../common"}}, "GUID"),
    ],
)
def test_wrong_aks_settings_are_named(tmp_path, estate, said):
    with pytest.raises(BadInput, match=said):
        estate_from(tmp_path, estate)


def test_only_a_flag_for_another_cluster_displaces_aks(tmp_path):
    assert estate_from(tmp_path, {}, repo="/elsewhere").aks.client_id == CLIENT
    assert estate_from(tmp_path, {}, kubeconfig=Path("other")).aks is None


def test_a_cut_certificate_is_refused_at_the_start():
    given = Aks(**GIVEN | {"certificate_authority": GIVEN["certificate_authority"][:80]})

    with pytest.raises(BadInput, match="no readable certificate"):
        LiveCluster(kubeconfig=None, context=None, aks=given, redactor=Redactor())


def with_plugin(folder, api, script, **more):
    (folder / "plugin").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "plugin").chmod(0o700)
    user = {"exec": {"apiVersion": VERSION, "command": "./plugin", "interactiveMode": "Never", **more}}
    return LiveCluster(kubeconfig=kubeconfig(folder, api.url, user), context=None, redactor=Redactor())


def printing(**status):
    return f"echo '{json.dumps({'apiVersion': VERSION, 'kind': 'ExecCredential', 'status': status})}'"


def test_a_plugin_runs_once_for_each_token(tmp_path, api, clock):
    expiry = f"{datetime.now(UTC) + timedelta(minutes=4):%Y-%m-%dT%H:%M:%SZ}"
    script = 'echo "$1 $WHO $KUBERNETES_EXEC_INFO" >>runs\n' + printing(
        token=TOKEN, expirationTimestamp=expiry
    )
    more = {"args": ["get"], "env": [{"name": "WHO", "value": "me"}], "provideClusterInfo": True}
    cluster = with_plugin(tmp_path, api, script, **more)

    for clock.now in (0, 60, 200):
        cluster.objects("shop", "Pod")

    first, _ = (tmp_path / "runs").read_text().splitlines()
    spec = json.loads(first.removeprefix("get me "))["spec"]
    assert (api.seen, spec) == ([TOKEN] * 3, {"interactive": False, "cluster": {"server": api.url}})


def test_a_plugin_may_give_a_certificate(tmp_path, api):
    cluster = with_plugin(tmp_path, api, printing(clientCertificateData="cert", clientKeyData="key"))

    settings = cluster._server._api.configuration
    assert [Path(each).read_text() for each in (settings.cert_file, settings.key_file)] == ["cert", "key"]


def test_a_plugin_that_hangs_is_ended_with_its_children(tmp_path, api, monkeypatch):
    monkeypatch.setattr(plugin, "DEADLINE_SECONDS", 0.5)

    with pytest.raises(ClusterError, match=r"\./plugin didn't finish within 0\.5 s"):
        with_plugin(tmp_path, api, "sleep 60 & echo $! >child; wait")

    def is_gone():
        try:
            return not Path("/proc", child, "cmdline").read_bytes()
        except OSError:
            return True

    child = (tmp_path / "child").read_text().strip()
    wait_until("The child's end", is_gone, seconds=10, remedy="end the plugin's whole group")


@pytest.mark.parametrize(
    ("script", "more", "said"),
    [
        ("echo Please sign in >&2; exit 3", {}, r"exited with 3 \(Please sign in\)"),
        (f"echo {TOKEN}", {}, "printed no credential"),
        (printing(token=TOKEN), {"apiVersion": f"{VERSION}beta1"}, "printed no credential"),
        (printing(token=TOKEN, expirationTimestamp="soon"), {}, "isn't a time"),
        (printing(token=TOKEN, expirationTimestamp="2020-01-01T00:00:00Z"), {}, "came expired"),
        ("", {"command": "./absent"}, "can't be run"),
    ],
)
def test_a_failed_plugin_is_an_error_and_not_an_unnamed_request(tmp_path, api, script, more, said):
    with pytest.raises(ClusterError, match=said) as caught:
        with_plugin(tmp_path, api, script, **more)

    assert TOKEN not in str(caught.value)


def test_an_auth_provider_meets_a_deadline_too(tmp_path, api, monkeypatch):
    monkeypatch.setattr(credentials, "_PROVIDER_SECONDS", 0.1)
    user = {"auth-provider": {"name": "gcp", "config": {"cmd-path": "sleep 1"}}}

    with pytest.raises(ClusterError, match=r"no credential within 0\.1 s"):
        LiveCluster(kubeconfig=kubeconfig(tmp_path, api.url, user), context=None, redactor=Redactor())
