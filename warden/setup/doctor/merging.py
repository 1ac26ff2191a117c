"""Whether the rules that keep Warden in also keep out a merge queue, another bot or a required check."""

from collections.abc import Iterator, Sequence

from warden.common.text import some
from warden.domain.objects import at, list_at
from warden.forge.github_rules import GitHubRules
from warden.setup.doctor.checks import Finding, failed, of_error, passed, unchecked
from warden.setup.doctor.github import QUEUE_PREFIX, has_merge_queue, rulesets_covering
from warden.setup.doctor.repository import BaseBranch
from warden.setup.doctor.workflows import Job, read_jobs

# Where each bot is set up. Its branches start with its name.
_BOT_FILES = {
    "dependabot": (".github/dependabot.yml", ".github/dependabot.yaml"),
    "renovate": (
        *("renovate.json", "renovate.json5", ".github/renovate.json", ".github/renovate.json5"),
        *(".renovaterc", ".renovaterc.json", ".renovaterc.json5"),
    ),
}


def merging(github: GitHubRules, base: BaseBranch) -> Iterator[Finding]:
    jobs, unread = read_jobs(base.tree)
    yield from (of_error(error, "unchecked") for error in unread)
    if github.is_public and (files := [job.file for job in jobs if "pull_request_target" in job.triggers]):
        yield unchecked(
            f"{some(files)} runs on pull_request_target, which GitHub blocks in a public repository unless "
            "an Actions policy allows it. A required check there would never report.",
            "Use pull_request, and workflow_run for what needs a secret, as the template does.",
        )
    if has_merge_queue(github, base.name):
        yield from _queued_checks(github, jobs, base.name)
        for branch in (f"{QUEUE_PREFIX}{base.name}/pr-1", base.name):
            yield from _may_push(github, "the merge queue", branch)
    for bot, paths in _BOT_FILES.items():
        if any(map(base.tree.is_file, paths)):
            yield from _may_push(github, bot.capitalize(), f"{bot}/update")
    for branch in _image_automation_branches(base):
        if rulesets_covering(github, "branch", branch, lambda rule: rule.type == "pull_request"):
            yield unchecked(
                f"Flux's image automation pushes to {branch}, which needs a pull request.",
                "Set its `spec.git.push.branch` to another branch, unless it may bypass that rule.",
            )
        yield from _may_push(github, "Flux's image automation", branch)
    yield passed("No rule or trigger is seen to stop a required check, a merge queue or another bot.")


def _queued_checks(github: GitHubRules, jobs: Sequence[Job], base: str) -> Iterator[Finding]:
    rulesets = rulesets_covering(github, "branch", base, lambda rule: rule.type == "required_status_checks")
    rules = (rule for ruleset in rulesets for rule in ruleset.rules)
    for check in (each for rule in rules for each in list_at(rule.parameters, "required_status_checks")):
        name = str(at(check, "context"))
        reporting = [job for job in jobs if job.reports(name)]
        if not reporting:
            yield unchecked(
                f"The merge queue waits for the check {name}, and no workflow has such a job.",
                f"Check that whatever posts it does so on {QUEUE_PREFIX} branches too.",
            )
        elif not any(map(_runs_in_the_queue, reporting)):
            yield failed(
                f"The merge queue waits for the check {name}, which doesn't run in it, so nothing merges.",
                f"Add merge_group to the triggers of {reporting[0].file}.",
            )


def _runs_in_the_queue(job: Job) -> bool:
    pushed = at(job.triggers, "push")
    is_any_branch = "push" in job.triggers and not (at(pushed, "branches") or at(pushed, "tags"))
    return "merge_group" in job.triggers or is_any_branch or QUEUE_PREFIX in str(at(pushed, "branches"))


def _may_push(github: GitHubRules, who: str, branch: str) -> Iterator[Finding]:
    for ruleset in rulesets_covering(
        github, "branch", branch, lambda rule: rule.type in ("creation", "update")
    ):
        remedy = f"Put {who} on the bypass list of {ruleset.name}, and keep Warden's App off it."
        actors = github.bypass_actors(ruleset)
        if actors is None:
            yield unchecked(f"The ruleset {ruleset.name} stops {who}, unless that may bypass it.", remedy)
        elif not {"Integration", "DeployKey"} & set(actors):
            yield unchecked(f"The ruleset {ruleset.name} lets only people by, so it stops {who}.", remedy)


def _image_automation_branches(base: BaseBranch) -> Iterator[str]:
    for obj in base.written("ImageUpdateAutomation")[0]:
        if obj["kind"] == "ImageUpdateAutomation":
            git = at(obj, "spec", "git")
            yield str(at(git, "push", "branch") or at(git, "checkout", "ref", "branch") or base.name)
