"""From a diagnosis to a pull request and its end, with real git and a recorded cluster."""

import copy
import hashlib
import json
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.support.fault_injection import Crash, crash_after, once
from tests.support.forge_git import git, merge_in_bare, update_in_bare
from tests.support.recorded_shop import (
    BAD_URL,
    GOOD_URL,
    LOCAL_FORGE,
    POD,
    WORKLOAD,
    broken_shop,
    complaint,
    forget_good_state,
    heal,
    incidents,
    roll_out_and_crash,
    warden,
)
from tests.support.service import client_of
from tests.support.stepping import Stepper, page
from tests.support.storage import put
from warden.domain.incidents import Outcome, Stage
from warden.forge.local import LocalForge
from warden.ledger.chain import Ledger
from warden.proposals.reports import report
from warden.store.records import Caps

FILE = "k8s/web.yaml"
PAST_THE_QUIET = 1050


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


def stepper_of(shop, estate=None, **settings):
    verification = {"quiet_seconds": 600}
    return Stepper(shop.fleet(estate, forge=LOCAL_FORGE, verification=verification, **settings))


@pytest.fixture
def steps(shop):
    return stepper_of(shop)


def push(shop, files, branch="main"):
    shop.commit("By hand", files)
    git(shop.repo, "push", shop.bare(), f"HEAD:{branch}")


def push_onto(shop, pull_request, files):
    git(shop.repo, "pull", shop.bare(), pull_request.branch)
    push(shop, files, pull_request.branch)


def text(shop):
    return (shop.repo / FILE).read_text()


def test_a_write_names_what_was_inspected_and_its_undo_comes_first(shop):
    shop.object("Deployment", "web")["metadata"]["resourceVersion"] = "41"
    shop.save()
    incident = (steps := stepper_of(shop)).proposed(WORKLOAD)

    (plan,) = steps.entries(incident, "plan")
    assert plan["commit"] == git(shop.repo, "rev-parse", "HEAD")
    assert (plan["objects"][WORKLOAD], plan["key"]) == ("41", incident.pull_request.branch)
    kinds = [each.kind for each in steps.fleet.ledger.of_incident(incident.id)]
    assert kinds.index("undo") < kinds.index("effect")
    message = git(shop.bare(), "log", "-1", "--format=%(trailers)", incident.pull_request.branch)
    assert f"Warden-Workload: {WORKLOAD}" in message and f"{WORKLOAD}=41" in message
    assert "Warden-Symptom: crash" in message


def test_a_workload_that_is_healthy_again_gets_no_pull_request(shop, steps):
    incident = steps.diagnosed(WORKLOAD)
    heal(shop)

    assert steps.step(incident).outcome is Outcome.NO_ACTION
    assert shop.branches() == ["main"]


def test_a_commit_to_something_else_is_no_reason_to_replan(shop, steps):
    incident = steps.diagnosed(WORKLOAD)
    push(shop, {"README.md": "Another shop.\n"})
    web = shop.object("Deployment", "web")
    web["spec"] = web["spec"] | {"replicas": 3}
    web["metadata"]["resourceVersion"] = "99"
    shop.save()

    incident = steps.step(incident)

    assert (incident.stage, incident.replanned) == (Stage.AWAIT_MERGE, None)


def move_the_file(shop):
    push(shop, {FILE: text(shop) + "# A note.\n"})


def move_its_settings(shop):
    path = "k8s/settings.yaml"
    push(shop, {path: (shop.repo / path).read_text().replace("Welcome", "Welcome back")})


def move_the_cluster(shop):
    shop.object("ConfigMap", "settings")["data"]["BANNER"] += "!"
    shop.save()


@pytest.mark.parametrize(
    ("move", "said"),
    [
        (move_the_file, f"{FILE} changed at"),
        (move_its_settings, "ConfigMap settings changed at"),
        (move_the_cluster, "ConfigMap settings changed in the cluster"),
    ],
)
def test_what_has_moved_is_inspected_again_and_both_plans_stay(shop, steps, move, said):
    incident = steps.diagnosed(WORKLOAD)
    move(shop)

    incident = steps.until(incident, Stage.AWAIT_MERGE)

    assert incident.outcome is Outcome.PROPOSED and said in incident.replanned
    assert len(steps.entries(incident, "plan")) == 2
    assert git(shop.bare(), "rev-parse", f"{incident.pull_request.branch}^") == git(
        shop.repo, "rev-parse", "HEAD"
    )


