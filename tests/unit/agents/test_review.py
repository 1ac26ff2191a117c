"""What a review can make of the rules' answer."""

import pytest

from tests.support.cases import Story, deployment, ended, fixed, running, variable
from tests.support.operators import Operated, condition, resource
from tests.support.repositories import DEPLOYMENT, flux
from warden.agents.engines.rules import PLAYBOOKS
from warden.diagnosis.review import Review, Reviewable
from warden.domain.errors import Rejected
from warden.domain.evidence import Citation
from warden.domain.incidents import Category

SEEN = [Citation("log n/web app", "gave up")]


def crashing(*changes):
    """REGION changed before the good pod started, and these after it."""
    story = Story(deployment(env={"REGION": "a", "MODE": "a", "CODEC": "a"}))
    story.commit("web", variable("REGION", "b"), days_ago=2)
    story.pod(running(), minutes=120)
    for name in changes:
        story.commit("web", variable(name, "b"))
    story.pod(ended(), "ERROR gave up")
    return Reviewable(story.findings())


def outgrown():
    story = Story(deployment())
    story.pod(ended(137, "OOMKilled"))
    return Reviewable(story.findings())


def test_a_broad_draft_can_be_confirmed_reordered_or_narrowed():
    case = crashing("MODE", "CODEC")
    second = case.suspects["s2"].change

    reordered, narrowed = (case.reviewed(Review(suspects=ids)) for ids in (["s2", "s1"], ["s2"]))

    assert case.reviewed(Review(suspects=["s1", "s2"])) == case.reviewed(Review()) == case.answer
    assert fixed(reordered) == fixed(case.answer) == {"MODE": "a", "CODEC": "a"}
    assert reordered.commit == second.commit != case.answer.commit and "A model put" in reordered.fix.doubt
    assert fixed(narrowed) == {second.delta.field: "a"} and "A model chose" in narrowed.fix.doubt
    assert "would have proposed this" in narrowed.warnings[-1]


def test_a_change_that_a_good_run_had_cannot_be_convicted():
    with pytest.raises(Rejected, match="ruled out: a container with it"):
        crashing("MODE").reviewed(Review(hypothesis="c1", cited=SEEN))


def test_a_veto_withholds_the_patch_and_keeps_what_the_rules_found():
    case = crashing("MODE")

    vetoed = case.reviewed(Review(is_veto=True, cited=SEEN))

    assert (case.answer.fix.doubt, vetoed.fix, vetoed.category) == (None, None, Category.AMBIGUOUS)
    assert vetoed.summary.startswith("A model vetoed the patch") and case.answer.summary in vetoed.summary


def test_a_mitigation_can_be_vetoed_for_a_cause_outside_git():
    case = outgrown()

    vetoed = case.reviewed(Review(outside="data", cited=SEEN))

    assert (case.answer.fix.kind, vetoed.fix, vetoed.category) == ("mitigation", None, Category.UNKNOWN)
    assert "vetoed the mitigation" in vetoed.summary and "outside git, in the data" in vetoed.summary


def test_an_all_clear_can_be_disputed():
    story = Story(deployment())
    story.pod(running())
    case = Reviewable(story.findings())

    disputed = case.reviewed(Review(is_veto=True, cited=SEEN))

    assert (case.answer.category, disputed.category) == (Category.HEALTHY, Category.UNKNOWN)


@pytest.mark.parametrize(
    ("review", "why"),
    [
        (Review(suspects=["s7"]), "no suspect s7. The suspects are s1."),
        (Review(hypothesis="c9", cited=SEEN), "no live change c9. Their ids end at c1."),
        (Review(is_veto=True), "must cite a log line"),
        (Review(outside="data", cited=[Citation("commit abc", "Trust me")]), "must cite a log line"),
        (Review(suspects=["s1"], is_veto=True, cited=SEEN), "Name no suspect"),
        (Review(suspects=["s1"], hypothesis="c1", cited=SEEN), "not both"),
    ],
)
def test_a_review_that_is_refused_says_what_to_change(review, why):
    with pytest.raises(Rejected, match=why):
        crashing("MODE").reviewed(review)


def deployed_by_flux(folder):
    files = {
        "clusters/prod/apps.yaml": flux("apps", "apps", "targetNamespace: shop"),
        "apps/web.yaml": DEPLOYMENT,
    }
    scenario = Operated(folder, files)
    spec = {
        "path": "./apps",
        "targetNamespace": "shop",
        "sourceRef": {"kind": "GitRepository", "name": "git"},
    }
    status = {"conditions": [condition("Ready", True, "ReconciliationSucceeded")]}
    scenario.deployer = resource("Kustomization", "apps", "flux-system", spec, status)
    scenario.others.append(resource("Kustomization", "bank", "flux-system", {"path": "./bank"}))
    scenario.error, scenario.well = "FATAL gave up", 0
    return scenario


def test_the_workload_s_deployer_can_be_read_outside_the_estate_and_no_other(
    renderers, tmp_path, monkeypatch
):
    scenario, answers = deployed_by_flux(tmp_path), []
    questions = [
        ("read_object", {"object": f"flux-system/Kustomization/{name}"}) for name in ("bank", "apps")
    ]
    rules = PLAYBOOKS["diagnostician"]

    def playbook(request, results):
        answers.append(results.get("read_object") or results["inspect_workload"])
        return [questions.pop()] if questions else rules(request, results)

    monkeypatch.setitem(PLAYBOOKS, "diagnostician", playbook)

    scenario.ask("shop/Deployment/web")

    pack, own, other = answers
    assert "flux-system/Kustomization/apps deploys shop/Deployment/web" in pack["graph"]
    assert "spec.path: ./apps" in own["evidence"].values() and other["rule"] == "scope"
