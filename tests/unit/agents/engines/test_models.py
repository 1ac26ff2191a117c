"""What holds for both model engines: metering, budgets, outages and the fallback."""

import json
import subprocess
import sys
import threading
from itertools import chain

import pytest
from google.genai import types
from prometheus_client import REGISTRY

from tests.support import gemini_standin, openai_standin
from tests.support.forge_http import json_response
from tests.support.gates import WEB, copy_manifests
from tests.support.models import STANDINS, in_turn, scene_fixture  # noqa: F401
from tests.support.openai_standin import USAGE, OpenAIStandIn
from tests.support.recorded_shop import ERROR, WORKLOAD, alertmanager_body, complaint, incidents
from tests.support.service import client_of, drain, move_clock
from tests.support.storage import open_ledger
from warden.agents.engines.prices import list_prices
from warden.agents.engines.rules import PLAYBOOKS
from warden.domain.incidents import Outcome
from warden.forge.local import LocalForge
from warden.proposals.messages import message_of

both = pytest.mark.parametrize("standin", STANDINS.values(), ids=STANDINS)
PRICES = {"small": {"input": 2, "cached_input": 1, "output": 10}}
COST_OF_A_REPLY = (60 * 2 + 40 * 1 + 50 * 10) / 1e6
DOWN = json_response(503, {"error": {"message": "Overloaded."}})
NO_CREDIT = json_response(402, {"error": {"message": "Pay."}})
# Far more than a request's estimate, so that a budget can fall between the two.
LARGE = {"prompt_tokens": 10_000, "completion_tokens": 1000, "total_tokens": 11_000}


def entries(incident, kind):
    return [entry.body for entry in open_ledger().of_incident(incident["id"]) if entry.kind == kind]


@both
def test_an_ordinary_incident_is_two_metered_calls_behind_the_same_gate(scenario, standin):
    with standin.serving() as model:
        incident = scenario.incident(model, model="small", prices=PRICES)

    assert (incident["outcome"], incident["failure"], incident["fallback"]) == ("proposed", None, None)
    assert STANDINS[incident["engine"]] is standin
    assert (incident["cause"]["commit"], len(scenario.shop.branches())) == (scenario.shop.culprit, 2)
    kinds = {"input_tokens": 100, "cached_tokens": 40, "output_tokens": 20, "thinking_tokens": 30}
    assert incident["usage"] | {"seconds": 0} == {kind: 2 * count for kind, count in kinds.items()} | {
        "tool_calls": 6,
        "denials": 0,
        "model_calls": 2,
        "tokens": 300,
        "estimated": False,
        "cost_usd": pytest.approx(2 * COST_OF_A_REPLY),
        "seconds": 0,
    }
    call = {"engine": incident["engine"], "model": "small", "estimated": False, "failure": None, **kinds}
    assert entries(incident, "model") == 2 * [call | {"cost_usd": pytest.approx(COST_OF_A_REPLY)}]


@both
def test_follow_ups_are_answered_and_a_tool_that_isn_t_held_is_denied(scenario, standin):
    asked = [("read_logs", WEB), ("delete_workload", WEB), ("read_commits", {})]

    with standin.serving(diagnostician=in_turn(asked, then=PLAYBOOKS["diagnostician"])) as model:
        incident = scenario.incident(model)

    assert (incident["outcome"], incident["usage"]["denials"]) == ("proposed", 1)
    assert ERROR in str(model.results["read_logs"]) and "Tidy" in str(model.results["read_commits"])
    assert model.results["delete_workload"]["rule"] == "manifest"


@both
def test_plain_text_gets_one_nudge(scenario, standin):
    with standin.serving(diagnostician=lambda *_: []) as stubborn:
        assert (scenario.failure(stubborn)[0], len(stubborn.requests)) == ("no_result", 2)
    with standin.serving(diagnostician=in_turn([], then=PLAYBOOKS["diagnostician"])) as model:
        assert scenario.incident(model)["outcome"] == "proposed"

    assert b"Call a tool" in model.requests[1].content


@pytest.mark.parametrize(
    ("engine", "reply", "ending"),
    [("gemini", gemini_standin.reply, "MAX_TOKENS"), ("openai", openai_standin.reply, "length")],
)
def test_a_cut_reply_that_holds_the_proposal_opens_nothing(scenario, engine, reply, ending):
    def cut(*asked):
        return reply(PLAYBOOKS["remediator"](*asked), ending)

    with STANDINS[engine].serving(remediator=cut) as model:
        failure, line = scenario.failure(model)

    assert failure == "truncated" and "model_max_output_tokens" in line


@both
def test_a_model_that_never_answers_meets_the_deadline_and_is_counted(scenario, standin):
    is_over = threading.Event()

    def silent(*_):
        is_over.wait(60)

    with standin.serving(diagnostician=silent) as model:
        (incident,) = incidents(scenario.run(model, "--json", model_timeout_seconds=0.05))
        is_over.set()

    (call,) = entries(incident, "model")
    assert (incident["outcome"], incident["failure"], scenario.waits) == ("failed", "timeout", [])
    assert (call["failure"], call["estimated"]) == ("timeout", True) and call["input_tokens"] > 0


