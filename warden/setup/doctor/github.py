"""Checks that GitHub's rulesets, environments and App permissions confine Warden, as docs/forges.md sets out.

The App must be able to push to warden/* branches and to nothing else. No workflow on such a branch may get
the cluster's credential.
"""

from collections.abc import Callable, Iterator, Sequence

from warden.common.text import some
from warden.forge.github_rules import GitHubRules, Rule, Ruleset
from warden.forge.name_patterns import Pattern, examples, gitea_glob, matches
from warden.setup.doctor.branches import OWN_EXAMPLE, RuleChecks, foreign_names
from warden.setup.doctor.checks import Finding, failed, passed, unchecked
from warden.setup.doctor.workflows import EVERY_SECRET, Job, may_open_a_cluster

QUEUE_PREFIX = "gh-readonly-queue/"  # of the branches on which a merge queue runs its checks
_NEEDED = {"contents": "write", "pull_requests": "write", "statuses": "read"}
_RESTRICTIONS = {"creation": "create", "update": "update", "deletion": "delete"}
_HOW = "Give --admin-token a reference to a token that may read the repository's Actions and Secrets."


def rule_checks(github: GitHubRules, base: str) -> RuleChecks:
    return _bot(github), _base(github, base), _approvals(github, base), _branches(github, base), _tags(github)


def credential(github: GitHubRules, jobs: Sequence[Job], base: str) -> Iterator[Finding]:
    deploying = [job for job in jobs if job.deploys]
    for job in deploying:
        if job.environments:
            for name in job.environments:
                yield from _environment(github, name, base)
            yield from _secrets(github, job)
        elif job.secrets and not job.has_identity:
            yield failed(
                f"{job} deploys with {some(job.secrets)} and no environment, so any branch can read that.",
                f"Move it to an environment that admits only {base}, and name that in the job.",
            )
        else:
            yield unchecked(
                f"{job} deploys with no environment, so its credential comes from OIDC or from its runner.",
                f"Check that only the subject repo:OWNER/NAME:ref:refs/heads/{base} is trusted.",
            )
    names = [name for job in deploying for name in job.environments]
    for job in (each for each in jobs if each.may_hold_a_cluster and not each.deploys):
        if not (job.environments and set(job.environments) <= set(names)):
            yield unchecked(
                f"{job} isn't seen to deploy, but its secrets, environment or identity might let it.",
                "Check that it can't reach the cluster.",
            )
    named = {name for job in deploying for name in job.secrets}
    if stray := sorted(filter(may_open_a_cluster, (github.shared_secrets or set()) - named)):
        yield unchecked(
            f"A workflow on any branch can read {some(stray)}.", "Check that this can't reach the cluster."
        )
    yield passed(f"The applier's credential is in environments that admit only {base}: {some(names)}.")


def _environment(github: GitHubRules, name: str, base: str) -> Iterator[Finding]:
    remedy = f"Limit the deployment branches of {name} to the selected branch {base}."
    if "${{" in name:
        yield unchecked(
            f"The environment {name} is chosen as the job runs.", f"Check that each admits only {base}."
        )
    elif (environment := github.environment(name)) is None:
        yield unchecked(f"The environment {name} is hidden from this token, or doesn't exist.", _HOW)
    elif environment.deployment_branch_policy is None:
        yield failed(f"The environment {name} admits every branch and tag.", remedy)
    elif not environment.deployment_branch_policy.custom_branch_policies:
        yield failed(f"The environment {name} admits any protected branch, or all if none is.", remedy)
    elif (admitted := github.admitted(name)) is None:
        yield unchecked(f"Not all the branches that {name} admits can be listed.", _HOW)
    elif others := [f"{e.type} {e.name}" for e in admitted if (e.type, e.name) != ("branch", base)]:
        yield failed(f"The environment {name} also admits {some(others)}.", remedy)


def _secrets(github: GitHubRules, job: Job) -> Iterator[Finding]:
    remedy = "Keep the cluster's credential only in the environment."
    if job.has_identity or job.is_opaque or not job.secrets:
        yield unchecked(
            f"{job} may get its credential from OIDC or from its runner.",
            "Check that the cluster trusts only the subject repo:OWNER/NAME:environment:NAME.",
        )
    if not job.secrets:
        return
    if github.shared_secrets is None:
        yield unchecked(f"{some(job.secrets)} may also be a repository's or an organisation's secret.", _HOW)
    elif shared := [name for name in job.secrets if name in github.shared_secrets]:
        what = f"{job} uses {some(shared)}, which a workflow on any branch can read."
        is_the_credential = len(shared) == len(job.secrets) or any(map(may_open_a_cluster, shared))
        is_sure = is_the_credential and not job.has_identity
        yield failed(what, remedy) if is_sure else unchecked(what, remedy)
    elif EVERY_SECRET in job.secrets and github.shared_secrets:
        yield unchecked(f"{job} chooses a secret as it runs, perhaps one that any branch can read.", remedy)


def _bot(github: GitHubRules) -> Iterator[Finding]:
    held = github.permissions
    if excess := [name for name, level in held.items() if level != "read" and _NEEDED.get(name) != "write"]:
        yield failed(f"The App may write to {some(excess)}.", "Take that permission from the App.")
    if missing := [
        f"{level} on {name}" for name, level in _NEEDED.items() if held.get(name) not in (level, "write")
    ]:
        yield failed(f"The App lacks {some(missing)}.", "Add it, and accept it on the installation.")
    yield passed("The App writes only to contents and pull requests.")


