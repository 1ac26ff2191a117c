import copy
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.support.forge_git import git
from tests.support.memory_contract import MemoryContract, remember
from tests.support.recorded_shop import (
    BAD_URL,
    GOOD_URL,
    LOCAL_FORGE,
    POD,
    WORKLOAD,
    alertmanager_body,
    broken_shop,
    complaint,
    heal,
    incidents,
    warden,
)
from tests.support.rivals import ADDRESS, CODEC, shop_with_rivals
from tests.support.service import client_of, drain, move_clock
from tests.support.stepping import Stepper, page
from tests.support.storage import open_ledger
from warden.domain.beliefs import Origin
from warden.domain.incidents import Outcome, Sign
from warden.incidents.memory_lookup import MemoryLookup
from warden.memory.lessons import lessons
from warden.memory.memory import Memory
from warden.settings import home
from warden.store.sqlite_chains import SqliteChains

FILE = "k8s/web.yaml"


class TestOnSqlite(MemoryContract):
    @pytest.fixture
    def connect(self, tmp_path):
        return lambda: SqliteChains(tmp_path / "ledger.db")


def listed(*arguments):
    return json.loads(warden("memory", "list", *arguments, "--json").stdout)["beliefs"]


def add(*arguments):
    result = warden("memory", "add", WORKLOAD, *arguments)
    assert result.exit_code == 0, result.output
    return result.stdout.split()[0]


def investigated(shop):
    return incidents(warden("investigate", WORKLOAD, *shop.flags, "--json"))[0]


def rewound(belief):
    found = json.loads(warden("memory", "rewind", belief, "--json").stdout)["decisions"]
    return [(each["incident"], each["question"], each["would_change"]) for each in found]


def test_a_recurring_fault_cites_its_earlier_fix(tmp_path):
    shop = broken_shop(tmp_path)
    steps, broken = Stepper(shop.fleet(forge=LOCAL_FORGE)), copy.deepcopy((shop.objects, shop.logs))
    first = steps.proposed(WORKLOAD)
    assert "Before:" not in page(first)
    git(shop.repo, "pull", shop.bare(), first.pull_request.branch)
    git(shop.repo, "push", shop.bare(), "HEAD:main")
    heal(shop, GOOD_URL)
    assert steps.wait(first, 300).outcome is Outcome.RECOVERED

    shop.commit("Again", {FILE: (shop.repo / FILE).read_text().replace(GOOD_URL, BAD_URL)})
    git(shop.repo, "push", shop.bare(), "HEAD:main")
    shop.objects, shop.logs = broken
    shop.save()

    assert f"**Before:** seen on {first.opened.day} {first.opened:%b}, fixed by #1" in page(
        steps.proposed(WORKLOAD)
    )


def test_an_earlier_failure_is_told_only_where_it_is_alike_and_there_is_no_fix(tmp_path):
    fixable, unclear = broken_shop(tmp_path / "a"), shop_with_rivals(tmp_path / "b")
    assert [investigated(shop)["remembered"] for shop in (fixable, fixable, unclear)] == [[], [], []]
    unclear.object("Pod", POD)["status"]["containerStatuses"][0]["restartCount"] = 40
    unclear.save()

    (told,) = investigated(unclear)["remembered"]

    assert told["headline"].startswith("failed on")


def test_a_rejection_is_remembered_and_told(tmp_path):
    shop = broken_shop(tmp_path)
    steps = Stepper(shop.fleet(forge=LOCAL_FORGE))
    first = steps.proposed(WORKLOAD)
    steps.estate.forge.close(first.pull_request.number, "No.")
    assert steps.step(first).outcome is Outcome.REJECTED

    (told,) = investigated(shop)["remembered"]

    assert told["headline"].endswith("when a person rejected #1") and told["rank"] == "confirmed"


def test_a_note_reaches_the_pull_request_as_text_and_without_its_secret(tmp_path):
    shop = broken_shop(tmp_path)
    add("Ask @payments `first`\n# password=hunter2-xyz")

    body = page(Stepper(shop.fleet(forge=LOCAL_FORGE)).proposed(WORKLOAD))

    (line,) = [each for each in body.splitlines() if "Ask @payments" in each]
    assert line.startswith("**Before:** an operator noted on") and "``" in line
    assert "hunter2" not in body + json.dumps(listed())
    assert "Ask @payments" in warden("investigate", WORKLOAD, *shop.flags).stdout


def test_a_person_s_word_settles_rivals_as_a_draft_and_a_rewind_shows_it(tmp_path):
    shop = shop_with_rivals(tmp_path)
    before = investigated(shop)
    assert before["cause"]["category"] == "ambiguous" and {*before["rivals"]} == {CODEC, ADDRESS}
    belief = add("Old clients can't read brotli", "--fixed-by", CODEC)

    incident = Stepper(shop.fleet(forge=LOCAL_FORGE)).proposed(WORKLOAD)

    assert incident.pull_request.draft and "Memory chose this" in page(incident)
    assert "+  CODEC: zstd" in incident.diff and "CATALOG_URL" not in incident.diff
    assert rewound(belief) == [(incident.id, "suspect", True), (incident.id, "mention", False)]
    second = add("Seen twice", "--fixed-by", CODEC)
    later = investigated(shop)["id"]
    assert (later, "suspect", False) in rewound(belief)
    warden("memory", "revoke", second, "--reason", "No")
    assert (later, "suspect", True) in rewound(belief)