@both
def test_show_prompts_prints_what_goes_over_the_wire(scenario, standin):
    with standin.serving() as model:
        shown = scenario.run(model, "--show-prompts", "--json").stderr
        assert model.requests == []
        scenario.run(model)

    prompts = []
    for prompt in shown.split("=== To the ")[1:]:
        system, _, rest = prompt.partition("\n--- system\n")[2].partition("\n--- tools\n")
        tools, _, said = rest.partition("\n--- user\n")
        declared = [json.loads(tool) for tool in tools.splitlines()]
        offered = [(d["name"], d["description"], d["parameters_json_schema"]) for d in declared]
        prompts.append(([system, said.partition("\n\n")[0]], offered))
    assert len(prompts) == 2 and prompts == [on_the_wire(each.json) for each in model.requests]


def on_the_wire(body):
    if "messages" in body:
        functions = (tool["function"] for tool in body["tools"])
        offered = [(each["name"], each["description"], each["parameters"]) for each in functions]
        return [message["content"] for message in body["messages"]], offered
    texts = [
        part["text"] for each in (body["systemInstruction"], *body["contents"]) for part in each["parts"]
    ]
    declared = chain(*(types.Tool.model_validate(tool).function_declarations for tool in body["tools"]))
    return texts, [(each.name, each.description, each.parameters_json_schema) for each in declared]


@pytest.mark.parametrize("usage", [None, dict.fromkeys(LARGE, 0)], ids=["missing", "zero"])
def test_a_missing_count_is_estimated_and_an_unknown_price_is_unknown(scenario, usage):
    with OpenAIStandIn.serving(usage=usage) as model:
        used = scenario.incident(model)["usage"]
        sent = sum(len(each.content) for each in model.requests)
        text = scenario.run(model).stdout

    assert (used["estimated"], used["cost_usd"]) == (True, None)
    assert sent / 4 < used["input_tokens"] < sent / 2 and used["output_tokens"] > 0
    assert f"2 model calls, about {used['tokens']} tokens, an unknown cost" in text


def test_tokens_that_show_only_in_the_total_are_thinking(scenario):
    with OpenAIStandIn.serving(usage=USAGE | {"total_tokens": 1150}) as model:
        used = scenario.incident(model)["usage"]

    assert (used["tokens"], used["thinking_tokens"]) == (2300, 2060)


def test_list_prices_apply_until_overridden_and_one_unpriced_call_makes_the_sum_unknown(scenario):
    def cost(**settings):
        (incident,) = incidents(scenario.run(model, "--json", model="gemini-3.5-flash", **settings))
        return incident["usage"]["cost_usd"]

    listed = list_prices()["gemini-3.5-flash"]
    with OpenAIStandIn.serving() as model:
        assert cost() == pytest.approx(
            2e-6 * (60 * listed.input + 40 * listed.cached_input + 50 * listed.output)
        )
        assert cost(prices={"gemini-3.5-flash": {"input": 1, "output": 0}}) == pytest.approx(200e-6)
        assert cost(models={"remediator": "other"}) is None


def test_a_budget_in_dollars_needs_every_model_s_price(scenario):
    with OpenAIStandIn.serving() as model:
        result = scenario.run(model, prices=PRICES, models={"verifier": "other"}, budget={"daily_usd": 5})

    assert "other has no price" in complaint(result, 2)


def test_a_request_too_large_for_the_manifest_s_budget_is_never_sent(scenario, tmp_path):
    manifests = copy_manifests(tmp_path / "m", "diagnostician", "tokens: 60000", "tokens: 300")

    with OpenAIStandIn.serving() as model:
        incident = scenario.incident(model, manifests=str(manifests))

    assert (incident["outcome"], model.requests) == ("escalated", [])
    assert "300 tokens" in incident["cause"]["summary"]


def served(scenario, model, **settings):
    service = scenario.shop.service(**scenario.settings(model, **settings))
    service.intake.accept(json.dumps(alertmanager_body()).encode())
    drain(service)
    return service


def latest(service):
    return service.fleet.store.incidents(1)[0]


@pytest.mark.parametrize(
    ("budget", "limit", "calls"),
    [
        ("incident_tokens", 11_100, 1),  # the second request wouldn't fit
        ("incident_tokens", 21_000, 2),  # its reply goes over, so the proposal in it doesn't run
        ("incident_usd", 0.0001, 0),
        ("incident_usd", 0.05, 2),
    ],
)
def test_an_incident_s_budget_is_checked_before_and_after_each_call(scenario, budget, limit, calls):
    with OpenAIStandIn.serving(usage=LARGE) as model:
        incident = latest(served(scenario, model, prices=PRICES, budget={budget: limit}))

    assert (incident.outcome, incident.usage.tokens) == (Outcome.ESCALATED, 11_000 * calls)
    assert (len(model.requests), scenario.shop.branches()) == (calls, ["main"])
    assert f"`budget.{budget}`" in incident.summary


