"""Runs one estate's checks, in order.

The early checks connect to the cluster, the forge and the repository, and keep each connection for the later
ones. So a service that is out of reach fails one check, and leaves those that need it unchecked.
"""

from collections.abc import Iterator
from pathlib import Path

from warden.assembly.estates import build_gitops, build_live_cluster, build_rules
from warden.assembly.forges import build_forge, git_authorization
from warden.cluster.live import LiveCluster
from warden.domain.objects import Object
from warden.forge.gitea import GiteaForge
from warden.forge.gitea_rules import GiteaRules
from warden.forge.github import GitHubForge
from warden.forge.github_rules import GitHubRules
from warden.forge.protocol import Forge
from warden.redaction import Redactor
from warden.settings import Settings
from warden.settings.estates import EstateSettings
from warden.setup.doctor import applier, branches, deploying, gitea, github, merging, reader
from warden.setup.doctor.checks import Check, Finding, needs, passed, run, unchecked
from warden.setup.doctor.own_repository import OwnRepository, slug, slugs_of
from warden.setup.doctor.repository import BaseBranch


class EstateChecks:
    def __init__(
        self,
        settings: Settings,
        estate: EstateSettings,
        *,
        mirrors: Path,
        applier_kubeconfig: Path | None,
        admin_token: str | None,
    ) -> None:
        self._settings, self._estate, self._mirrors = settings, estate, mirrors
        self._applier_kubeconfig, self._admin_token = applier_kubeconfig, admin_token
        self._forge_settings = estate.forge or settings.forge
        self._redactor = Redactor()
        # Each is set once its own check has reached it.
        self._reader: LiveCluster | None = None
        self._applier: LiveCluster | None = None
        self._forge: Forge | None = None
        self._rules: GiteaRules | GitHubRules | None = None
        self._base: BaseBranch | None = None

    def checks(self) -> Iterator[Check]:
        name = self._estate.name
        yield run("reader.reads", name, self._reads(), on_error="failed")
        yield run("reader.limits", name, self._reader_limits())
        access = run("forge.access", name, self._reach_forge(), on_error="failed")
        yield run("repository", name, self._reach_repository(), on_error="failed")
        renders = self._base.renders() if self._base else [needs("repository")]
        yield run("renderers", name, renders, on_error="failed")
        yield run("gate", name, self._gate(), on_error="failed")
        yield access
        for check, findings in zip(branches.CHECKS, self._rule_checks(access), strict=True):
            yield run(check, name, findings)
        if isinstance(self._rules, GitHubRules):
            findings = merging.merging(self._rules, self._base) if self._base else iter([needs("repository")])
            yield run("forge.merging", name, findings)
        for check, findings in zip(deploying.CHECKS, self._deploy_checks(access), strict=True):
            yield run(check, name, findings)
        yield run("applier.rights", name, self._applier_rights(), on_error="failed")
        yield run("applier.reach", name, self._applier_reach())

    def _reads(self) -> Iterator[Finding]:
        estate = self._estate
        if estate.snapshot:
            yield unchecked("A snapshot holds no credential.", "Give the reader's as --kubeconfig.")
            return
        cluster = build_live_cluster(
            kubeconfig=estate.kubeconfig,
            context=estate.context,
            aks=estate.aks,
            redactor=self._redactor,
        )
        yield from reader.reads(cluster, estate.namespaces)
        self._reader = cluster

    def _reader_limits(self) -> Iterator[Finding]:
        if self._reader:
            yield from reader.limits(self._reader, self._estate.namespaces)
        else:
            yield needs("reader.reads")

    def _gate(self) -> Iterator[Finding]:
        build_rules(self._settings, self._estate)
        yield passed("The agents' manifests and the limits load.")

    def _reach_forge(self) -> Iterator[Finding]:
        if self._forge_settings is None:
            yield unchecked("No forge is set, so Warden opens no pull requests.", "Set `forge`.")
            return
        forge = build_forge(self._forge_settings, self._estate)
        if isinstance(forge, GiteaForge):
            self._rules = GiteaRules(forge, self._admin_token)
        elif isinstance(forge, GitHubForge):
            self._rules = GitHubRules(forge, self._admin_token)
        self._forge = forge
        yield passed(f"Warden reaches its {self._forge_settings.kind} forge.")

    def _reach_repository(self) -> Iterator[Finding]:
        authorization = git_authorization(self._settings, self._estate, self._forge)
        gitops = build_gitops(self._estate, self._redactor, authorization, mirrors=self._mirrors)
        self._base = base = BaseBranch(gitops, self._estate.namespaces)
        yield passed(f"{base.name} is at {base.tree.commit[:7]} in {gitops.repository.name}.")

    def _default_branch(self) -> str | None:
        if isinstance(self._rules, GiteaRules):
            return self._rules.project.default_branch
        return self._rules.default_branch if self._rules else None

    def _rule_checks(self, access: Check) -> tuple[Iterator[Finding], ...]:
        base = self._base.name if self._base else self._estate.branch or self._default_branch()
        if isinstance(self._rules, GiteaRules) and base:
            return gitea.rule_checks(self._rules, base)
        if isinstance(self._rules, GitHubRules) and base:
            return github.rule_checks(self._rules, base)
        why = needs(access.name)
        if self._forge:
            why = unchecked(
                "The local forge has no rules: only Warden's own code keeps it to warden/* branches.",
                "Use GitHub or Gitea for anything that a cluster follows.",
            )
        return tuple(iter([why]) for _ in branches.CHECKS)

    def _deploy_checks(self, access: Check) -> tuple[Iterator[Finding], ...]:
        if not self._base:
            return tuple(iter([needs("repository")]) for _ in deploying.CHECKS)
        names = set(slugs_of(self._estate.repo))
        if isinstance(self._forge, GiteaForge | GitHubForge):
            names.add(slug(self._forge.repository))
        default = self._default_branch() or (None if self._estate.branch else self._base.name)
        own = OwnRepository(names=frozenset(names), base=self._base.name, default_branch=default)
        is_forge_down = access.status == "failed"
        return deploying.DeployChecks(self._base, own, self._rules, is_forge_down=is_forge_down).checks()

    def _written_rbac(self) -> list[Object]:
        return self._base.written(r"rbac\.authorization\.k8s\.io/v1")[0] if self._base else []

    def _applier_rights(self) -> Iterator[Finding]:
        if self._applier_kubeconfig:
            cluster = LiveCluster(kubeconfig=self._applier_kubeconfig, context=None, redactor=self._redactor)
            yield from applier.live_rights(cluster, self._estate.namespaces)
            self._applier = cluster
        elif self._base:
            yield from applier.written_rights(self._written_rbac())
        else:
            yield needs("repository")

    def _applier_reach(self) -> Iterator[Finding]:
        yield from applier.reach(self._applier, self._reader, self._estate.namespaces, self._written_rbac())