def test_vouching_for_both_rivals_settles_nothing(tmp_path):
    shop = shop_with_rivals(tmp_path)
    add("Either", "--fixed-by", CODEC, "--fixed-by", ADDRESS)

    assert investigated(shop)["outcome"] == "escalated"


def test_memory_cannot_make_a_suspect_of_a_change_that_no_evidence_links(tmp_path):
    shop = broken_shop(tmp_path)
    add("It is always the banner", "--fixed-by", "ConfigMap/settings BANNER")

    assert investigated(shop)["rendered_change"] == [f"{WORKLOAD}: CATALOG_URL {BAD_URL} → {GOOD_URL}"]


def test_confirming_a_failure_that_got_a_pull_request_mutes_nothing(tmp_path):
    service = broken_shop(tmp_path).service(forge=LOCAL_FORGE)
    client_of(service).post("/alerts", json=alertmanager_body())
    drain(service)
    (incident,) = service.fleet.store.incidents(9)
    assert incident.pull_request and incident.situation

    said = warden("memory", "confirm", listed()[0]["id"]).stdout

    assert "confirmed, may inform" in said and "until" not in said
    assert MemoryLookup(service.fleet.memory, incident, service.fleet.clock()).duplicate_of(None) is None


@pytest.mark.parametrize("is_by_first_id", [True, False])
def test_a_confirmed_failure_is_a_duplicate_until_it_is_revoked(tmp_path, is_by_first_id):
    service = shop_with_rivals(tmp_path).service()

    def alert():
        client_of(service).post("/alerts", json=alertmanager_body(run=str(service.fleet.clock())))
        drain(service)
        return service.fleet.store.incidents(1, None)[0]

    assert alert().outcome is Outcome.ESCALATED
    first = listed()[0]["id"]
    confirmed = warden("memory", "confirm", first).stdout.split()[0]
    move_clock(service, hours=2)
    duplicate = alert()
    assert duplicate.outcome is Outcome.DISMISSED and confirmed in duplicate.reason
    assert alert().id == duplicate.id

    said = warden("memory", "revoke", first if is_by_first_id else confirmed, "--reason", "It matters").stdout
    move_clock(service, minutes=1)

    assert f"would change  {duplicate.id}" in said
    assert alert().outcome is Outcome.ESCALATED


@pytest.mark.parametrize(
    ("signs", "most"), [((), "suppress"), ((Sign(kind="denials", summary="x"),), "inform")]
)
def test_an_escalation_suppresses_its_duplicates_unless_the_fleet_may_have_been_misled(tmp_path, signs, most):
    escalated = Stepper(shop_with_rivals(tmp_path).fleet()).diagnosed(WORKLOAD)

    (lesson,) = lessons(replace(escalated, situation="failing", signs=signs), repeat=timedelta(hours=1))

    assert lesson.ceiling == most


def test_an_edited_memory_is_not_used_and_that_is_said(tmp_path):
    shop = shop_with_rivals(tmp_path)
    add("Only a note", "--fixed-by", "ConfigMap/settings BANNER")
    remember(Memory(open_ledger()), Origin.LOG, workload="shop/Job/other")
    with closing(sqlite3.connect(home() / "ledger.db")) as database, database:
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            database.execute(f"DROP TRIGGER {name}")
        database.execute("UPDATE entries SET content = replace(content, 'BANNER', 'CODEC')")

    incident, result = investigated(shop), warden("memory", "list")

    assert incident["outcome"] == "escalated" and "memory isn't used" in incident["warnings"][-1]
    assert "can't be trusted" in complaint(result, 1) and "shop/Job/other" in result.stdout


def test_the_list_is_filtered_and_hides_what_no_longer_stands():
    assert warden("memory", "list").stdout == "Nothing is remembered.\n"
    kept, gone = add("Kept"), add("Gone")
    warden("memory", "revoke", gone, "--reason", "Wrong")

    assert [each["id"] for each in listed("shop/deploy/web")] == [kept]
    assert [each["standing"] for each in listed("--all")] == ["revoked", "held"]
    assert listed("shop/Deployment/other") == listed("--estate", "staging") == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("add", WORKLOAD, " "), "needs some text"),
        (("add", WORKLOAD, "x" * 501), "500 characters"),
        (("add", "shop/Pod/web", "A note"), "not a workload"),
        (("add", WORKLOAD, "A note", "--fixed-by", "CODEC"), "KIND/NAME FIELD"),
        (("confirm", "../etc"), "not a belief's id"),
        (("rewind", f"{'0' * 16}-1"), "no belief"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(arguments, said):
    assert said in complaint(warden("memory", *arguments), 2)
    assert listed("--all") == []


def test_the_first_note_on_a_workload_asks_for_its_spelling_to_be_checked():
    first, second = (warden("memory", "add", WORKLOAD, text) for text in ("One", "Two"))

    assert "Check its spelling" in first.stderr and not second.stderr


def test_a_note_for_an_unknown_estate_is_refused(tmp_path):
    config = broken_shop(tmp_path).settings_file({"name": "prod"})

    result = warden("memory", "add", WORKLOAD, "A note", "--estate", "prd", "--config", config)

    assert "one of prod" in complaint(result, 2)
    add("A note", "--config", config)
    assert [each["estate"] for each in listed()] == ["prod"]
