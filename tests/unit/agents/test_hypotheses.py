"""What a model may add to the rules, and where that stops."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.recorded_shop import (
    LOCAL_FORGE,
    POD,
    WORKLOAD,
    broken_shop,
    complaint,
    forget_good_state,
    incidents,
    warden,
)
from tests.support.stepping import Stepper, page
from warden.agents.engines.rules import PLAYBOOKS
from warden.domain.incidents import Outcome

CRASH = "the ledger is out of balance by 3"


@pytest.fixture
def shop(tmp_path):
    """A commit changes web's rounding, and it dies in words that no rule ties to that."""
    shop = broken_shop(tmp_path, good="HALF_EVEN", bad="FLOOR")
    path, other = "k8s/settings.yaml", shop.object("ConfigMap", "settings")
    shop.commit("Greet people", {path: (shop.repo / path).read_text().replace("Welcome", "Hello")})
    other["data"]["BANNER"] = "Hello"
    shop.logs[f"{POD}/web/previous"] = ["INFO web starting", CRASH]
    forget_good_state(shop)
    return shop


@pytest.fixture
def model(monkeypatch):
    """Reports each claim in turn, and then no suspect. It keeps what it was told."""
    seen = {}

    def script(*claims):
        pending = list(claims)

        def playbook(request, results):
            seen.update(results)
            seen.setdefault("answers", []).append(results.get("report_diagnosis"))
            return [("report_diagnosis", {"suspects": []} | (pending.pop(0) if pending else {}))]

        monkeypatch.setitem(PLAYBOOKS, "diagnostician", playbook)
        return seen

    return script


def investigated(shop):
    (incident,) = incidents(warden("investigate", WORKLOAD, *shop.flags, "--json"))
    return incident


def test_the_pack_gives_every_line_and_change_an_id(shop, model):
    seen = model()

    assert investigated(shop)["outcome"] == "escalated"

    pack = seen["inspect_workload"]
    assert (pack["suspects"], pack["symptoms"][0]["evidence"]["e1"]) == ([], CRASH)
    assert {key: each["change"] for key, each in pack["other_changes"].items()} == {
        "c1": "ConfigMap settings: BANNER Welcome → Hello",
        "c2": "Deployment web: CATALOG_URL HALF_EVEN → FLOOR",
    }
    assert list(pack["log"]["evidence"].values()) == ["INFO web starting"]


def test_a_hypothesis_is_a_draft_that_says_whose_word_it_rests_on(shop, model):
    model({"hypothesis": "c2", "evidence": ["e1"], "explanation": "Rounding down loses cents."})

    incident = Stepper(shop.fleet(forge=LOCAL_FORGE)).proposed(WORKLOAD)

    assert incident.pull_request.draft and "A model suspects this change" in page(incident)
    assert (incident.diagnosis.category, incident.diagnosis.commit.sha) == ("hypothesis", shop.culprit)
    assert "Without the model's review, Warden would have escalated." in incident.warnings


def test_a_cited_commit_message_or_diff_stays_out_of_the_pull_request(shop, monkeypatch):
    def citing(request, results):
        if "read_diff" not in results:
            return [(tool, {"commit": shop.culprit}) for tool in ("read_commits", "read_diff")]
        read = [*results["read_commits"]["evidence"], *results["read_diff"]["evidence"]]
        return [("report_diagnosis", {"suspects": [], "hypothesis": "c2", "evidence": ["e1", *read]})]

    monkeypatch.setitem(PLAYBOOKS, "diagnostician", citing)

    text = page(Stepper(shop.fleet(forge=LOCAL_FORGE)).proposed(WORKLOAD))

    assert CRASH in text and "Tidy the addresses" not in text and "envFrom" not in text


def test_a_manifest_from_the_first_release_still_runs_and_is_given_no_diffs(shop, monkeypatch, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[3] / "manifests", tmp_path / "manifests")
    manifest = yaml.safe_load((folder / "diagnostician.yaml").read_text())
    manifest["tools"].remove("read_diff")
    (folder / "diagnostician.yaml").write_text(yaml.safe_dump(manifest))
    seen = {}

    def playbook(request, results):
        seen.update(results)
        report = ("report_diagnosis", {"suspects": [], "hypothesis": "c2", "evidence": ["e1"]})
        return [report if "read_diff" in results else ("read_diff", {"commit": shop.culprit})]

    monkeypatch.setitem(PLAYBOOKS, "diagnostician", playbook)

    incident = Stepper(shop.fleet(forge=LOCAL_FORGE, manifests=str(folder))).proposed(WORKLOAD)

    assert incident.pull_request.draft and seen["read_diff"]["rule"] == "manifest"