def test_what_moves_twice_stops_the_incident(shop, steps):
    incident = steps.diagnosed(WORKLOAD)
    for _ in range(2):
        move_the_file(shop)
        incident = steps.until(incident, Stage.REMEDIATE)

    assert incident.outcome is Outcome.ESCALATED and "keep moving" in incident.reason
    assert [each["rule"] for each in steps.entries(incident, "deny")] == ["stale", "stale"]
    assert shop.branches() == ["main"]


def test_closed_means_no_even_after_the_file_was_reformatted(shop, steps):
    first = steps.proposed(WORKLOAD)
    git(shop.bare(), "branch", "-D", first.pull_request.branch)
    assert steps.step(first).outcome is Outcome.REJECTED
    push(shop, {FILE: "# Ours.\n" + text(shop).replace(BAD_URL, f"{BAD_URL}   # leave this")})

    second = steps.proposed(WORKLOAD)

    assert second.outcome is Outcome.ESCALATED and "was closed" in second.reason
    assert shop.branches() == ["main"]


def test_a_second_incident_with_the_same_cause_follows_the_first_pull_request(shop, steps):
    first, second = steps.proposed(WORKLOAD), steps.proposed(WORKLOAD)

    assert (second.pull_request, second.outcome) == (first.pull_request, Outcome.PROPOSED)
    assert steps.entries(second, "effect") == []


@pytest.mark.parametrize(("caps", "cap"), [({"open": 1}, "open"), ({"per_day": 1}, "per_day")])
def test_a_cap_turns_a_pull_request_into_an_escalation(shop, caps, cap):
    steps = stepper_of(shop, {"pull_requests": caps})
    other = steps.diagnosed(WORKLOAD)
    steps.fleet.store.reserve_pull_request(other, "another", steps.fleet.clock(), steps.estate.caps)

    incident = steps.proposed(WORKLOAD)

    assert incident.outcome is Outcome.ESCALATED and f"`pull_requests.{cap}` allows 1" in incident.summary
    assert (incident.diagnosis.commit.sha, shop.branches()) == (shop.culprit, ["main"])


def test_a_place_under_the_caps_comes_free_again(steps):
    store, now, caps = steps.fleet.store, steps.fleet.clock(), Caps(open=1, per_day=2)
    one, two, three = (steps.diagnosed(WORKLOAD) for _ in range(3))

    def reserve(incident, cause, hours=0):
        return store.reserve_pull_request(incident, cause, now + timedelta(hours=hours), caps)

    assert [reserve(one, "a"), reserve(one, "a"), reserve(two, "b")] == [None, None, "open"]
    put(store, replace(one, stage=Stage.VERIFY))
    assert reserve(two, "b") is None
    put(store, replace(two, stage=Stage.CLOSED))
    assert [reserve(three, "c", 23), reserve(three, "c", 25)] == ["per_day", None]


def test_a_pull_request_whose_incident_ended_by_itself_is_withdrawn_and_may_come_back(shop, steps):
    incident, broken = steps.proposed(WORKLOAD), copy.deepcopy((shop.objects, shop.logs))
    heal(shop)
    incident = steps.wait(incident, 540, every=135)
    assert incident.stage is Stage.AWAIT_MERGE

    incident = steps.wait(incident, 300)

    assert (incident.outcome, incident.pull_request.state) == (Outcome.WITHDRAWN, "closed")
    assert "No longer needed" in page(incident)
    shop.objects, shop.logs = broken
    shop.save()
    again = steps.proposed(WORKLOAD)
    assert (again.pull_request.state, again.pull_request.number) == ("open", 2)


def fix_by_hand(shop):
    push(shop, {FILE: text(shop).replace(BAD_URL, f"{GOOD_URL}/")})
    heal(shop, f"{GOOD_URL}/")


@pytest.mark.parametrize(
    ("meanwhile", "end"),
    [(heal, Outcome.WITHDRAWN), (fix_by_hand, Outcome.WITHDRAWN), (move_the_file, Outcome.PROPOSED)],
)
def test_a_pull_request_that_was_opened_just_before_a_crash_is_followed(
    shop, steps, monkeypatch, meanwhile, end
):
    stored = steps.diagnosed(WORKLOAD)
    once(monkeypatch, LocalForge, "propose", crash_after)
    with pytest.raises(Crash):
        steps.step(stored)
    meanwhile(shop)

    incident = steps.wait(steps.step(stored), PAST_THE_QUIET, every=150)

    assert (incident.outcome, incident.pull_request.number) == (end, 1)
    assert [each["pull_request"] for each in steps.entries(incident, "effect")] == [incident.pull_request.url]