@pytest.mark.parametrize(("budget", "limit"), [("daily_tokens", 22_100), ("daily_usd", 0.0601)])
def test_the_day_s_budget_counts_earlier_incidents_for_a_day(scenario, budget, limit):
    settings = {"prices": PRICES, "budget": {budget: limit}}
    with OpenAIStandIn.serving(usage=LARGE) as model:
        assert scenario.run(model, **settings).exit_code == 0
        service = served(scenario, model, **settings)
        assert (latest(service).outcome, len(model.requests)) == (Outcome.ESCALATED, 2)
        assert f"`budget.{budget}`" in latest(service).summary

        move_clock(service, hours=25)
        left = service.fleet.budget.allowances(latest(service), service.fleet.store, service.fleet.clock())

    assert [each.left for each in left if budget in each.when_spent] == [limit]


def test_investigate_counts_its_own_earlier_steps_toward_the_day(scenario):
    with OpenAIStandIn.serving(usage=LARGE) as model:
        incident = scenario.incident(model, budget={"daily_tokens": 11_100})

    assert (incident["outcome"], len(model.requests)) == ("escalated", 1)


def test_serve_tries_a_model_that_is_down_again_and_no_sooner_than_it_asks(scenario):
    busy = json_response(429, {}, {"Retry-After": "300"})
    script = in_turn(DOWN, DOWN, DOWN, busy, then=PLAYBOOKS["diagnostician"])

    with OpenAIStandIn.serving(diagnostician=script) as model:
        service, seen = served(scenario, model), []
        for seconds in (-60, 120, 150, 200):
            move_clock(service, seconds=seconds)
            drain(service)
            seen.append((len(model.requests), latest(service).failure, latest(service).outcome))

    waiting = (4, "rate_limited", None)
    assert seen == [(3, "unavailable", None), waiting, waiting, (6, None, Outcome.PROPOSED)]


def test_serve_doesn_t_try_exhausted_credit_again(scenario):
    with OpenAIStandIn.serving(diagnostician=lambda *_: NO_CREDIT) as model:
        incident = latest(served(scenario, model))

    assert (incident.outcome, incident.failure, len(model.requests)) == (Outcome.FAILED, "no_credit", 1)


@pytest.mark.parametrize(
    ("agent", "stage", "decider"),
    [("diagnostician", "diagnose", "rules"), ("remediator", "remediate", "openai")],
)
def test_a_fallback_shows_in_the_json_the_text_and_the_ledger(scenario, agent, stage, decider):
    cut = openai_standin.reply([], "length")
    with OpenAIStandIn.serving(**{agent: lambda *_: cut}) as model:
        incident = scenario.incident(model, fallback="rules")
        calls = len(model.requests)
        text = scenario.run(model, fallback="rules").stdout

    fallback = incident["fallback"]
    assert (incident["outcome"], incident["engine"], incident["failure"]) == ("proposed", decider, None)
    assert (fallback["engine"], fallback["stage"], fallback["failure"]) == ("openai", stage, "truncated")
    assert incident["usage"]["tokens"] == 150 * calls == {"rules": 150, "openai": 300}[decider]
    assert entries(incident, "fallback") == [fallback]
    assert "rules engine took over" in incident["warnings"][0] and incident["warnings"][0] in text


def test_a_fallback_shows_in_the_pull_request_messages_metrics_and_dashboard(scenario, monkeypatch):
    def counted():
        return REGISTRY.get_sample_value(
            "warden_fallbacks_total", {"engine": "openai", "failure": "no_credit"}
        )

    proposals, propose, before = [], LocalForge.propose, counted() or 0
    monkeypatch.setattr(LocalForge, "propose", lambda *given: proposals.append(given[1]) or propose(*given))

    with OpenAIStandIn.serving(diagnostician=lambda *_: NO_CREDIT) as model:
        service = served(scenario, model, fallback="rules")

    incident = latest(service)
    message = message_of(incident, "outcome", message_id="1", now=incident.opened, public_url=None)
    assert (incident.engine, len(model.requests), counted()) == ("rules", 1, before + 1)
    assert "rules engine took over" in proposals[0].body
    assert "rules engine took over" in client_of(service).get("/").text
    assert "By rules, since openai failed" in message.cause


def test_rules_imports_no_model_engine(scenario):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "warden",
        "investigate",
        WORKLOAD,
        *scenario.shop.flags,
    ]

    run = subprocess.run(command, capture_output=True, text=True, check=True)

    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "warden.agents.engines.rules" in imported
    assert not imported & {"openai", "warden.agents.engines.gemini"}
