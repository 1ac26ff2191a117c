"""The routes behind the dashboard, on a recorded cluster."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.recorded_shop import BAD_URL, LOCAL_FORGE, WORKLOAD, broken_shop, warden
from tests.support.rivals import CODEC, shop_with_rivals
from tests.support.service import client_of, move_clock
from tests.support.stepping import Stepper
from tests.support.storage import open_ledger, put
from tests.support.store_contract import incident as bare_incident
from warden.domain.incidents import Outcome, Stage, Usage
from warden.ledger import actors
from warden.store.leases import holding
from warden.store.records import incident_lease


@pytest.fixture
def service(tmp_path):
    return broken_shop(tmp_path).service(forge=LOCAL_FORGE)


@pytest.fixture
def get(service):
    client = client_of(service)
    return lambda path, **query: client.get(f"/api/{path}", params=query).raise_for_status().json()


def closed(service, name, outcome, *, key=None, hours_ago=0.0, **fields):
    opened = datetime.now(UTC) - timedelta(hours=hours_ago)
    made = bare_incident(name, opened=opened, key=key or name, stage=Stage.CLOSED, outcome=outcome, **fields)
    put(service.fleet.store, made)


def test_the_status_is_that_of_what_runs(get):
    warden("halt", "--reason", "A freeze")

    status = get("status")

    assert (status["engine"], status["models"], status["store"]) == ("rules", [], "sqlite")
    assert status["estates"] == [
        {"name": "default", "namespaces": ["shop"], "cluster": "recorded", "forge": "local"}
    ]
    assert (status["halted"], status["halt"]["reason"]) == (True, "A freeze")


def test_each_claim_points_to_its_own_evidence_with_the_value_marked(service, get):
    incident = Stepper(service.fleet).proposed(WORKLOAD)

    story = get(f"incidents/{incident.id}/story")

    failure, change = story["claims"]
    assert f"{failure['text']} {change['text']}" == incident.summary
    cited = [[story["evidence"][n]["source"].split()[0] for n in each["lines"]] for each in (failure, change)]
    assert cited == [["log", "status"], ["log", "spec"]]
    spans = [span for n in change["lines"] for span in story["evidence"][n]["spans"]]
    assert BAD_URL in [span["text"] for span in spans if span["marked"]]
    quotes = ["".join(span["text"] for span in line["spans"]) for line in story["evidence"]]
    assert quotes == [each["quote"] for each in story["incident"]["evidence"]]


def test_the_timeline_holds_every_entry_in_pages_and_says_who_is_at_work(service, get):
    steps = Stepper(service.fleet)
    incident = steps.diagnosed(WORKLOAD)
    path = f"incidents/{incident.id}/story"
    assert (get(path)["state"], get(path)["active_lane"]) == ("queued", "remediator")
    with holding(service.fleet.store, incident_lease(incident.id), timedelta(minutes=1)):
        assert get(path)["state"] == "running"
    steps.step(incident)

    first = get(path, limit=3)
    timeline = first["timeline"] + get(path, skip=first["next"])["timeline"]

    assert first["state"] == "waiting"
    assert [each["kind"] for each in timeline] == [
        e.kind for e in service.fleet.ledger.of_incident(incident.id)
    ]
    assert {each["lane"] for each in timeline} == {"triage", "diagnostician", "remediator", "fleet"}


def test_a_model_s_tokens_go_to_the_call_that_it_asked_for(service, get):
    closed(service, "a", Outcome.ESCALATED)
    call = {"tool": "read_logs", "arguments": "{}", "rule": "allowed", "reason": "", "drill": False}
    turn = {"model": "m", "input_tokens": 90, "output_tokens": 7, "thinking_tokens": 3}
    ledger = open_ledger()
    for kind, body in (("allow", call), ("model", turn), ("allow", call), ("allow", call)):
        ledger.append("a", actor=actors.agent("diagnostician"), kind=kind, body=body)

    timeline = get("incidents/a/story")["timeline"]

    assert [each["tokens"] for each in timeline] == [0, 100, 100, 0]
    assert [each["seconds"] is not None for each in timeline] == [False, False, True, False]


def test_only_a_workload_s_last_word_asks_for_a_person(service, get):
    review = Stepper(service.fleet).proposed(WORKLOAD)
    closed(service, "old", Outcome.ESCALATED, hours_ago=24 * 30)
    closed(service, "overtaken", Outcome.ESCALATED, key="a", hours_ago=3)
    closed(service, "well", Outcome.NO_ACTION, key="a", hours_ago=2)
    closed(service, "repeated", Outcome.ESCALATED, key="b", hours_ago=3)
    closed(service, "duplicate", Outcome.DISMISSED, key="b", hours_ago=2)
    closed(service, "reverting", Outcome.REVERT_PROPOSED, hours_ago=1)

    first = get("attention", limit=2)
    wanted = first["wanted"] + get("attention", skip=first["next"])["wanted"]

    assert [(each["incident"]["id"], each["need"]) for each in wanted] == [
        (review.id, "review"),
        ("reverting", "revert"),
        ("repeated", "escalation"),
        ("old", "escalation"),
    ]
    assert first["total"] == 4


def test_what_a_person_investigated_by_hand_neither_asks_for_one_nor_hides_an_escalation(tmp_path):
    service = (shop := shop_with_rivals(tmp_path)).service()
    closed(service, "paged", Outcome.ESCALATED, key=f"default {WORKLOAD}", hours_ago=1)
    for name in (WORKLOAD, f"{WORKLOAD}-typo"):
        warden("investigate", name, *shop.flags)

    wanted = client_of(service).get("/api/attention").json()["wanted"]

    assert [each["incident"]["id"] for each in wanted] == ["paged"]
    assert "NAMESPACE/KIND/NAME" in warden("investigate", "shop/web", *shop.flags).stderr


def test_trends_count_by_day_and_invent_nothing_for_an_empty_one(service, get):
    before = datetime.now(UTC) - timedelta(hours=48)
    for name, seconds in (("a", 4), ("b", 10), ("c", 100)):
        proposed, usage = before + timedelta(seconds=seconds), Usage(denials=1, tokens=5, unpriced_calls=1)
        closed(service, name, Outcome.RECOVERED, hours_ago=48, proposed=proposed, usage=usage)
    closed(service, "old", Outcome.FAILED, hours_ago=24 * 20)

    trends = get("trends")

    (busy,) = [day for day in trends["days"] if day["incidents"]]
    assert (len(trends["days"]), busy["date"]) == (14, str(before.date()))
    assert (busy["outcomes"], busy["denials"], busy["unpriced_calls"]) == ({"recovered": 3}, 3, 3)
    assert busy["median_seconds_to_pull_request"] == pytest.approx(10, abs=3)
    assert trends["days"][0]["median_seconds_to_pull_request"] is None
    assert (trends["total"]["tokens"], trends["last_24_hours"]["tokens"]) == (15, 0)


def test_trends_show_a_new_incident_at_once_and_an_older_one_within_a_minute(service, get):
    now = datetime.now(UTC)
    object.__setattr__(service.fleet, "clock", lambda: now)
    assert get("trends")["total"]["incidents"] == 0
    closed(service, "new", Outcome.ESCALATED)
    closed(service, "older", Outcome.RECOVERED, hours_ago=5)
    assert get("trends")["total"]["outcomes"] == {"escalated": 1}

    move_clock(service, minutes=1)

    assert get("trends")["total"]["outcomes"] == {"escalated": 1, "recovered": 1}


def test_calls_are_filtered_and_paged_and_drills_are_marked(service, get):
    incident = Stepper(service.fleet).proposed(WORKLOAD)
    between = datetime.now(UTC).replace(tzinfo=None).isoformat()
    warden("drill")
    every, paged, page = get("calls")["calls"], [], {"next": ""}
    while page["next"] is not None:
        paged += (page := get("calls", limit=4, before=page["next"], agent="", since="", denied=""))["calls"]

    assert paged == every and incident.proposed
    drills = [each for each in every if each["drill"]]
    assert get("calls", denied=True)["calls"] == get("calls", since=between)["calls"] == drills != []
    assert get("calls", estate="default") == get("calls", until=between)
    found = get("calls", agent="remediator", tool="propose_pull_request", rule="allowed")["calls"]
    assert [each["incident"] for each in found] == [incident.id]


def test_the_policy_shows_the_two_tools_that_nobody_holds(get):
    policy = get("policy")

    assert [each["name"] for each in policy["tools"] if not each["held_by"]] == [
        "delete_workload",
        "scale_workload",
    ]
    assert policy["verification"] is None


def test_memory_shows_ranks_and_previews_a_rewind(tmp_path):
    service = shop_with_rivals(tmp_path).service()
    belief = warden("memory", "add", WORKLOAD, "It is the codec", "--fixed-by", CODEC).stdout.split()[0]
    incident = Stepper(service.fleet).proposed(WORKLOAD)
    client = client_of(service)

    (shown,) = client.get("/api/memory").json()["services"]
    preview = client.get(f"/api/memory/{belief}/rewind").json()

    assert [(each["reach"], each["can_confirm"], each["citations"]) for each in shown["beliefs"]] == [
        ("support", False, 1),
        ("inform", True, 0),
    ]
    assert client.get(f"/api/memory/{shown['key']}").json() == shown
    assert (preview["would_change"], preview["decisions"][0]["replay"]["incident"]) == (1, incident.id)


@pytest.mark.parametrize(
    "path", ["incidents/none/story", f"memory/{'0' * 16}", f"memory/{'0' * 16}-1/rewind", "memory/x/rewind"]
)
def test_what_is_not_there_is_not_found(service, path):
    assert client_of(service).get(f"/api/{path}").status_code == 404


@pytest.mark.parametrize("path", ["/calls", "/api/calls"])
def test_a_time_outside_the_calendar_is_a_bad_request(service, path):
    client = client_of(service)
    for query in ({"since": "0001-01-01T00:00+05:00"}, {"until": "9999-12-31T23:00-05:00"}):
        reply = client.get(path, params=query)
        assert reply.status_code == 400 and "outside the calendar" in reply.text
    assert client.get(path, params={"since": "0001-01-01T00:00", "until": "9999-12-31T23:59"}).is_success
