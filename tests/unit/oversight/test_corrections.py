"""Late facts, with real git, the local forge and a recorded cluster."""

import copy
import json
from dataclasses import replace

import pytest

from tests.support.forge_git import git
from tests.support.late_facts import (
    CRASHING,
    FILE,
    OLD,
    RESTORED,
    ExactlyOnce,
    Story,
    roll_out,
    shop_with_releases,
)
from tests.support.receiver import receiving
from tests.support.recorded_shop import BAD_URL, GOOD_URL, WORKLOAD, broken_shop, complaint, heal, warden
from tests.support.rivals import CODEC, shop_with_rivals
from tests.support.stepping import page
from tests.support.storage import put
from warden.domain.changes import Delta
from warden.domain.incidents import Outcome, Stage
from warden.domain.objects import Ref
from warden.investigation.marked_bad import is_image
from warden.oversight.ordering import are_related, as_correcting, in_reverse_dependency_order
from warden.oversight.re_evaluation import ReEvaluation

DIGEST, OTHER_DIGEST = (f"@sha256:{character * 64}" for character in "ab")


@pytest.fixture
def story(tmp_path):
    return Story(shop_with_releases(tmp_path))


class TestOnSqlite(ExactlyOnce):
    pass


def begun(story):
    (name,) = ReEvaluation(story.fleet, story.steps.estate).open_corrections()
    return story.fleet.store.incident(name)


def believe(story, *arguments):
    result = warden("memory", "add", WORKLOAD, *arguments, *story.config)
    assert result.exit_code == 0, result.output
    return result.stdout.split()[0]


def revoke(story, belief):
    assert warden("memory", "revoke", belief, "--reason", "Untrue", *story.config).exit_code == 0


@pytest.mark.parametrize("name", ["image", "number", "commit"])
def test_an_open_pull_request_is_withdrawn_and_not_proposed_afresh_until_the_mark_is_lifted(story, name):
    earlier = story.steps.proposed(WORKLOAD)
    names = {"image": ("image", RESTORED), "number": ("change", "#1")}
    story.mark(*names.get(name, ("change", earlier.offer.commit[:8])))
    story.sweep()
    story.sweep()

    assert story.now(earlier).outcome is story.correction.outcome is Outcome.WITHDRAWN
    again = story.steps.proposed(WORKLOAD)
    assert again.outcome is Outcome.ESCALATED and "It corrupts orders" in again.reason
    assert [each["rule"] for each in story.steps.entries(again, "deny")] == ["marked"]

    story.mark("lift", warden("mark", "list").stdout.split()[0])
    assert warden("mark", "list").stdout == "Nothing is marked.\n"
    assert story.steps.proposed(WORKLOAD).pull_request.number == 2


def test_a_marked_commit_is_not_restored_but_marking_the_culprit_stops_no_fix(story):
    story.mark("change", git(story.shop.repo, "rev-parse", "HEAD"))
    earlier = story.steps.proposed(WORKLOAD)
    assert story.sweep().corrections == []

    story.mark("change", git(story.shop.repo, "rev-parse", "HEAD~"))
    story.sweep()
    story.sweep()

    assert story.now(earlier).outcome is Outcome.WITHDRAWN
    assert story.steps.proposed(WORKLOAD).outcome is Outcome.ESCALATED


def test_a_pull_request_that_a_person_pushed_to_stays_open(story):
    earlier = story.steps.proposed(WORKLOAD)
    git(story.shop.repo, "pull", story.shop.bare(), earlier.pull_request.branch)
    story.shop.commit("Mine", {"NOTES.md": "Mine.\n"})
    git(story.shop.repo, "push", story.shop.bare(), f"HEAD:{earlier.pull_request.branch}")
    story.mark("image", RESTORED)
    story.sweep()

    assert (story.correction.outcome, story.now(earlier).pull_request.state) == (Outcome.ESCALATED, "open")
    assert "Don't merge it" in page(earlier)


@pytest.mark.parametrize("days", [0, 4], ids=["the old image never lasted", "the old image is marked too"])
def test_no_revert_goes_to_an_image_that_is_not_known_to_be_good(tmp_path, days):
    earlier = (story := Story(shop_with_releases(tmp_path, first_lasts_days=days))).fixed()
    for image in (RESTORED, OLD)[: 1 + bool(days)]:
        story.mark("image", image)
    story.sweep()

    assert (story.correction.outcome, story.correction.pull_request) == (Outcome.ESCALATED, None)
    assert "could restore the fault" in page(earlier) and CRASHING in story.correction.reason


def test_a_revert_that_would_restore_the_fault_goes_to_a_person_on_every_channel(tmp_path, monkeypatch):
    with receiving() as receiver, receiving() as slack:
        monkeypatch.setenv("HOOK", receiver.url)
        monkeypatch.setenv("SLACK", slack.url)
        channels = {
            "audit": {"kind": "webhook", "url": "env:HOOK"},
            "oncall": {"kind": "slack", "url": "env:SLACK"},
        }
        earlier = (story := Story(broken_shop(tmp_path), notify={"channels": channels})).fixed(None)
        story.mark("change", "1")
        story.sweep()
        story.sweep()

    told, escalated = (each.json for each in receiver.posts)
    assert (told["event"], told["incident"]["corrects"]["incident"]) == ("correction", earlier.id)
    assert told["links"]["corrected"] == earlier.pull_request.url
    assert escalated["title"].startswith("Needs a person")
    assert [each.json["text"] for each in slack.posts] == [told["title"], escalated["title"]]
    assert "could restore the fault" in escalated["incident"]["cause"]["summary"]
    assert story.count("effect") == [0]


