"""Checks that Gitea's branch and tag rules keep the bot to warden/* branches, as docs/forges.md sets out.

Gitea shows most rules only to an administrator, so without --admin-token those checks are unchecked.
"""

from collections.abc import Iterator, Sequence

from warden.common.text import some
from warden.forge.gitea_rules import BranchRule, GiteaRules
from warden.forge.name_patterns import examples, matches
from warden.setup.doctor.branches import OWN_EXAMPLE, RuleChecks, foreign_names
from warden.setup.doctor.checks import Finding, failed, passed, unchecked
from warden.setup.doctor.workflows import Job

_HOW = "Give --admin-token a reference to a repository administrator's token, with the scope read:repository."
_HIDDEN = unchecked("Gitea shows the rules only to the repository's administrators.", _HOW)
_ALLOWLISTS = "with allowlists for push and for merge that leave out the bot and its teams"


def rule_checks(gitea: GiteaRules, base: str) -> RuleChecks:
    return _bot(gitea), _base(gitea, base), _approvals(gitea, base), _branches(gitea, base), _tags(gitea)


def credential(gitea: GiteaRules, jobs: Sequence[Job]) -> Iterator[Finding]:
    """Gitea has no environments, and no permission that keeps a writer from adding a workflow."""
    if not gitea.project.has_actions:
        yield unchecked(
            "Actions is off, so no workflow here runs, and Warden can't see what holds the credential.",
            "Check that whatever applies this repository gives its credential only to the base branch.",
        )
        return
    for job in (each for each in jobs if each.deploys and each.secrets):
        yield failed(
            f"{job} deploys with {some(job.secrets)}, and Gitea gives a secret to a workflow on any branch, "
            "including one that the bot pushes.",
            "Deploy with Flux or Argo CD, or from a repository where the bot can't write.",
        )
    yield unchecked(
        "Actions is on, so the bot can run a workflow of its own from a warden/* branch.",
        "Check that no secret or runner of this repository, or of its owner, reaches the cluster.",
    )


def _bot(gitea: GiteaRules) -> Iterator[Finding]:
    name, rights = gitea.bot.login, gitea.project.permissions
    if gitea.bot.is_admin or rights.admin:
        yield failed(f"{name} is an administrator, so it can change the rules.", "Give it write access only.")
    if not rights.push:
        yield failed(f"{name} can't push, so it can open no pull request.", "Give it write access.")
    yield passed(f"The account {name} may write, and is no administrator.")


def _base(gitea: GiteaRules, base: str) -> Iterator[Finding]:
    remedy, branch = f"Protect {base} {_ALLOWLISTS}.", gitea.branch(base)
    if branch.user_can_push:
        yield failed(f"The bot may push to {base}.", remedy)
    if branch.user_can_merge:
        yield failed(f"The bot may merge into {base}.", remedy)
    if gitea.branch_rules is None:
        yield unchecked(
            f"Gitea says whether the bot may push or merge to {base}, but hides the rule's unprotected "
            "files, which any writer may push.",
            _HOW,
        )
    elif (rule := _rule_for(gitea, base)) and rule.unprotected_file_patterns.strip():
        yield failed(
            f"The bot may push {rule.unprotected_file_patterns} straight to {base}.",
            "Empty the rule's unprotected file patterns.",
        )
    yield passed(f"The bot can neither push to {base} nor merge into it.")


def _approvals(gitea: GiteaRules, base: str) -> Iterator[Finding]:
    if gitea.branch_rules is None:
        yield _HIDDEN
        return
    rule = _rule_for(gitea, base)
    if not (rule and rule.dismiss_stale_approvals):
        yield failed("An approval outlasts a new push.", f"Dismiss stale approvals in the rule for {base}.")
    if not (rule and rule.enable_approvals_whitelist) or gitea.lists_bot(
        rule.approvals_whitelist_username, rule.approvals_whitelist_teams
    ):
        yield failed("The bot's approval counts.", f"Give {base} an approval allowlist without the bot.")
    yield passed("A new push dismisses approvals, and the bot's own doesn't count.")


def _branches(gitea: GiteaRules, base: str) -> Iterator[Finding]:
    if gitea.branch_rules is None:
        yield _HIDDEN
        return
    names = foreign_names([rule.pattern for rule in gitea.branch_rules], base)
    if open_ := [name for name in names if _may_change(gitea, _rule_for(gitea, name))]:
        yield failed(
            f"The bot may create or update branches outside warden/, such as {some(open_, 3)}.",
            f"Protect every other branch {_ALLOWLISTS}. docs/forges.md has the pattern.",
        )
    if (own := _rule_for(gitea, OWN_EXAMPLE)) and not _may_push(gitea, own):
        yield failed(f"The rule {own.rule_name} keeps the bot from warden/*.", "Leave warden/ out of it.")
    yield passed("The bot may push only to warden/*. Gitea still lets it rename such a branch.")


def _tags(gitea: GiteaRules) -> Iterator[Finding]:
    if gitea.tag_rules is None:
        yield _HIDDEN
        return
    for name in examples([rule.pattern for rule in gitea.tag_rules]):
        rules = [rule for rule in gitea.tag_rules if matches(rule.pattern, name)]
        if not rules or any(
            gitea.lists_bot(each.whitelist_usernames, each.whitelist_teams) for each in rules
        ):
            yield failed(
                f"The bot may create tags, such as {name}.",
                "Protect the tags `*`, and leave the bot off every tag rule's allowlist.",
            )
            return
    yield passed("The bot can create no tag.")


def _rule_for(gitea: GiteaRules, branch: str) -> BranchRule | None:
    return next((rule for rule in gitea.branch_rules or () if matches(rule.pattern, branch)), None)


def _may_push(gitea: GiteaRules, rule: BranchRule) -> bool:
    return rule.enable_push and (
        not rule.enable_push_whitelist
        or gitea.lists_bot(rule.push_whitelist_usernames, rule.push_whitelist_teams)
    )


def _may_change(gitea: GiteaRules, rule: BranchRule | None) -> bool:
    return (
        rule is None
        or _may_push(gitea, rule)
        or bool(rule.unprotected_file_patterns.strip())
        or not rule.enable_merge_whitelist
        or gitea.lists_bot(rule.merge_whitelist_usernames, rule.merge_whitelist_teams)
    )
