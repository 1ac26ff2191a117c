"""The Responses API, with the real client against a stand-in. Nothing here has met OpenAI."""

import pytest

from tests.support.forge_http import Response
from tests.support.gates import WEB
from tests.support.gemini_standin import GeminiStandIn
from tests.support.models import in_turn, scene_fixture  # noqa: F401
from tests.support.openai_standin import REASONER, OpenAIStandIn, response
from tests.support.recorded_shop import complaint
from warden.agents.engines.openai import default_api
from warden.agents.engines.rules import PLAYBOOKS

REPORT = [("report_diagnosis", {"suspects": ["s1"]})]
QUESTIONS = [("read_logs", WEB), ("read_commits", {})]
CHAT, RESPONSES = "/v1/chat/completions", "/v1/responses"


def paths(server):
    return [each.path for each in server.requests]


def test_an_incident_runs_with_its_effort_and_limit_and_is_metered(scenario):
    settings = {"model_api": "responses", "model_reasoning_effort": "low", "model_max_output_tokens": 900}
    with OpenAIStandIn.serving() as server:
        incident = scenario.incident(server, **settings)

    assert (incident["outcome"], paths(server)) == ("proposed", [RESPONSES] * 2)
    assert {(r.json["reasoning"]["effort"], r.json["max_output_tokens"]) for r in server.requests} == {
        ("low", 900)
    }
    counts = [incident["usage"][f"{part}_tokens"] for part in ("input", "cached", "output", "thinking")]
    assert counts == [200, 80, 40, 60]


@pytest.mark.parametrize("encrypted", [True, False])
def test_earlier_turns_go_back_with_their_reasoning_if_it_can_be_read_again(scenario, encrypted):
    turns = (response(QUESTIONS, text="Looking.", encrypted=encrypted), response([], encrypted=encrypted))
    with OpenAIStandIn.serving(diagnostician=in_turn(*turns, then=PLAYBOOKS["diagnostician"])) as server:
        assert scenario.incident(server, model_api="responses")["outcome"] == "proposed"

    thought = ["reasoning"] if encrypted else []
    calls, outputs = ["function_call"] * 2, ["function_call_output"] * 2
    sent = [item.get("phase") or item.get("type", "user") for item in server.requests[2].json["input"]]
    assert sent == ["user", *thought, "commentary", *calls, *outputs, *thought, "final_answer", "user"]
    assert "ERROR" in str(server.results["read_logs"]) and "Tidy" in str(server.results["read_commits"])


def test_openai_itself_gets_the_responses_api_and_other_servers_chat():
    hosts = ("api.openai.com", "eu.api.openai.com", "127.0.0.1", "gateway.example.test", "notopenai.com")

    assert list(map(default_api, hosts)) == ["responses", "responses", "chat", "chat", "chat"]


def test_a_model_that_refuses_tools_in_chat_is_asked_through_responses_from_then_on(scenario):
    with OpenAIStandIn.serving(diagnostician=in_turn(QUESTIONS, then=PLAYBOOKS["diagnostician"])) as server:
        incident = scenario.incident(server, model=REASONER)

    assert (incident["outcome"], incident["usage"]["model_calls"]) == ("proposed", 3)
    assert paths(server) == [CHAT, RESPONSES, RESPONSES, RESPONSES]


def test_chat_can_be_insisted_on_and_takes_the_effort_too(scenario):
    with OpenAIStandIn.serving() as server:
        failure, line = scenario.failure(server, model=REASONER, model_api="chat")
        incident = scenario.incident(server, model=REASONER, model_api="chat", model_reasoning_effort="none")

    assert failure == "bad_request" and "/v1/responses" in line
    assert (incident["outcome"], set(paths(server))) == ("proposed", {CHAT})


def test_gemini_refuses_a_setting_that_it_would_ignore(scenario):
    with GeminiStandIn.serving() as server:
        assert "for the openai engine" in complaint(scenario.run(server, model_reasoning_effort="low"), 2)


def incomplete(reason):
    return response(REPORT, status="incomplete", incomplete_details={"reason": reason})


def failed(code):
    return response([], status="failed", output=[], error={"code": code, "message": "No."})


BAD_ANSWERS = {
    "cut": (incomplete("max_output_tokens"), "truncated", 1),
    "filtered": (incomplete("content_filter"), "safety_stop", 1),
    "cancelled": (response(REPORT, status="cancelled"), "bad_reply", 1),
    "refusal": (response(REPORT, content=[{"type": "refusal", "refusal": "No."}]), "safety_stop", 1),
    "not JSON arguments": (response([*REPORT, ("read_commits", "{commit: 1")]), "malformed_call", 1),
    "no output": (response([], output=[]), "empty_reply", 1),
    "a web page": (Response(200, b"<html>"), "bad_reply", 1),
    "server error": (failed("server_error"), "unavailable", 3),
}


@pytest.mark.parametrize(("answer", "failure", "attempts"), BAD_ANSWERS.values(), ids=BAD_ANSWERS)
def test_a_bad_answer_has_a_name_and_none_of_its_calls_runs(scenario, answer, failure, attempts):
    with OpenAIStandIn.serving(diagnostician=lambda *_: answer) as server:
        assert (scenario.failure(server, model_api="responses")[0], len(server.requests)) == (
            failure,
            attempts,
        )
