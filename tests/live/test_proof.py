"""Tiers, stale state and verification, against the lab and its Gitea.

One namespace holds a small workload for each test, and all of them break at once.
"""

import secrets

import pytest
import yaml

from tests.support.lab import unique
from tests.support.loop import Loop, until
from tests.support.small_workloads import CHECK, deployment, edit, failing, followed, shown, stepper_of
from warden.domain.incidents import Outcome, Stage
from warden.lab.shop import Shop
from warden.lab.template import Edit
from warden.proposals.reports import report

SHARED = {"envFrom": [{"configMapRef": {"name": "pair"}}]}
NEEDS_THE_VARIABLE = """patches:
  - target: {kind: Deployment, name: brittle}
    patch: '[{"op": "replace", "path": "/spec/template/spec/containers/0/env/0/value", "value": "steady"}]'
"""
WITH_A_TYPO = ("plain", "healed", "stale", "restless", "hooked")


def files():
    pair = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "pair"}, "data": {"MODE": "steady"}}
    # `right` has a second fault, in the cluster alone, which shows once the test puts it there.
    outside = {"envFrom": [*SHARED["envFrom"], {"configMapRef": {"name": "outside", "optional": True}}]}
    return {
        **{f"{name}.yaml": [deployment(name)] for name in (*WITH_A_TYPO, "release")},
        "pair.yaml": [
            pair,
            deployment("left", SHARED),
            deployment("right", outside, f'{CHECK}; [ -z "$OUTAGE" ] || exit 1'),
        ],
    }


@pytest.fixture(scope="module")
def loop(lab, tmp_path_factory):
    with Shop.deployed(lab, unique("proof")) as shop:
        loop, commit = Loop.beside(shop, tmp_path_factory.mktemp("warden")), shop.checkout.commit
        loop.add(files())
        base = (shop.checkout.path / "base/kustomization.yaml").read_text()
        common = {"base/common.yaml": yaml.safe_dump(deployment("common"))}
        common["base/brittle.yaml"] = yaml.safe_dump(
            deployment("brittle", {}, f": ${{MODE:=steady}}; {CHECK}")
        )
        listed = {"base/kustomization.yaml": f"{base}  - common.yaml\n  - brittle.yaml\n"}
        commit("Add to the base", files=common | listed)
        shop.release()
        shop.namespace.wait_until_healthy()

        for name in (*WITH_A_TYPO, "pair"):
            commit(f"Tidy {name}", edit(name, ": steady", ": staedy"))
        commit("Tidy common", Edit("base/common.yaml", ": steady", ": staedy"))
        variable = "        env: [{name: MODE, value: staedy}]\n        image:"
        commit("Tidy brittle", Edit("base/brittle.yaml", "        image:", variable))
        commit("Override it", Edit("overlays/staging/kustomization.yaml", "patches:\n", NEEDS_THE_VARIABLE))
        commit("Release", edit("release", "busybox:1", "busybox:3.1"))
        shop.release()
        shop.namespace.kubectl("delete", "pods", "--selector=app in (left, right)", "--wait=false")
        yield loop


@pytest.fixture
def steps(loop):
    yield (steps := stepper_of(loop))
    # A crash loop that has served its test would go on taking the machine's CPU.
    used = {f"deployment/{each.workload.name}" for each in steps.fleet.store.incidents(50) if each.workload}
    loop.shop.namespace.kubectl("scale", "--replicas=0", *used, check=False)


def push(loop, *edits):
    loop.shop.repository.pull(loop.shop.checkout.path)
    loop.shop.checkout.commit("By hand", *edits)
    loop.shop.repository.push(loop.shop.checkout.path)


@pytest.mark.parametrize(
    ("name", "tier", "is_draft"), [("plain", "T0", False), ("release", "T1", True), ("common", "T2", True)]
)
def test_each_tier_that_is_proposed_gets_its_kind_of_pull_request(loop, steps, name, tier, is_draft):
    incident = steps.proposed(failing(loop, name))

    pull_request = shown(loop, incident)
    assert (incident.outcome, incident.consequence.tier) == (Outcome.PROPOSED, tier)
    assert pull_request["draft"] is is_draft
    reviewers = [each["login"] for each in pull_request["requested_reviewers"] or ()]
    assert reviewers == [steps.estate.approver] * is_draft
    assert (f"**Draft ({tier})" in pull_request["body"]) is is_draft