def test_an_address_goes_back_once_it_answers(tmp_path):
    (story := Story(shop := broken_shop(tmp_path))).fixed(None)
    for kind, name in (("Service", "catalog"), ("EndpointSlice", "catalog-lt8jv")):
        shop.objects.append(alias := copy.deepcopy(shop.object(kind, name)))
        alias["metadata"] |= {"name": "catalg", "labels": {"kubernetes.io/service-name": "catalg"}}
    shop.save()
    story.mark("change", "1")
    story.sweep()

    assert [(each.old, each.new) for each in story.correction.patched] == [(GOOD_URL, BAD_URL)]


@pytest.mark.parametrize(("image", "limits"), [(OLD, ["64Mi"]), (CRASHING, [])])
def test_a_raised_limit_goes_back_only_once_the_image_that_outgrew_it_has_gone(tmp_path, image, limits):
    shop = shop_with_releases(tmp_path, memory="64Mi")
    shop.objects = json.loads(
        json.dumps(shop.objects)
        .replace('"reason": "Error"', '"reason": "OOMKilled"')
        .replace('"exitCode": 1', '"exitCode": 137')
        .replace(
            '"image": "example.test/web',
            '"resources": {"limits": {"memory": "64Mi"}}, "image": "example.test/web',
        )
        .replace(RESTORED, CRASHING)  # it has run for a while, or it would be rolled back
    )
    shop.save()
    (story := Story(shop)).merge(earlier := story.steps.proposed(WORKLOAD))
    assert earlier.diagnosis.fix.kind == "mitigation"
    git(shop.repo, "pull", shop.bare(), "main")
    shop.commit(
        "Later", {FILE: (shop.repo / FILE).read_text().replace(CRASHING, image), "NOTES.md": "Later.\n"}
    )
    git(shop.repo, "push", shop.bare(), "HEAD:main")
    story.mark("change", "1")
    story.sweep()

    assert [each.new for each in story.correction.patched] == limits


def test_what_a_person_has_already_changed_needs_no_revert(story):
    story.fixed()
    git(story.shop.repo, "pull", story.shop.bare(), "main")
    story.shop.commit("Move on", {FILE: (story.shop.repo / FILE).read_text().replace(RESTORED, f"{OLD}0")})
    git(story.shop.repo, "push", story.shop.bare(), "HEAD:main")
    story.mark("image", RESTORED)
    story.sweep()

    assert (story.correction.outcome, story.count("correction", "effect")) == (Outcome.NO_ACTION, [1, 0])


def test_a_revert_that_fails_is_not_taken_back_to_the_marked_image(story):
    broken = copy.deepcopy((story.shop.objects, story.shop.logs))
    story.fixed()
    story.mark("image", RESTORED)
    story.sweep()
    story.merge(story.correction)
    story.shop.objects, story.shop.logs = broken
    roll_out(story.shop, OLD)
    story.wait()

    assert (story.correction.outcome, story.correction.revert) == (Outcome.ESCALATED, None)
    assert "still fails" in page(story.correction)


def test_the_verifiers_own_revert_is_withdrawn_when_its_image_is_marked(story):
    story.merge(earlier := story.steps.proposed(WORKLOAD))
    roll_out(story.shop, RESTORED)
    assert story.steps.wait(earlier, 300).outcome is Outcome.REVERT_PROPOSED
    story.mark("image", CRASHING)
    story.sweep()

    assert story.steps.estate.forge.pull_request(2).state == "closed"


def test_the_verifier_proposes_no_marked_image(story):
    story.merge(earlier := story.steps.proposed(WORKLOAD))
    roll_out(story.shop, RESTORED)
    story.mark("image", CRASHING)

    earlier = story.steps.wait(earlier, 300)

    assert (earlier.outcome, earlier.revert) == (Outcome.ESCALATED, None) and CRASHING in earlier.reason


def test_a_fix_that_is_being_verified_makes_way_for_its_revert(story):
    story.merge(earlier := story.steps.proposed(WORKLOAD))
    roll_out(story.shop, RESTORED)
    heal(story.shop, GOOD_URL)
    story.mark("image", RESTORED)
    story.sweep()
    story.sweep()

    assert (story.correction.outcome, story.now(earlier).outcome) == (Outcome.PROPOSED, Outcome.EXPIRED)


