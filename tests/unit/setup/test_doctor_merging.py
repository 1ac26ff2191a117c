"""Merge queues, other bots and public repositories: what the stand-in refuses, the doctor reports."""

import json
from contextlib import ExitStack

import pytest

from tests.support.doctor import doctor
from tests.support.github_merging import MERGE_QUEUE, PEOPLE, RENOVATE, require_right
from tests.support.github_repository import Refusal
from tests.support.github_settings import ruleset
from tests.support.github_standin import GitHubStandIn
from warden.domain.pull_requests import Proposal
from warden.lab.template import Checkout

CHECK = ".github/workflows/check.yaml"


def check_on(*events):
    return {CHECK: json.dumps({"on": events, "jobs": {"check": {"runs-on": "ubuntu-24.04", "steps": []}}})}


@pytest.fixture
def host(tmp_path, monkeypatch, renderers):
    """The template with some files more, under the documented rules."""
    with ExitStack() as cleanup:

        def host(files=None, *, public=False, queue=False):
            checkout = Checkout.from_template(tmp_path / "shop", "shop")
            for path, text in (files or {}).items():
                (checkout.path / path).write_text(text)
            checkout.git("add", ".")
            if files:
                checkout.commit("Set up")
            github = cleanup.enter_context(GitHubStandIn.serving(checkout.path, tmp_path / "github"))
            github.settings.is_public = public
            rules = ["required_status_checks", "merge_queue"] if queue else ["required_status_checks"]
            github.settings.rulesets["checked"] = ruleset(rules, ["~DEFAULT_BRANCH"])
            texts = dict.fromkeys(("title", "body", "commit_message"), "Fix")
            base = {"base_branch": "main", "base_commit": checkout.git("rev-parse", "HEAD")}
            github.forge().propose(Proposal(branch="warden/fix", files={"README.md": b"."}, **base, **texts))
            monkeypatch.setenv("APP_KEY", github.private_key)
            monkeypatch.setenv("ADMIN", github.admin_token())
            return github

        yield host


@pytest.fixture
def examine(tmp_path):
    def examine(github, flags=("--admin-token", "env:ADMIN")):
        forge = {"kind": "github", "url": github.url, "app_id": github.app_id, "private_key": "env:APP_KEY"}
        estate = {"repo": github.clone_url, "snapshot": "unread.json"}
        return doctor(tmp_path, {"forge": forge, "estates": [estate]}, *flags)

    return examine


def test_the_template_merges_through_the_queue_of_a_public_repository(host, examine):
    github = host({"renovate.json": "{}"}, public=True, queue=True)

    report = examine(github)
    commit = github.merge(1)

    assert github.forge().pull_request(1).merge_commit == commit
    expected = {"forge.merging", "forge.branches", "deploy.workflows", "deploy.credential"}
    assert expected <= report.named("passed")
    report.says("forge.base", "unchecked", "add a pull request to the merge queue")
    require_right(github.settings, RENOVATE, "creation", "renovate/busybox")
    with pytest.raises(Refusal):
        require_right(github.settings, RENOVATE, "update", "main")


@pytest.mark.parametrize(
    ("events", "where", "status", "words"),
    [
        (["pull_request_target"], {"public": True}, "unchecked", "blocks in a public repository"),
        (["pull_request"], {"queue": True}, "failed", "doesn't run in it"),
    ],
)
def test_a_required_check_that_never_reports(host, examine, events, where, status, words):
    github = host(check_on(*events), **where)

    examine(github).says("forge.merging", status, words)
    with pytest.raises(Refusal, match="check is expected"):
        github.merge(1)


def test_a_private_repository_may_keep_its_trigger(host, examine):
    github = host(check_on("pull_request_target"))

    examine(github).says("forge.merging", "passed")
    assert github.merge(1)


def test_rules_that_only_people_may_bypass(host, examine):
    automation = {"kind": "ImageUpdateAutomation", "spec": {"git": {"push": {"branch": "images"}}}}
    files = {".github/dependabot.yml": "version: 2", "images.yaml": json.dumps(automation)}
    github = host(files, queue=True)
    github.settings.rulesets["branches"] = ruleset(
        ["creation", "update", "deletion"], ["~ALL"], ["refs/heads/warden/**/*"], bypass=[PEOPLE]
    )

    report = examine(github)

    for who in ("the merge queue", "Dependabot", "Flux's image automation"):
        report.says("forge.merging", "unchecked", f"only people by, so it stops {who}")
    examine(github, ()).says("forge.merging", "unchecked", "stops Dependabot, unless")
    with pytest.raises(Refusal, match="creation of gh-readonly-queue/main"):
        github.merge(1)


@pytest.mark.parametrize(("queue", "status"), [(True, "unchecked"), (False, "failed")])
def test_leaving_the_queues_branches_open_needs_a_queue(host, examine, queue, status):
    github = host(queue=queue)
    excluded = github.settings.rulesets["branches"]["conditions"]["ref_name"]["exclude"]
    excluded.append("refs/heads/gh-readonly-queue/**/*")
    github.settings.rulesets["branches"]["bypass_actors"].clear()

    examine(github).says("forge.branches", status, "gh-readonly-queue/")
    require_right(github.settings, MERGE_QUEUE, "creation", "gh-readonly-queue/main/pr-1")
