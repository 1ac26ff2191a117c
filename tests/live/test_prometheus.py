"""The diagnostician's `read_metric`, through ADK and the gate, against a real Prometheus."""

from datetime import UTC, datetime
from itertools import count

import httpx
import pytest

from tests.support.forge_http import Proxy, Response, json_response, serve
from tests.support.lab import require
from tests.support.prometheus import PROMETHEUS, prometheus
from tests.support.recorded_shop import POD, WORKLOAD, broken_shop, incidents, warden
from warden.agents.diagnostician.citations import MAX_ROWS
from warden.agents.engines.rules import PLAYBOOKS
from warden.lab import toolbox
from warden.lab.progress import wait_until
from warden.redaction import use_patterns

PASSWORD, TOKEN = "Zq7metricXw93", "reader-of-metrics"
OWN, GONE = f'namespace="shop",pod="{POD}"', "web-57d859c598-b2x7k"
NEIGHBOURS = ("web-admin-796dcccf75-69gh2", "web-admin-0", "web-admin-x7k2p", "web-db-x7k2p", "web-0")


def exposition(scrape):
    rows = [
        f"queue_depth{{{OWN}}} 7",
        f'queue_depth{{namespace="shop",pod="{GONE}"}} 3',
        f'queue_depth{{namespace="bank",pod="{POD}"}} 666',
        *(f'queue_depth{{namespace="shop",pod="{pod}"}} 666' for pod in NEIGHBOURS),
        f'bank_balance{{namespace="bank",pod="{POD}"}} 666',
        'admin_logins{namespace="shop",pod="web-admin-0"} 666',
        f"requests_total{{{OWN}}} {1_000_000 + scrape}",
        f'build_info{{{OWN},login="{PASSWORD}",dsn="db://app:hunter2xyz@db",customer="ACME-123456"}} 1',
        *(f'shard_size{{{OWN},shard="{shard}"}} 1' for shard in range(60)),
    ]
    return Response(200, "\n".join([*rows, ""]).encode(), {"Content-Type": "text/plain; version=0.0.4"})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    require(toolbox.why_not_installable(PROMETHEUS))
    scrapes = count()
    with (
        serve(lambda _: exposition(next(scrapes))) as exporter,
        prometheus(tmp_path_factory.mktemp("prometheus"), exporter) as url,
    ):

        def has_a_rate():
            answer = httpx.get(f"{url}/api/v1/query", params={"query": "rate(requests_total[1m] offset 1s)"})
            return answer.is_success and answer.json()["data"]["result"]

        wait_until("Waiting for two scrapes", has_a_rate, seconds=60, remedy="read prometheus.log")
        yield url


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """The tool's answer and the incident's warnings. Whatever the answer, the diagnosis must go on."""
    shop, usual = broken_shop(tmp_path, env={"DB_PASSWORD": PASSWORD}), PLAYBOOKS["diagnostician"]

    def answer(url, token=None, **arguments):
        seen = {}

        def playbook(request, results):
            seen.update(results)
            question = [("read_metric", {"workload": WORKLOAD, **arguments})]
            return usual(request, results) if "read_metric" in results else question

        monkeypatch.setitem(PLAYBOOKS, "diagnostician", playbook)
        shop.save(taken=datetime.now(UTC).isoformat())
        estate = {"prometheus": {"url": url, "token": token}}
        config = shop.settings_file(estate, redaction={"patterns": [r"^ACME-\d+$"]})
        (incident,) = incidents(warden("investigate", WORKLOAD, "--config", config, "--json"))
        assert incident["outcome"] == "proposed"
        return seen["read_metric"], incident["warnings"]

    yield answer
    use_patterns(())


def rows(result):
    return sorted(result["evidence"].values())


def test_names_and_values_are_the_workload_s_own(server, ask):
    names, _ = ask(server)
    values, warnings = ask(server, metric="queue_depth")

    assert names == {"metrics": ["build_info", "queue_depth", "requests_total", "shard_size"], "left_out": 0}
    assert (rows(values), warnings) == ([f'pod="{GONE}": 3', f'pod="{POD}": 7'], [])
    assert rows(ask(server, metric="bank_balance")[0]) == []


def test_a_counter_can_be_read_as_a_rate(server, ask):
    (total,), (rate,) = (rows(ask(server, metric="requests_total", rate=each)[0]) for each in (False, True))

    assert float(total.split()[-1]) >= 1_000_000 > 10 > float(rate.split()[-1]) > 0


def test_many_series_are_capped_with_a_note(server, ask):
    result, _ = ask(server, metric="shard_size")

    assert (len(rows(result)), result["note"]) == (MAX_ROWS, "There may be more series.")
    assert result["left_out"] in (60 - MAX_ROWS, 51 - MAX_ROWS)  # a newer server honours the limit


def test_labels_are_redacted_by_shape_by_pattern_and_by_what_the_cluster_holds(server, ask):
    assert rows(ask(server, metric="build_info")[0]) == [
        f'customer="[redacted]" dsn="db://app:[redacted]@db" login="[redacted]" pod="{POD}": 1'
    ]


def test_a_bearer_token_opens_a_proxy_in_front_of_it(server, ask, monkeypatch):
    monkeypatch.setenv("METRICS_TOKEN", TOKEN)
    forward = Proxy(server)

    def guarded(request):
        return (
            forward(request) if request.headers.get("authorization") == f"Bearer {TOKEN}" else Response(401)
        )

    with serve(guarded) as url:
        assert "queue_depth" in ask(url, "env:METRICS_TOKEN")[0]["metrics"]
        assert "401" in ask(url)[0]["rejected"]


@pytest.mark.parametrize(
    "reply",
    [Response(200, b"<html>Sign in</html>"), json_response(200, {"data": {"a": 1}}), json_response(200, [])],
)
@pytest.mark.parametrize("metric", [None, "queue_depth"])
def test_something_else_at_the_address_is_said_to_be_so(ask, reply, metric):
    with serve(lambda _: reply) as url:
        result, warnings = ask(url, metric=metric)

    assert warnings == [result["rejected"]] and "doesn't answer as Prometheus does" in warnings[0]


def test_a_server_that_is_down_is_said_to_be_so(ask):
    with serve(lambda _: None) as url:
        hung_up, _ = ask(url)
    gone, warnings = ask(url)

    assert "didn't answer" in hung_up["rejected"] and "ConnectError" in gone["rejected"]
    assert warnings == [gone["rejected"]]