@pytest.mark.parametrize(
    ("ending", "outcome"), [(Outcome.RECOVERED, Outcome.PROPOSED), (Outcome.REJECTED, Outcome.ESCALATED)]
)
def test_a_revert_waits_for_the_one_ahead_to_recover(story, ending, outcome):
    story.fixed()
    story.mark("image", RESTORED)
    put(story.fleet.store, ahead := replace(mine := begun(story), id="ahead", stage=Stage.VERIFY))
    mine = story.steps.wait(replace(mine, correction=replace(mine.correction, after=("ahead",))), 180)
    assert (mine.stage, mine.pull_request) == (Stage.REVERT, None)

    put(story.fleet.store, replace(ahead, stage=Stage.CLOSED, outcome=ending))

    assert story.steps.step(mine).outcome is outcome


def test_a_revert_waits_for_room_under_the_caps_and_ends_if_the_mark_is_lifted(tmp_path):
    story = Story(shop_with_releases(tmp_path), estate={"pull_requests": {"per_day": 1}})
    story.fixed()
    story.mark("image", RESTORED)
    story.sweep()
    assert (story.correction.stage, story.correction.pull_request) == (Stage.REVERT, None)

    story.mark("lift", "fact-1")
    story.sweep()
    assert story.correction.outcome is Outcome.NO_ACTION


def test_callers_go_first_and_otherwise_the_newest_merge(story):
    story.steps.proposed(WORKLOAD)
    story.mark("image", RESTORED)
    model = begun(story)

    def change(name, *callers):
        own, *others = (Ref("shop", "Deployment", each) for each in (name.rstrip("12"), *callers))
        deltas = (Delta(ref=own, path=("spec",), old=1, new=2),)
        correction = replace(model.correction, deltas=deltas, affected=(own, *others))
        return as_correcting(replace(model, id=name, correction=correction))

    def order(*newest_first):
        return [each.incident.id for each in in_reverse_dependency_order(newest_first)]

    db, api2, api1, web = change("db", "api"), change("api2", "web"), change("api1", "web"), change("web")
    assert order(db, api2, api1, web) == ["web", "api2", "api1", "db"]
    assert order(change("a", "b"), change("b", "c"), change("c", "a")) == ["a", "c", "b"]
    assert are_related(api1, api2) and are_related(db, api1) and not are_related(db, change("mail"))


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_revoked_belief_takes_back_only_what_is_not_merged(tmp_path, is_merged):
    story = Story(shop_with_rivals(tmp_path))
    belief = believe(story, "Brotli breaks it", "--fixed-by", CODEC)
    earlier = story.steps.proposed(WORKLOAD)
    if is_merged:
        story.merge(earlier)
    revoke(story, belief)
    story.sweep()
    story.sweep()

    assert story.correction.outcome is (Outcome.ESCALATED if is_merged else Outcome.WITHDRAWN)
    assert page(earlier).count("chose its fix because of that belief") == 1
    story.assert_audited()


def test_a_belief_that_was_only_mentioned_gets_a_comment_and_closes_nothing(story):
    belief = believe(story, "It is slow on Mondays")
    earlier = story.steps.proposed(WORKLOAD)
    revoke(story, belief)
    story.sweep()

    assert story.now(earlier).pull_request.state == "open" and "Disregard that part" in page(earlier)


@pytest.mark.parametrize("is_by_first_id", [True, False])
def test_a_dismissal_that_leaned_on_a_revoked_belief_is_disclosed(story, is_by_first_id):
    story.mark("image", RESTORED)
    (name,) = story.sweep().opened
    first = story.fleet.store.incident(name)
    (known,) = story.fleet.memory.of_service("default", WORKLOAD).held
    belief = story.fleet.memory.confirm(known.id, person="ada", now=story.fleet.clock()).id
    dismissed = story.steps.step(replace(first, id="second", stage=Stage.TRIAGE, outcome=None))
    assert dismissed.outcome is Outcome.DISMISSED
    revoke(story, known.id if is_by_first_id else belief)
    story.sweep()

    (entry,) = story.steps.entries(story.correction, "correction")
    assert (entry["corrects"], entry["leaning"], entry["affected"]) == ("second", "dismissed", [WORKLOAD])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("image", "web", "--reason", "Bad"), "with a tag or a digest"),
        (("image", OLD, "--reason", " "), "--reason takes"),
        (("change", "main", "--reason", "Bad"), "Name a commit"),
        (("change", "abcdef1234", "--reason", "Bad"), "No estate's repository has"),
        (("lift", "fact-9", "--reason", "Bad"), "No mark has that id"),
    ],
)
def test_a_wrong_mark_enters_nothing(story, arguments, said):
    assert said in complaint(warden("mark", *arguments, *story.config), 2)
    assert story.fleet.ledger.of_incident("facts") == []


@pytest.mark.parametrize(
    ("marked", "image", "matches"),
    [
        ("nginx:1", "docker.io/library/nginx:1", True),
        ("nginx:1", "nginx:10", False),
        ("host:5000/web:latest", "host:5000/web", True),
        ("web:1", f"web:1{DIGEST}", True),
        (f"web{DIGEST}", f"mirror/web:2{DIGEST}", True),
        (f"web:1{DIGEST}", f"web:1{OTHER_DIGEST}", False),
    ],
)
def test_an_image_is_known_by_its_other_spellings(marked, image, matches):
    assert is_image(marked, image) is matches