def test_a_write_that_was_allowed_and_never_made_is_checked_again(shop, steps, monkeypatch):
    stored = steps.diagnosed(WORKLOAD)
    once(monkeypatch, Ledger, "append", crash_after, lambda *_, kind, body, **__: "ruling" in body)
    with pytest.raises(Crash):
        steps.step(stored)
    heal(shop)

    assert steps.step(stored).outcome is Outcome.NO_ACTION
    assert shop.branches() == ["main"]


def test_a_fix_by_another_commit_withdraws_it_after_the_window(shop, steps):
    incident = steps.proposed(WORKLOAD)
    fix_by_hand(shop)

    incident = steps.wait(incident, 300)

    assert incident.outcome is Outcome.WITHDRAWN and "another commit" in incident.reason


def test_a_rollback_by_hand_leaves_it_open_since_git_still_has_the_fault(shop, steps):
    incident = steps.proposed(WORKLOAD)
    heal(shop, GOOD_URL)

    assert steps.wait(incident, PAST_THE_QUIET, every=150).pull_request.state == "open"


def test_a_branch_that_a_person_pushed_to_is_left_alone(shop):
    incident = (steps := stepper_of(shop, {"rehearsal": True})).proposed(WORKLOAD)
    push_onto(shop, incident.pull_request, {"NOTES.md": "Mine.\n"})
    steps.estate.forge.record_check(git(shop.repo, "rev-parse", "HEAD"), "failure", "not_healed: still fails")
    heal(shop)

    incident = steps.wait(incident, PAST_THE_QUIET, every=150)

    assert (incident.pull_request.state, incident.refuted) == ("open", None)


def failing_after_the_merge(shop, line, **later):
    """Variables whose value was `small` get the `later` ones, in a commit after the merge."""
    steps = stepper_of(shop)
    incident = steps.proposed(WORKLOAD)
    git(shop.repo, "pull", shop.bare(), incident.pull_request.branch)
    git(shop.repo, "push", shop.bare(), "HEAD:main")
    for value in later.values():
        push(shop, {FILE: text(shop).replace("small", value)})
    roll_out_and_crash(shop, line, CATALOG_URL=GOOD_URL, **later)
    return steps.wait(incident, 600)


@pytest.mark.parametrize("line", ["FATAL invalid POOL_SIZE: 'four'", "FATAL invalid licence"])
def test_a_fix_is_not_taken_back_for_a_fault_that_came_after_it(tmp_path, line):
    shop = broken_shop(tmp_path, env={"POOL_SIZE": "small"})

    incident = failing_after_the_merge(shop, line, POOL_SIZE="four")

    assert (incident.outcome, incident.revert) == (Outcome.ESCALATED, None)
    assert git(shop.repo, "rev-parse", "HEAD")[:7] in incident.reason
    assert report(incident).next_command is None  # not the first fault's commit


def test_a_fix_that_is_merged_during_an_outage_is_not_taken_back(tmp_path):
    shop = broken_shop(tmp_path, env={"DATABASE_URL": "postgres://db.example.com/shop"})

    incident = failing_after_the_merge(shop, "FATAL db.example.com: connection refused")

    assert (incident.outcome, incident.revert) == (Outcome.ESCALATED, None)
    assert "a cause of its own" in incident.reason and "db.example.com" in incident.reason


def test_a_revert_that_would_bring_the_first_failure_back_is_a_draft_that_names_both(shop):
    forget_good_state(shop)

    incident = failing_after_the_merge(shop, f"FATAL invalid CATALOG_URL {GOOD_URL}: not allowed")

    assert incident.outcome is Outcome.REVERT_PROPOSED and incident.revert.draft, incident.reason
    body = page(replace(incident, pull_request=incident.revert))
    assert "not allowed" in body and "bad address" in body


