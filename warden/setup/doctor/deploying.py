"""Checks what deploys the repository, and that it can deploy nothing but the base branch.

Warden can push to its own branches. If a workflow or an operator deployed one of those, a patch would reach
the cluster with no review.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from warden.common.text import some
from warden.domain.errors import RenderError
from warden.domain.objects import Object
from warden.forge.gitea_rules import GiteaRules
from warden.forge.github_rules import GitHubRules
from warden.setup.doctor import gitea, github, operators, triggers
from warden.setup.doctor.checks import Finding, needs, passed, unchecked
from warden.setup.doctor.other_systems import other_systems
from warden.setup.doctor.own_repository import OwnRepository
from warden.setup.doctor.repository import BaseBranch
from warden.setup.doctor.workflows import Job, read_jobs

CHECKS = ("deploy.workflows", "deploy.credential", "deploy.operators", "deploy.others")


class DeployChecks:
    def __init__(
        self,
        base: BaseBranch,
        own: OwnRepository,
        rules: GiteaRules | GitHubRules | None,
        *,
        is_forge_down: bool,
    ) -> None:
        self._base, self._own, self._rules, self._is_forge_down = base, own, rules, is_forge_down

    def checks(self) -> tuple[Iterator[Finding], ...]:
        """In the order of CHECKS."""
        return self._workflows(), self._credential(), self._operators(), self._others()

    def _workflows(self) -> Iterator[Finding]:
        jobs, unread = self._jobs
        if isinstance(self._rules, GiteaRules):  # which has no environments, and ignores the key
            jobs = [replace(job, environments=()) if job.deploys else job for job in jobs]
        yield from triggers.workflows(jobs, unread, self._base.name, self._own.default_branch)

    def _credential(self) -> Iterator[Finding]:
        (jobs, unread), base = self._jobs, self._base.name
        runs_actions = isinstance(self._rules, GiteaRules) and self._rules.project.has_actions
        deploys = any(job.deploys for job in jobs)
        may_deploy = deploys or runs_actions or any(job.may_hold_a_cluster for job in jobs)
        if unread:
            yield needs("deploy.workflows")
        if any(other_systems(self._base.tree, base)):
            yield needs("deploy.others")
        if self._is_forge_down:
            yield needs("forge.access")
        elif not may_deploy and self._has_operator():
            yield passed("Flux or Argo CD applies this repository, and no job names a cluster's credential.")
        elif isinstance(self._rules, GiteaRules):
            yield from gitea.credential(self._rules, jobs)
        elif isinstance(self._rules, GitHubRules) and deploys:
            yield from github.credential(self._rules, jobs, base)
        else:
            why = (
                "Only the forge knows who gets the applier's credential."
                if deploys
                else "No job is seen to deploy."
            )
            yield unchecked(why, f"Check that only {base} is given the applier's credential.")

    def _operators(self) -> Iterator[Finding]:
        objects, unread = self._declared
        # A source that doesn't render may patch what another declares.
        _, _, broken = self._base.rendered
        if hidden := unread + (broken if unread or objects else []):
            yield unchecked(
                f"Warden can't read or render {some(hidden)}.",
                f"Check that any Flux or Argo CD object there follows only {self._base.name}.",
            )
        yield from operators.follows(objects, self._own)

    def _others(self) -> Iterator[Finding]:
        jobs, _ = self._jobs
        yield from other_systems(self._base.tree, self._base.name)
        if not (any(job.deploys for job in jobs) or self._has_operator()):
            yield unchecked(
                "Nothing here is seen to deploy this repository.",
                f"Check that whatever does follows only {self._base.name}.",
            )
        yield passed("The repository configures no other CI system that Warden knows of.")

    def _has_operator(self) -> bool:
        objects, _ = self._declared
        return operators.is_followed(objects, self._own)

    @cached_property
    def _jobs(self) -> tuple[list[Job], list[RenderError]]:
        return read_jobs(self._base.tree)

    @cached_property
    def _declared(self) -> tuple[list[Object], list[str]]:
        """The operators' objects, as they render or else as they are written, and the files left unread."""
        rendered, files, _ = self._base.rendered
        written, unread = self._base.written(operators.PATTERN, besides=files)
        return operators.declarations([*written, *rendered]), unread
