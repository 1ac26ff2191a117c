"""The doctor's reading of GitHub, against the stand-in."""

import json
from dataclasses import asdict

import pytest

from tests.support.doctor import Report, doctor
from tests.support.github_settings import RepositorySettings, ruleset
from tests.support.github_standin import GitHubStandIn
from tests.support.repositories import Repo
from warden.forge.github_rules import GitHubRules
from warden.gitops.git.repository import Repository
from warden.gitops.git.tree import Tree
from warden.lab.template import Checkout
from warden.redaction import Redactor
from warden.setup.doctor import branches, github
from warden.setup.doctor.checks import run
from warden.setup.doctor.workflows import read_jobs

RESTRICTED = ("creation", "update", "deletion")


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doctor")
    with GitHubStandIn.serving(Checkout.from_template(folder / "shop", "shop").path, folder) as standin:
        repository = Repository(str(standin.git_dir), branch=None, mirrors=folder, redactor=Redactor())
        yield standin, standin.forge(), read_jobs(Tree(repository, repository.head()))[0]


@pytest.fixture
def standin(hosted, monkeypatch):
    monkeypatch.setattr(hosted[0], "settings", RepositorySettings())
    return hosted[0]


@pytest.fixture
def examine(hosted, standin):
    def examine(name):
        rules = GitHubRules(hosted[1], standin.admin_token())
        checks = dict(zip(branches.CHECKS, github.rule_checks(rules, "main"), strict=True))
        checks["deploy.credential"] = github.credential(rules, hosted[2], "main")
        return Report([asdict(run(name, None, checks[name]))])

    return examine


def test_the_documented_set_up_passes(standin, tmp_path, monkeypatch, renderers):
    monkeypatch.setenv("APP_KEY", standin.private_key)
    monkeypatch.setenv("ADMIN", standin.admin_token())
    forge = {"kind": "github", "url": standin.url, "app_id": standin.app_id, "private_key": "env:APP_KEY"}
    settings = {"forge": forge, "estates": [{"repo": standin.clone_url, "snapshot": "unread.json"}]}

    doctor(tmp_path, settings).says("deploy.credential", "unchecked", "hidden from this token")
    report = doctor(tmp_path, settings, "--admin-token", "env:ADMIN")

    assert {name for name in report.checks if name.startswith(("forge", "deploy"))} < report.named("passed")
    assert not any(token in report.output for token in standin.tokens)
    assert not any("write" in grant.permissions.values() for grant in standin.tokens.values())


@pytest.mark.parametrize(
    ("name", "change", "check", "status", "words"),
    [
        ("branches", {"current_user_can_bypass": "always"}, "forge.branches", "failed", "may bypass"),
        ("branches", {"current_user_can_bypass": "pull_requests_only"}, "forge.base", "failed", "may bypass"),
        ("branches", {"enforcement": "evaluate"}, "forge.base", "failed", "merge into main"),
        ("branches", ruleset(RESTRICTED, ["refs/heads/**"]), "forge.branches", "failed", "such as b/b"),
        ("base", ruleset(["update"], ["~ALL"]), "forge.branches", "failed", "keeps the App from"),
        ("branches", ruleset(RESTRICTED, ["~ALL"]), "forge.branches", "failed", "keeps the App from"),
        (
            "branches",
            ruleset(RESTRICTED, ["refs/heads/**/*"], ["refs/heads/warden/*", "refs/heads/bot/*"]),
            "forge.branches",
            "failed",
            "such as bot/c",
        ),
        ("branches", ruleset(RESTRICTED, ["refs/heads/a\\b"]), "forge.branches", "unchecked", "can't read"),
        ("base", ruleset(["pull_request"], ["refs/heads/main"]), "forge.base", "failed", "force a push"),
        (
            "base",
            ruleset(["pull_request"], ["~ALL"], dismisses=False),
            "forge.approvals",
            "failed",
            "outlasts",
        ),
        ("tags", ruleset(RESTRICTED, ["refs/tags/v*"], target="tag"), "forge.tags", "failed", "create tags"),
        ("tags", ruleset(["creation"], ["~ALL"], target="tag"), "forge.tags", "failed", "delete tags"),
    ],
)
def test_a_weakened_ruleset(standin, examine, name, change, check, status, words):
    del standin.settings.rulesets["merges"]  # which would make up for a gap at the base
    standin.settings.rulesets[name] |= change
    examine(check).says(check, status, words)


