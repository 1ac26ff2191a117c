"""What stands between a pull request and its merge on GitHub: rulesets, triggers and the merge queue."""

from fnmatch import fnmatchcase

import yaml

from tests.support.forge_git import git, run_git
from tests.support.github_repository import Refusal

PEOPLE, MERGE_QUEUE, RENOVATE = ("Team", 1), ("Integration", 2), ("Integration", 3)


def require_right(settings, actor, rule, branch):
    """`rule` is "creation" or "update"."""
    for name, ruleset in _holding(settings, branch, rule):
        if actor not in [(each["actor_type"], each["actor_id"]) for each in ruleset["bypass_actors"]]:
            raise Refusal(422, f"Repository rule violations found: {name} restricts the {rule} of {branch}")


def require_mergeable(settings, git_dir, pull):
    # A public repository's default Actions policy blocks pull_request_target.
    events = {"pull_request"} if settings.is_public else {"pull_request", "pull_request_target"}
    _require_checks(settings, git_dir, pull.base, events)
    require_right(settings, PEOPLE, "update", pull.base)
    if any(_holding(settings, pull.base, "merge_queue")):
        require_right(settings, MERGE_QUEUE, "creation", f"gh-readonly-queue/{pull.base}/pr-{pull.number}")
        _require_checks(settings, git_dir, pull.base, {"merge_group"})
        require_right(settings, MERGE_QUEUE, "update", pull.base)


def _require_checks(settings, git_dir, base, events):
    required = {
        check["context"]
        for _, ruleset in _holding(settings, base, "required_status_checks")
        for rule in ruleset["rules"]
        for check in rule.get("parameters", {}).get("required_status_checks", ())
    }
    paths = run_git(git_dir, "ls-tree", "--name-only", base, ".github/workflows/").stdout.decode().split()
    workflows = (yaml.load(git(git_dir, "show", f"{base}:{path}"), yaml.BaseLoader) for path in paths)
    reported = {job for each in workflows if events & set(each["on"]) for job in each["jobs"]}
    if missing := required - reported:
        raise Refusal(405, f"Required status check {min(missing)} is expected on {min(events)}")


def _holding(settings, branch, rule):
    def matches(patterns):
        plain = {"~ALL": "*", "~DEFAULT_BRANCH": "main"}
        globs = (plain.get(each, each).removeprefix("refs/heads/").replace("**/", "") for each in patterns)
        return any(fnmatchcase(branch, glob) for glob in globs)

    for name, ruleset in settings.rulesets.items():
        names = ruleset["conditions"]["ref_name"]
        covers = ruleset["target"] == "branch" and matches(names["include"]) and not matches(names["exclude"])
        if covers and ruleset["enforcement"] == "active" and rule in [e["type"] for e in ruleset["rules"]]:
            yield name, ruleset
