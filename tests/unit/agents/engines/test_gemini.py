"""The real client against a stand-in. Nothing here has met the real service."""

import google.auth
import pytest
from google.oauth2.credentials import Credentials

from tests.support.forge_http import Response, json_response
from tests.support.gemini_standin import API_KEY, GeminiStandIn, reply
from tests.support.models import in_turn, scene_fixture  # noqa: F401
from tests.support.recorded_shop import complaint
from warden.agents.engines.prices import list_prices
from warden.agents.engines.rules import PLAYBOOKS

REPORT = [("report_diagnosis", {"suspects": ["s1"]})]


@pytest.fixture
def vertex(scenario, monkeypatch):
    monkeypatch.setenv("GOOGLE_GENAI_USE_ENTERPRISE", "true")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "shop-project")


@pytest.fixture
def identity(vertex, monkeypatch):
    monkeypatch.setattr(google.auth, "default", lambda **_: (Credentials("dummy-token"), None))


def ended(reason, **more):
    return json_response(200, {"candidates": [{"finishReason": reason, **more}]})


def refused(code, status, message=f"No, with\n{API_KEY}.", **details):
    typed = [{"@type": f"type.googleapis.com/google.rpc.{kind}", **each} for kind, each in details.items()]
    error = {"code": code, "status": status, "message": message, "details": typed}
    return json_response(code, {"error": error})


def over_quota(quota, delay="7s"):
    message = "You exceeded your current quota, please check your plan and billing details."
    violations = {"violations": [{"quotaId": f"GenerateRequests{quota}PerProjectPerModel-FreeTier"}]}
    return refused(
        429, "RESOURCE_EXHAUSTED", message, QuotaFailure=violations, RetryInfo={"retryDelay": delay}
    )


def test_each_agent_s_model_gets_the_key_and_the_output_limit(scenario):
    with GeminiStandIn.serving() as gemini:
        scenario.incident(gemini, models={"remediator": "lite"}, model_max_output_tokens=900)

    assert [(each.target, each.headers["x-goog-api-key"]) for each in gemini.requests] == [
        ("/v1beta/models/gemini-3.8-flash:generateContent", API_KEY),
        ("/v1beta/models/lite:generateContent", API_KEY),
    ]
    assert {each.json["generationConfig"]["maxOutputTokens"] for each in gemini.requests} == {900}
    assert "gemini-3.8-flash" in list_prices()  # or a budget in dollars would refuse the default
    assert not any("labels" in each.json for each in gemini.requests)  # only Vertex takes them


def test_vertex_gets_the_machines_credential_and_not_the_key(scenario, identity):
    with GeminiStandIn.serving() as gemini:
        assert scenario.incident(gemini, model="gemini-x")["outcome"] == "proposed"

    path = "/v1beta1/projects/shop-project/locations/global/publishers/google/models/gemini-x:generateContent"
    assert {
        (r.target, r.headers["authorization"], r.headers.get("x-goog-api-key")) for r in gemini.requests
    } == {(path, "Bearer dummy-token", None)}


def test_a_model_that_vertex_doesn_t_serve_there_names_the_location(scenario, identity, monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west1")

    with GeminiStandIn.serving(diagnostician=lambda *_: refused(404, "NOT_FOUND")) as gemini:
        failure, line = scenario.failure(gemini)

    assert failure == "wrong_location"
    assert "europe-west1" in line and "GOOGLE_CLOUD_LOCATION" in line


def test_missing_vertex_credentials_fail_the_incident(scenario, vertex):
    with GeminiStandIn.serving() as gemini:
        assert scenario.failure(gemini)[0] == "bad_credential"

    assert gemini.requests == []


def test_with_no_credential_named_nothing_starts(scenario, monkeypatch):
    with GeminiStandIn.serving() as gemini:
        monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
        assert "Set GOOGLE_CLOUD_PROJECT" in complaint(scenario.run(gemini), 2)
        monkeypatch.delenv("GOOGLE_GENAI_USE_VERTEXAI")
        monkeypatch.delenv("GEMINI_API_KEY")
        assert "Set GEMINI_API_KEY" in complaint(scenario.run(gemini), 2)


BAD_ANSWERS = {
    "safety": (ended("SAFETY"), "safety_stop", 1),
    "safety after a call": (reply(REPORT, "SAFETY"), "safety_stop", 1),
    "blocked prompt": (json_response(200, {"promptFeedback": {"blockReason": "OTHER"}}), "safety_stop", 1),
    "cut while thinking": (ended("MAX_TOKENS", content={"role": "model"}), "truncated", 1),
    "cut after a call": (reply(REPORT, "MAX_TOKENS"), "truncated", 1),
    "malformed call": (ended("MALFORMED_FUNCTION_CALL"), "malformed_call", 1),
    "malformed reply": (ended("MALFORMED_RESPONSE"), "malformed_call", 1),
    "cut, to be continued": (reply(REPORT, "CONTINUATION"), "truncated", 1),
    "filtered": (ended("ESCALATION"), "safety_stop", 1),
    "restricted account": (ended("PUP_LIMITED_DISABLED"), "bad_credential", 1),
    "unsigned thought": (ended("MISSING_THOUGHT_SIGNATURE"), "bad_request", 1),
    "no parts": (ended("STOP"), "empty_reply", 1),
    "no candidates": (json_response(200, {}), "empty_reply", 1),
    "not JSON": (Response(200, b"<html>"), "bad_reply", 1),
    "bad request": (refused(400, "INVALID_ARGUMENT"), "bad_request", 1),
    "bad key": (
        refused(400, "INVALID_ARGUMENT", ErrorInfo={"reason": "API_KEY_INVALID"}),
        "bad_credential",
        1,
    ),
    "no role": (refused(403, "PERMISSION_DENIED"), "bad_credential", 1),
    "country": (
        refused(400, "FAILED_PRECONDITION", "User location is not supported for the API use."),
        "wrong_location",
        1,
    ),
    "no such model": (refused(404, "NOT_FOUND"), "unknown_model", 1),
    "prepaid": (refused(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."), "no_credit", 1),
    "day's quota": (over_quota("PerDay"), "no_credit", 1),
    "minute's quota": (over_quota("PerMinute"), "rate_limited", 3),
    "a wait over the cap": (over_quota("PerMinute", "61s"), "rate_limited", 1),
    "overloaded": (refused(503, "UNAVAILABLE"), "unavailable", 3),
    "a proxy's page": (Response(502, b"<html>"), "unavailable", 3),
    "hung up": (None, "unavailable", 3),
}


@pytest.mark.parametrize(("answer", "failure", "attempts"), BAD_ANSWERS.values(), ids=BAD_ANSWERS)
def test_a_bad_answer_has_a_name(scenario, answer, failure, attempts):
    with GeminiStandIn.serving(diagnostician=lambda *_: answer) as gemini:
        assert (scenario.failure(gemini)[0], len(gemini.requests)) == (failure, attempts)


def test_retry_info_and_retry_after_are_honoured(scenario):
    answers = (over_quota("PerMinute", "7.5s"), json_response(503, {}, {"Retry-After": "9"}))

    with GeminiStandIn.serving(diagnostician=in_turn(*answers, then=PLAYBOOKS["diagnostician"])) as gemini:
        assert (scenario.incident(gemini)["outcome"], scenario.waits) == ("proposed", [7.5, 9])