def test_what_github_does_not_say_is_unchecked(standin, examine):
    del standin.settings.rulesets["tags"]["current_user_can_bypass"], standin.settings.rulesets["base"]
    standin.settings.has_classic_protection = True
    examine("forge.tags").says("forge.tags", "unchecked", "doesn't say")
    examine("forge.base").says("forge.base", "unchecked", "classic protection")


def test_the_app_holds_neither_more_nor_less(standin, examine, monkeypatch):
    monkeypatch.setattr(
        standin, "app_permissions", {"contents": "write", "statuses": "write", "workflows": "write"}
    )
    report = examine("forge.bot")
    report.says("forge.bot", "failed", "write to statuses, workflows")
    report.says("forge.bot", "failed", "lacks write on pull_requests")


@pytest.mark.parametrize(
    ("admits", "words"),
    [(None, "every branch"), ("protected", "any protected"), ([("tag", "main")], "also admits tag main")],
)
def test_an_environment_admits_only_the_base(standin, examine, admits, words):
    standin.settings.environments["prod"] = admits
    examine("deploy.credential").says("deploy.credential", "failed", words)


def test_the_credential_is_no_shared_secret(standin, examine):
    standin.settings.organisation_secrets.append("APPLIER_KUBECONFIG")
    examine("deploy.credential").says("deploy.credential", "failed", "any branch can read")


def shipping(secret, **more):
    step = {"run": "kubectl apply -k .", "env": {"KEY": f"${{{{ {secret} }}}}"}}
    return {"runs-on": "ubuntu-24.04", "environment": "prod", "steps": [step]} | more


CALL = {"uses": "./.github/workflows/called.yml"}
UNSEEN = {"runs-on": "ubuntu-24.04", "steps": [{"run": "make", "env": {"KEY": "${{ secrets.K8S }}"}}]}


@pytest.mark.parametrize(
    ("job", "shared", "status", "words"),
    [
        (CALL, "OTHER", "passed", "prod"),
        (CALL | {"secrets": {"own": "${{ secrets.PROD_KUBE }}"}}, "PROD_KUBE", "failed", "any branch"),
        (CALL | {"permissions": {"id-token": "write"}}, "OTHER", "unchecked", "OIDC"),
        (CALL, "OLD_KUBECONFIG", "unchecked", "can read OLD_KUBECONFIG"),
        (shipping("secrets[matrix.name]"), "PROD", "unchecked", "chooses a secret as it runs"),
        (shipping("secrets.CHAT", **{"runs-on": "self-hosted"}), "OTHER", "unchecked", "from its runner"),
        (UNSEEN, "OTHER", "unchecked", "isn't seen to deploy"),
    ],
)
def test_a_credential_that_may_come_from_outside_the_environment(
    hosted, standin, tmp_path, job, shared, status, words
):
    files = {
        ".github/workflows/it.yml": json.dumps({"on": "push", "jobs": {"it": job}}),
        ".github/workflows/called.yml": json.dumps(
            {"on": "workflow_call", "jobs": {"ship": shipping("secrets.own")}}
        ),
    }
    jobs, _ = read_jobs(Repo(tmp_path, files).gitops().head())
    standin.settings.secrets.append(shared)
    findings = github.credential(GitHubRules(hosted[1], standin.admin_token()), jobs, "main")
    Report([asdict(run("it", None, findings))]).says("it", status, words)
