"""What /openapi.json promises, and that the replies keep to it."""

from pathlib import Path

import jsonschema
import pytest
from fastapi.testclient import TestClient

from tests.support.recorded_shop import LOCAL_FORGE, alertmanager_body, broken_shop
from tests.support.schemas import fields_and_values, shape
from tests.support.service import client_of, drain

PROMISED = Path(__file__).parents[2] / "samples/format-1/api.txt"


@pytest.fixture
def service(tmp_path):
    return broken_shop(tmp_path).service(forge=LOCAL_FORGE)


@pytest.fixture
def client(service):
    return client_of(service)


@pytest.fixture
def document(client):
    return client.get("/openapi.json").json()


def promises(document):
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            name, schemes = (
                operation["operationId"],
                [name for each in operation["security"] for name in each],
            )
            yield f"{name}: {method.upper()} {path} by {' or '.join(schemes) or 'anyone'}"
            for each in operation.get("parameters", ()):
                yield f"{name}({each['name']}): {shape(each['schema'])}"
            for status, reply in {"body": operation.get("requestBody", {}), **operation["responses"]}.items():
                for kind, content in reply.get("content", {}).items() if "X" not in status else ():
                    yield f"{name} {status}: {kind} {shape(content.get('schema', {}))}"
    yield from fields_and_values(document["components"]["schemas"])


def test_every_promise_is_kept(document):
    assert set(PROMISED.read_text().splitlines()) - set(promises(document)) == set()


def test_no_name_gives_away_a_module_or_is_used_twice(document):
    names = [each["operationId"] for path in document["paths"].values() for each in path.values()]

    assert len(names) == len(set(names))
    assert [each for each in document["components"]["schemas"] if not each.isalnum()] == []


def test_every_reply_but_the_receipt_and_the_metrics_is_typed(document):
    untyped = [
        path
        for path, operations in document["paths"].items()
        for operation in operations.values()
        for reply in operation["responses"].values()
        if "$ref" not in reply["content"].get("application/json", {}).get("schema", {})
    ]

    assert untyped == ["/metrics", "/api/incidents/{incident_id}/receipt"]


def test_the_replies_are_as_described(service, client, document):
    def check(method, path, body=None, **values):
        reply = client.request(method, path.format(**values), json=body)
        described, status = document["paths"][path][method]["responses"], str(reply.status_code)
        content = (described.get(status) or described[f"{status[0]}XX"])["content"]
        jsonschema.validate(reply.json(), content["application/json"]["schema"] | document)
        return reply.status_code

    for path, expected in (("/alerts", [202, 400]), ("/pubsub/push", [202, 200])):
        assert [check("post", path, each) for each in (alertmanager_body(), {"a": 1})] == expected
    drain(service)
    (incident,) = service.fleet.store.incidents(9)
    assert [check("post", each) for each in ("/sweep", "/pubsub/work", "/forge/webhook")] == [200, 404, 401]
    for path, operations in document["paths"].items():
        if "get" in operations and not any(each in path for each in ("/metrics", "/receipt", "/memory/")):
            assert check("get", path, incident_id=incident.id) == 200, path


def test_a_bug_is_an_error_like_any_other_and_quotes_nothing(service, client, monkeypatch):
    monkeypatch.setattr(type(service.fleet.store), "alert_count", lambda _: {}["internal"])

    reply = TestClient(client.app, "http://127.0.0.1", raise_server_exceptions=False).get("/api/status")

    assert reply.status_code == 500 and "log" in reply.json()["error"] and "internal" not in reply.text
    with pytest.raises(KeyError):  # for the server to log
        client.get("/api/status")