def test_a_patch_that_would_break_another_environment_is_blocked_and_keeps_its_diagnosis(loop, steps):
    incident = steps.proposed(failing(loop, "brittle"))

    assert (incident.outcome, incident.pull_request, incident.diff) == (Outcome.ESCALATED, None, None)
    assert [(each["tier"], each["ruling"]) for each in steps.entries(incident, "deny")] == [("T3", "BLOCK")]
    assert incident.diagnosis.commit.subject == "Tidy brittle" and "staging" in incident.reason


def test_a_workload_that_is_already_healthy_gets_nothing(loop, steps):
    incident = steps.diagnosed(failing(loop, "healed"))
    push(loop, edit("healed", "staedy", "steady"))
    loop.shop.apply_main()
    loop.shop.namespace.kubectl("rollout", "status", "deployment/healed")

    incident = steps.step(incident)

    assert (incident.outcome, incident.pull_request) == (Outcome.NO_ACTION, None)


def test_a_stale_base_is_planned_again_once(loop, steps):
    incident = steps.diagnosed(failing(loop, "stale"))
    push(loop, edit("stale", "kind: Deployment", "kind: Deployment # ours"))

    incident = steps.until(incident, Stage.AWAIT_MERGE)

    first, second = (plan["commit"] for plan in steps.entries(incident, "plan"))
    assert (
        first != second == shown(loop, incident)["merge_base"] == loop.shop.checkout.git("rev-parse", "HEAD")
    )


def test_stale_twice_stops_and_says_so(loop, steps):
    incident, before = steps.diagnosed(failing(loop, "restless")), len(loop.read("pulls?state=all"))
    push(loop, edit("restless", "kind: Deployment", "kind: Deployment # ours"))
    incident = steps.until(incident, Stage.REMEDIATE)
    loop.shop.namespace.kubectl("patch", "deployment/restless", "--patch", '{"spec": {"minReadySeconds": 1}}')

    incident = steps.step(incident)

    assert incident.outcome is Outcome.ESCALATED
    assert "restless.yaml changed" in incident.reason and "restless changed in the cluster" in incident.reason
    assert (len(steps.entries(incident, "plan")), len(loop.read("pulls?state=all"))) == (2, before)


def test_two_workloads_share_one_pull_request_and_one_of_them_recovers(loop, steps):
    left, right = (steps.proposed(failing(loop, name)) for name in ("left", "right"))
    assert left.pull_request == right.pull_request
    loop.shop.namespace.kubectl("create", "configmap", "outside", "--from-literal=OUTAGE=1")
    loop.shop.repository.merge(left.pull_request.number, "rebase")
    loop.shop.apply_main()

    left, right = (followed(steps, each, lambda _: False) for each in (left, right))

    for incident in (left, right):
        assert (incident.outcome, incident.revert) == (Outcome.PARTLY_RECOVERED, None)
        assert incident.verification.remaining == (right.workload,)
    comments = loop.comments(report(left).model_dump())
    assert any(left.receipt in each and "Merged by `on-call`" in each for each in comments)


def test_a_signed_webhook_starts_the_verification(loop):
    settings = yaml.safe_load((file := loop.warden.folder / "warden.yaml").read_text())
    secret = secrets.token_hex()
    (secret_file := loop.warden.folder / "webhook.secret").write_text(secret)
    settings["forge"]["webhook_secret"] = f"file:{secret_file}"
    settings["verification"]["poll_seconds"] = 3600  # so that nothing else can start it
    file.write_text(yaml.safe_dump(settings))
    with loop.serving():
        loop.shop.repository.add_webhook(f"{loop.service.url}/forge/webhook", secret)
        loop.alert(*loop.failing("hooked"))
        incident = loop.reaches("hooked", "proposed")

        loop.shop.repository.merge(incident["pull_request"]["number"], "squash")

        until("Waiting for the webhook", lambda: loop.incidents("hooked")[0]["stage"] == "verify")
        assert loop.incidents("hooked")[0]["pull_request"]["merged_by"] == "on-call"
