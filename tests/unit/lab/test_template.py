"""The GitOps template, as far as it can be judged without a cluster."""

import os
import re
from datetime import UTC, datetime

import pytest
import yaml

from tests.support.lab import require
from warden.common.bundled import bundled
from warden.domain.errors import LabError
from warden.lab import toolbox
from warden.lab.commands import run
from warden.lab.template import URL_TYPO, Checkout, Edit

TEMPLATE = bundled("gitops-repo-template")
WORKFLOWS = TEMPLATE / ".github" / "workflows"


@pytest.fixture
def checkout(tmp_path):
    return Checkout.from_template(tmp_path / "shop", "tea")


def check(tree):
    return run(["bash", TEMPLATE / "scripts" / "check.sh", tree], env=os.environ, check=False)


def workflow(name):
    return yaml.load((WORKFLOWS / f"{name}.yaml").read_text(), yaml.BaseLoader)  # keeps `on` a string


def test_both_overlays_pass_the_check(renderers, checkout):
    result = check(checkout.path)
    assert (result.returncode, result.stdout) == (0, "prod: ok\nstaging: ok\n")


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (Edit("overlays/prod/kustomization.yaml", "web.yaml", "gone.yaml"), "does not render"),
        (Edit("overlays/prod/kustomization.yaml", "namespace: tea\n", ""), "one namespace"),
        (Edit("base/web.yaml", "kind: Service", "kind: Secret"), "may not apply a Secret"),
    ],
)
def test_the_check_refuses(renderers, checkout, edit, complaint):
    checkout.commit("Break it", edit)
    result = check(checkout.path)
    assert result.returncode == 1
    assert complaint in result.stderr


def test_the_check_allows_the_kinds_that_the_applier_may_apply():
    script = (TEMPLATE / "scripts" / "check.sh").read_text()
    checked = {f"{kind.lower()}s" for kind in re.search("allowed='(.*)'", script)[1].split("|")}
    documents = yaml.safe_load_all((TEMPLATE / "rbac" / "applier.yaml").read_text())
    rules = [rule for document in documents for rule in document.get("rules", [])]
    assert checked == {kind for rule in rules for kind in rule["resources"]}


def test_apply_never_falls_back_to_the_default_cluster():
    with pytest.raises(LabError, match="KUBECONFIG"):
        run(["bash", TEMPLATE / "scripts" / "apply.sh", "prod"], env={"PATH": os.defpath})


def test_the_workflows_pass_actionlint(tmp_path):
    require(toolbox.why_not_installable(toolbox.ACTIONLINT))
    programs = toolbox.install(toolbox.ACTIONLINT)
    files = sorted(WORKFLOWS.iterdir())
    result = run([programs / "actionlint", *files], env={"PATH": str(programs)}, cwd=tmp_path, check=False)
    assert (result.returncode, result.stdout) == (0, "")


def test_a_pull_request_runs_only_the_base_script_and_holds_no_credential():
    checking = workflow("check")
    [job] = checking["jobs"].values()
    assert list(checking["on"]) == ["pull_request", "merge_group"]
    assert checking["permissions"] == {"contents": "read"}
    assert "environment" not in job
    assert "secrets" not in str(checking)
    assert [step["run"] for step in job["steps"] if "run" in step] == ["bash base/scripts/check.sh head"]
    refs = {step["with"]["path"]: step["with"].get("ref") for step in job["steps"] if "with" in step}
    assert refs == {"base": "main", "head": None}


def test_a_rehearsal_checks_out_only_the_base_and_holds_only_the_sandbox_credential():
    rehearsing = workflow("rehearse")
    [job] = rehearsing["jobs"].values()
    assert list(rehearsing["on"]) == ["workflow_run"]
    assert rehearsing["on"]["workflow_run"]["workflows"] == [workflow("check")["name"]]
    assert "head_repository.full_name == github.repository" in job["if"] and "||" not in job["if"]
    assert rehearsing["permissions"] == {"contents": "read", "statuses": "write"}
    assert job["environment"] == "sandbox"
    assert re.findall(r"secrets\.(\w+)", str(rehearsing)) == ["SANDBOX_KUBECONFIG"]
    assert not any("ref" in step.get("with", {}) for step in job["steps"])


def test_apply_runs_on_main_in_an_environment():
    applying = workflow("apply")
    assert applying["on"] == {"push": {"branches": ["main"]}}
    assert all("environment" in job for job in applying["jobs"].values())


def test_a_commit_has_the_given_author_and_date(checkout):
    commit = checkout.commit("Tidy", URL_TYPO, author="on-call", date=datetime(2025, 3, 1, tzinfo=UTC))
    assert (
        checkout.git("log", "-1", "--format=%H %an %at %ct %s")
        == f"{commit} on-call 1740787200 1740787200 Tidy"
    )
    assert checkout.git("show", "--numstat", "--format=") == "1\t1\toverlays/prod/web.yaml"


def test_an_ambiguous_edit_writes_nothing(checkout):
    with pytest.raises(LabError, match="occurs once"):
        checkout.commit("Tidy", URL_TYPO, Edit("base/web.yaml", "8080", "80"))
    assert checkout.git("status", "--porcelain") == ""
