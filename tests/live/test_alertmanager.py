"""A real Alertmanager and a real `warden serve`, with a snapshot for the cluster and the local forge."""

import secrets
from datetime import UTC, datetime

import httpx

from tests.support.alertmanager import alertmanager, why_alertmanager_cannot_run
from tests.support.lab import require
from tests.support.recorded_shop import LOCAL_FORGE, POD, broken_shop
from tests.support.serving import serving
from warden.lab.progress import wait_until


def test_alertmanager_drives_an_incident_to_a_pull_request_and_resolves_it(tmp_path):
    require(why_alertmanager_cannot_run())
    shop, log = broken_shop(tmp_path), tmp_path / "warden.log"
    tokens = {"SENDER": secrets.token_hex(), "OPERATOR": secrets.token_hex()}
    auth = {"sender_token": "env:SENDER", "operator_token": "env:OPERATOR"}
    file = shop.settings_file(forge=LOCAL_FORGE, auth=auth)
    alert = {"labels": {"alertname": "KubePodCrashLooping", "namespace": "shop", "pod": POD}}

    with (
        serving(log, "warden", "serve", "--config", file, "--port", 0, **tokens) as (url, _),
        alertmanager(tmp_path, f"{url}/alerts", tokens["SENDER"]) as sender,
        httpx.Client(base_url=url, auth=("", tokens["OPERATOR"]), timeout=30) as api,
    ):

        def awaited(kind, is_wanted):
            def found():
                return [each for each in api.get(f"/api/{kind}").json()[kind] if is_wanted(each)]

            wait_until(f"Waiting for {kind}", found, seconds=120, remedy=f"read {log}")
            return found()

        assert httpx.post(f"{url}/alerts?token={tokens['OPERATOR']}", content="text").status_code == 401
        httpx.post(f"{sender}/api/v2/alerts", json=[alert]).raise_for_status()
        (incident,) = awaited("incidents", lambda each: each["outcome"])
        ended = alert | {"endsAt": datetime.now(UTC).isoformat()}
        httpx.post(f"{sender}/api/v2/alerts", json=[ended]).raise_for_status()
        (resolved,) = awaited(
            "alerts", lambda each: each["incident"] and each["alert"]["status"] == "resolved"
        )
        firing = api.get("/api/alerts").json()["alerts"][-1]

    assert (incident["outcome"], incident["cause"]["commit"]) == ("proposed", shop.culprit)
    assert shop.branches() == ["main", incident["pull_request"]["branch"]]
    assert [(each["source"], each["alert"]["status"], each["incident"]) for each in (firing, resolved)] == [
        ("alertmanager", "firing", incident["id"]),
        ("alertmanager", "resolved", incident["id"]),
    ]
    assert not any(token in log.read_text() for token in tokens.values())