@pytest.mark.parametrize("rebase", [False, True])
def test_a_fix_whose_branch_was_only_updated_is_still_taken_back(shop, rebase):
    forget_good_state(shop)
    incident = (steps := stepper_of(shop)).proposed(WORKLOAD)
    push(shop, {"NOTES.md": "Later.\n"})
    update_in_bare(shop.bare(), incident.pull_request.branch, rebase=rebase)
    merge_in_bare(shop.bare(), incident.pull_request.branch)
    roll_out_and_crash(shop, f"FATAL invalid CATALOG_URL {GOOD_URL}: not allowed", CATALOG_URL=GOOD_URL)

    incident = steps.wait(incident, 600)

    assert incident.pull_request.head != incident.offer.commit
    assert incident.outcome is Outcome.REVERT_PROPOSED, incident.reason


def test_a_container_that_was_slow_to_crash_must_stay_up_for_twice_as_long(shop):
    (container,) = shop.object("Pod", POD)["status"]["containerStatuses"]
    container["lastState"]["terminated"]["startedAt"] = "2026-03-10T03:03:00Z"  # five minutes before its end
    shop.save()
    incident = (steps := stepper_of(shop)).proposed(WORKLOAD)
    git(shop.bare(), "branch", "-f", "main", incident.pull_request.branch)
    heal(shop, GOOD_URL)

    incident = steps.wait(incident, 600)

    assert incident.stage is Stage.VERIFY
    assert steps.wait(incident, 180).outcome is Outcome.RECOVERED


def test_what_a_person_merged_instead_is_what_gets_verified(shop, steps):
    incident = steps.proposed(WORKLOAD)
    push_onto(shop, incident.pull_request, {FILE: text(shop).replace(BAD_URL, f"{GOOD_URL}/v2")})
    git(shop.repo, "push", shop.bare(), "HEAD:main")
    heal(shop, f"{GOOD_URL}/v2")

    assert steps.wait(incident, 300).outcome is Outcome.RECOVERED


@pytest.mark.parametrize(
    ("description", "said"),
    [("healed: web is well", "failed before, healthy after"), ("inconclusive: needs @all", "`needs @all`")],
)
def test_a_rehearsal_that_does_not_refute_is_shown_and_closes_nothing(shop, description, said):
    incident = (steps := stepper_of(shop, {"rehearsal": True})).proposed(WORKLOAD)
    opened_with = page(incident)
    assert "its verdict follows in a comment" in opened_with
    steps.estate.forge.record_check(incident.pull_request.head, "success", description)

    incident = steps.wait(incident, 180)

    assert incident.pull_request.state == "open" and said in page(incident)
    assert page(incident).startswith(opened_with)
    assert len(steps.entries(incident, "rehearsal")) == 1


def test_a_refuted_fix_with_no_other_suspect_is_closed_and_escalated(shop):
    incident = (steps := stepper_of(shop, {"rehearsal": True})).proposed(WORKLOAD)
    steps.estate.forge.record_check(incident.pull_request.head, "failure", "not_healed: web still fails")

    incident = steps.wait(incident, 300)

    assert (incident.outcome, incident.refuted.pull_request.state) == (Outcome.ESCALATED, "closed")
    assert "failed its rehearsal" in incident.summary
    assert any("didn't heal the rehearsal" in each for each in incident.diagnosis.ruled_out)


def test_the_receipt_is_posted_and_its_digest_is_that_of_its_bytes(shop, steps):
    incident = steps.proposed(WORKLOAD)
    git(shop.bare(), "branch", "-f", "main", incident.pull_request.branch)
    heal(shop, GOOD_URL)

    incident = steps.wait(incident, 300)

    printed = warden("receipt", incident.id).stdout_bytes
    assert hashlib.sha256(printed).hexdigest() == incident.receipt and incident.receipt in page(incident)
    assert client_of(steps.fleet).get(f"/api/incidents/{incident.id}/receipt").content == printed
    receipt = json.loads(printed)
    assert (receipt["alert"]["name"], receipt["incident"]["outcome"]) == ("KubePodCrashLooping", "recovered")
    assert receipt["incident"]["verification"]["evidence"] and receipt["incident"]["evidence"]
    assert {"tool": "propose_pull_request", "ruling": "ALLOW"}.items() <= receipt["verdicts"][-2].items()


def test_an_incident_with_no_pull_request_has_a_receipt_too(shop):
    (incident,) = incidents(warden("investigate", "shop/Deployment/catalog", *shop.flags, "--json"))

    printed = warden("receipt", incident["id"]).stdout_bytes

    assert (incident["outcome"], incident["receipt"]["digest"]) == (
        "no_action",
        hashlib.sha256(printed).hexdigest(),
    )
    assert "No closed incident" in complaint(warden("receipt", "absent"), 2)