def _base(github: GitHubRules, base: str) -> Iterator[Finding]:
    for kind, otherwise, rule in (
        ("update", f"merge into {base}", "Restrict updates, with only people on the bypass list,"),
        ("pull_request", f"change {base} with no pull request", "Require a pull request"),
        ("non_fast_forward", f"force a push to {base}", "Block force pushes"),
    ):
        yield from _on_base(github, base, _of(kind), f"No ruleset says that the App can't {otherwise}.", rule)
    if has_merge_queue(github, base):
        yield unchecked(
            f"GitHub doesn't say whether the App may add a pull request to the merge queue of {base}.",
            "Require a person's approval, without which the queue takes no pull request.",
        )
    yield passed(f"The App can neither push to {base} nor merge into it. Warden doesn't see who else may.")


def _approvals(github: GitHubRules, base: str) -> Iterator[Finding]:
    def dismisses(rule: Rule) -> bool:
        return rule.type == "pull_request" and rule.parameters.get("dismiss_stale_reviews_on_push") is True

    yield from _on_base(
        github, base, dismisses, "An approval outlasts a new push.", "Dismiss stale approvals"
    )
    yield passed("A new push dismisses approvals.")


def _on_base(
    github: GitHubRules, base: str, wanted: Callable[[Rule], bool], gap: str, rule: str
) -> Iterator[Finding]:
    rulesets = rulesets_covering(github, "branch", base, wanted)
    if not rulesets and github.has_classic_protection(base):
        yield unchecked(
            f"{base} has classic protection, which the App can't read, and may be all that it has. {gap}",
            f"{rule} in a ruleset for {base}.",
        )
    else:
        yield from _binding(rulesets, gap, f"{rule} in an active ruleset for {base}.")


def _branches(github: GitHubRules, base: str) -> Iterator[Finding]:
    remedy = "Restrict creations, updates and deletions on all branches except `warden/**/*`."
    names = foreign_names([*_patterns(github, "branch"), gitea_glob(f"{QUEUE_PREFIX}**")], base)
    if has_merge_queue(github, base):
        queued = [name for name in names if name.startswith(QUEUE_PREFIX)]
        names = [name for name in names if name not in queued]
        if any(_restricted(github, "branch", queued, "branches", remedy)):
            yield unchecked(
                f"Only GitHub itself may keep the App from the merge queue's {QUEUE_PREFIX} branches.",
                "Restrict those too, with the merge queue on the bypass list.",
            )
    yield from _restricted(github, "branch", names, "branches outside warden/", remedy)
    for ruleset in rulesets_covering(github, "branch", OWN_EXAMPLE, lambda rule: rule.type in _RESTRICTIONS):
        if ruleset.current_user_can_bypass in ("never", "pull_requests_only"):
            yield failed(f"The ruleset {ruleset.name} keeps the App from warden/*.", "Exclude `warden/**/*`.")
    yield passed("The App may create, update and delete only warden/* branches.")


def _tags(github: GitHubRules) -> Iterator[Finding]:
    remedy = "Restrict creations, updates and deletions on all tags."
    yield from _restricted(github, "tag", examples(_patterns(github, "tag")), "tags", remedy)
    yield passed("The App can create, move and delete no tag.")


def _restricted(
    github: GitHubRules, target: str, names: Sequence[str], noun: str, remedy: str
) -> Iterator[Finding]:
    for kind, verb in _RESTRICTIONS.items():
        rules = {name: rulesets_covering(github, target, name, _of(kind)) for name in names}
        open_ = [name for name in names if not rules[name]]
        for rulesets in rules.values():
            yield from _binding(rulesets, f"The App may {verb} {noun}, such as {some(open_, 3)}.", remedy)


def _binding(rulesets: Sequence[Ruleset], gap: str, remedy: str) -> Iterator[Finding]:
    """Rulesets add up, so one that the App can't bypass is enough."""
    answers = {ruleset.current_user_can_bypass for ruleset in rulesets}
    names = some([ruleset.name for ruleset in rulesets])
    if not rulesets:
        yield failed(gap, remedy)
    elif "never" in answers:
        return
    elif None in answers:
        yield unchecked(f"GitHub doesn't say whether the App may bypass {names}.", "Read its bypass list.")
    else:
        yield failed(f"The App may bypass the ruleset {names}.", "Take the App off its bypass list.")


def has_merge_queue(github: GitHubRules, base: str) -> bool:
    return bool(rulesets_covering(github, "branch", base, _of("merge_queue")))


def _of(kind: str) -> Callable[[Rule], bool]:
    return lambda rule: rule.type == kind


def rulesets_covering(
    github: GitHubRules, target: str, name: str, wanted: Callable[[Rule], bool]
) -> list[Ruleset]:
    def covers(ruleset: Ruleset) -> bool:
        included, excluded = (any(matches(each, name) for each in side) for side in github.scope(ruleset))
        return included and not excluded

    return [e for e in github.rulesets if e.target == target and any(map(wanted, e.rules)) and covers(e)]


def _patterns(github: GitHubRules, target: str) -> list[Pattern]:
    scopes = (github.scope(ruleset) for ruleset in github.rulesets if ruleset.target == target)
    return list(dict.fromkeys(pattern for scope in scopes for side in scope for pattern in side))
