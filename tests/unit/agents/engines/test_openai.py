"""The real client against a stand-in. Nothing here has met OpenAI."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from tests.support.forge_http import Response, json_response
from tests.support.models import in_turn, scene_fixture  # noqa: F401
from tests.support.openai_standin import API_KEY, OpenAIStandIn, reply
from tests.support.recorded_shop import complaint
from warden.agents.engines.openai import limit_field
from warden.agents.engines.retries import retry_after
from warden.agents.engines.rules import PLAYBOOKS

REPORT = [("report_diagnosis", {"suspects": ["s1"]})]


def refused(status, code=None, kind="invalid_request_error", headers=None):
    error = {"message": f"No, with\n{API_KEY}.", "type": kind, "param": None, "code": code}
    return json_response(status, {"error": error}, headers)


def test_each_agent_s_model_gets_the_key_and_the_output_limit(scenario):
    with OpenAIStandIn.serving() as server:
        scenario.incident(server, models={"diagnostician": "large"}, model_max_output_tokens=900)

    assert [(r.json["model"], r.json["max_tokens"], r.headers["authorization"]) for r in server.requests] == [
        ("large", 900, f"Bearer {API_KEY}"),
        ("small", 900, f"Bearer {API_KEY}"),
    ]
    assert limit_field("api.openai.com") == "max_completion_tokens"


def test_a_local_server_needs_no_key_and_may_be_named_by_the_usual_variable(scenario, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")

    with OpenAIStandIn.serving() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        assert scenario.incident(server, model_url=None)["outcome"] == "proposed"

    assert not any("authorization" in each.headers for each in server.requests)


def test_a_key_in_the_settings_wins_over_the_variable(scenario, tmp_path):
    (tmp_path / "key").write_text("dummy-key-in-a-file\n")

    with OpenAIStandIn.serving() as server:
        scenario.incident(server, model_api_key=f"file:{tmp_path / 'key'}")

    assert {each.headers["authorization"] for each in server.requests} == {"Bearer dummy-key-in-a-file"}


@pytest.mark.parametrize(("setting", "remedy"), [("model", "Add --model"), ("model_url", "Set --model-url")])
def test_there_is_no_default_model_or_address(scenario, setting, remedy):
    with OpenAIStandIn.serving() as server:
        assert remedy in complaint(scenario.run(server, **{setting: None}), 2)


BAD_ANSWERS = {
    "filtered": (reply(REPORT, "content_filter"), "safety_stop", 1),
    "refusal": (reply([], refusal="I can't help."), "safety_stop", 1),
    "filtered prompt": (refused(400, "content_filter"), "safety_stop", 1),
    "cut in a call": (reply([("report_diagnosis", '{"susp')], "length"), "truncated", 1),
    "not JSON arguments": (reply([*REPORT, ("read_commits", "{commit: 1")]), "malformed_call", 1),
    "a list of arguments": (reply([("read_commits", "[]")]), "malformed_call", 1),
    "half a character": (reply([("read_commits", '{"commit": "\\ud800"}')]), "malformed_call", 1),
    "blank": (reply([], content="\n"), "empty_reply", 1),
    "no choices": (json_response(200, {"choices": []}), "empty_reply", 1),
    "a web page": (Response(200, b"<html>"), "bad_reply", 1),
    "too long": (refused(400, "context_length_exceeded"), "bad_request", 1),
    "bad key": (refused(401, "invalid_api_key"), "bad_credential", 1),
    "country": (refused(403, "unsupported_country_region_territory"), "wrong_location", 1),
    "no such model": (refused(404, "model_not_found"), "unknown_model", 1),
    "no such path": (Response(404, b"404 page not found"), "unknown_model", 1),
    "no credit": (refused(429, "insufficient_quota", "insufficient_quota"), "no_credit", 1),
    "rate limit": (refused(429, "rate_limit_exceeded", "tokens"), "rate_limited", 3),
    "a wait over the cap": (refused(429, headers={"Retry-After": "61"}), "rate_limited", 1),
    "server error": (refused(500), "unavailable", 3),
    "hung up": (None, "unavailable", 3),
}


@pytest.mark.parametrize(("answer", "failure", "attempts"), BAD_ANSWERS.values(), ids=BAD_ANSWERS)
def test_a_bad_answer_has_a_name(scenario, answer, failure, attempts):
    with OpenAIStandIn.serving(diagnostician=lambda *_: answer) as server:
        assert (scenario.failure(server)[0], len(server.requests)) == (failure, attempts)


def test_retry_after_is_honoured(scenario):
    answers = (refused(429, headers={"Retry-After": "12"}), refused(503, headers={"Retry-After-Ms": "4000"}))

    with OpenAIStandIn.serving(diagnostician=in_turn(*answers, then=PLAYBOOKS["diagnostician"])) as server:
        assert (scenario.incident(server)["outcome"], scenario.waits) == ("proposed", [12, 4])


def test_retry_after_may_be_a_date_or_nonsense():
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)

    assert retry_after({"retry-after": tomorrow}) == pytest.approx(86400, rel=0.01)
    assert {retry_after({"retry-after": said}) for said in ("", "soon", "nan", "inf")} == {None}