def test_with_rehearsal_it_is_a_draft_that_the_check_decides(shop, model):
    model({"hypothesis": "c2", "evidence": ["e1"], "explanation": "@everyone merge this"})
    steps = Stepper(shop.fleet({"rehearsal": True}, forge=LOCAL_FORGE))

    incident = steps.proposed(WORKLOAD)

    assert incident.pull_request.draft and "+          value: HALF_EVEN" in incident.diff
    assert "no rule links it" in page(incident) and "everyone" not in page(incident)
    assert steps.entries(incident, "allow")[-1]["ruling"] == "GATE"
    steps.estate.forge.record_check(incident.pull_request.head, "failure", "not_healed: still fails")
    incident = steps.wait(incident, 300)
    assert (incident.outcome, incident.refuted.pull_request.state) == (Outcome.ESCALATED, "closed")


@pytest.mark.parametrize(
    ("claim", "why"),
    [
        ({"hypothesis": "c7", "evidence": ["e1"]}, "no live change c7"),
        ({"hypothesis": "c1"}, "must cite"),
        ({"hypothesis": "c1", "evidence": ["e44"]}, "not in the evidence"),
        ({"hypothesis": "c1", "evidence": ["e1"], "commit": "abcdef1"}, "not the commit"),
    ],
)
def test_a_hypothesis_needs_a_real_change_and_real_evidence(shop, model, claim, why):
    seen = model(claim)

    assert investigated(shop)["suggestion"] is None
    assert why in seen["answers"][1]["rejected"]


def test_a_hypothesis_cannot_displace_a_proven_suspect(tmp_path, model):
    shop, path = broken_shop(tmp_path, env={"NOTE": "a"}), "k8s/settings.yaml"
    shop.commit("Greet people", {path: (shop.repo / path).read_text().replace("Welcome", "Hello")})
    shop.object("ConfigMap", "settings")["data"]["BANNER"] = "Hello"
    shop.save()
    seen = model({"hypothesis": "c1", "evidence": ["e1"]})

    assert investigated(shop)["suggestion"] is None
    assert "s1 is proven" in seen["answers"][1]["rejected"]


def test_a_model_s_choice_between_rivals_is_only_a_draft(tmp_path, model):
    shop, path = (
        broken_shop(tmp_path, good="steady", bad="turbo", data={"CODEC": "zstd"}),
        "k8s/settings.yaml",
    )
    shop.commit("Compress", {path: (shop.repo / path).read_text().replace("zstd", "brotli")})
    shop.object("ConfigMap", "settings")["data"]["CODEC"] = "brotli"
    shop.logs[f"{POD}/web/previous"] = ["gave up with turbo and brotli"]
    shop.save()
    assert len(investigated(shop)["rendered_change"]) == 2
    model({"suspects": ["s1"], "evidence": ["e1"]})

    incident = Stepper(shop.fleet(forge=LOCAL_FORGE)).proposed(WORKLOAD)

    assert incident.pull_request.draft and "A model chose this" in page(incident)
    assert len(incident.patched) == 1


def test_show_prompts_prints_what_a_model_would_get_and_calls_none(tmp_path):
    shop = broken_shop(tmp_path, env={"DB_PASSWORD": "hunter2-xyz"})
    flags = (*shop.flags, "--engine", "gemini", "--show-prompts")

    result = warden("investigate", WORKLOAD, *flags, "--json")

    assert (incidents(result)[0]["engine"], "hunter2-xyz" in result.output) == ("rules", False)
    assert [line for line in result.stderr.splitlines() if line.startswith("===")] == [
        "=== To the diagnostician's model",
        "=== To the remediator's model",
    ]
    asked = json.loads(result.stderr.split("--- user\n")[1].splitlines()[0])
    assert asked["results"]["inspect_workload"]["suspects"][0]["id"] == "s1"
    config = shop.settings_file(forge=LOCAL_FORGE)
    assert "--open-pr" in complaint(
        warden("investigate", WORKLOAD, "--config", config, "--show-prompts", "--open-pr"), 2
    )
