"""Builds an estate from its settings: its cluster, repository, forge, Prometheus and rules.

The parts have builders of their own, since commands such as `warden map` need only one of them.
"""

import hashlib
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from warden.assembly.forges import GitAuthorization, build_forge, git_authorization, webhook_secret
from warden.assembly.secrets import secret
from warden.cluster.protocol import Cluster
from warden.common.bundled import bundled
from warden.domain.deployers import GITOPS_NAMESPACES
from warden.domain.errors import BadInput
from warden.gitops.git.repository import Repository
from warden.gitops.gitops import GitOps
from warden.gitops.render.programs import Programs
from warden.gitops.render.rendering import Renderer
from warden.investigation.estate import Estate, Timeouts
from warden.metrics.prometheus import Prometheus
from warden.policy.manifests import load_manifests
from warden.policy.rules import Rules
from warden.redaction import Redactor
from warden.settings import Settings, home
from warden.settings.estates import AksSettings, EstateSettings, PrometheusSettings
from warden.store.records import Caps

if TYPE_CHECKING:
    from warden.cluster.live import LiveCluster


def build_rules(settings: Settings, estate: EstateSettings | None = None) -> Rules:
    overrides = estate.limits.model_dump(exclude_unset=True) if estate and estate.limits else {}
    limits = settings.limits.model_copy(update=overrides)
    return Rules(load_manifests(settings.manifests or bundled("manifests")), limits)


def estates_of(settings: Settings) -> tuple[EstateSettings, ...]:
    if not settings.estates:
        raise BadInput("No repository is given. Add --repo, or describe an estate in warden.yaml.")
    return settings.estates


def build_cluster(
    *,
    kubeconfig: Path | None,
    context: str | None,
    snapshot: Path | None,
    redactor: Redactor,
    aks: AksSettings | None = None,
    gitops_namespaces: tuple[str, ...] = GITOPS_NAMESPACES,
) -> Cluster:
    if snapshot:
        from warden.cluster.snapshot import SnapshotCluster

        return SnapshotCluster(snapshot, redactor=redactor)
    return build_live_cluster(
        kubeconfig=kubeconfig,
        context=context,
        redactor=redactor,
        aks=aks,
        gitops_namespaces=gitops_namespaces,
    )


def build_live_cluster(
    *,
    kubeconfig: Path | None,
    context: str | None,
    redactor: Redactor,
    aks: AksSettings | None = None,
    gitops_namespaces: tuple[str, ...] = GITOPS_NAMESPACES,
) -> "LiveCluster":
    from warden.cluster.aks import Aks
    from warden.cluster.live import LiveCluster

    federated = Aks(**aks.model_dump()) if aks else None
    return LiveCluster(
        kubeconfig=kubeconfig,
        context=context,
        redactor=redactor,
        aks=federated,
        gitops_namespaces=gitops_namespaces,
    )


def build_gitops(
    estate: EstateSettings,
    redactor: Redactor,
    authorization: GitAuthorization,
    *,
    mirrors: Path | None = None,
) -> GitOps:
    repository = Repository(
        estate.repo,
        branch=estate.branch,
        mirrors=mirrors or home() / "mirrors",
        redactor=redactor,
        authorization=authorization,
    )
    commands = {name: _command(f"WARDEN_{name.upper()}") for name in ("kustomize", "helm")}
    return GitOps(
        repository,
        Renderer(Programs(commands=commands, may_fetch_charts=estate.fetch_charts), redactor),
        estate.folders,
    )


def _digest(settings: Settings, estate: EstateSettings) -> str:
    """A fingerprint of the settings that can affect this estate's incidents."""
    beside_the_point = {"estates", "service", "store", "pubsub", "auth", "intake", "notify", "telemetry"}
    text = settings.model_dump_json(exclude=beside_the_point, exclude_defaults=True)
    return hashlib.sha256(f"{text}{estate.model_dump_json(exclude_defaults=True)}".encode()).hexdigest()[:16]


def _prometheus(given: PrometheusSettings, redactor: Redactor) -> Prometheus:
    token = secret(given.token, "prometheus.token") if given.token else None
    return Prometheus(url=given.url, redactor=redactor, token=token)


def _command(variable: str) -> list[str]:
    """The command that runs a renderer, from the environment.

    It isn't a setting, because a warden.yaml that came with a checkout must not choose a program to run.
    """
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError:
        raise BadInput(f"{variable} has an open quote or ends in a backslash. Correct it.") from None


def build_estate(settings: Settings, estate: EstateSettings, opens_pull_requests: bool) -> Estate:
    rules, redactor, waits = build_rules(settings, estate), Redactor(), settings.verification
    chosen = estate.forge or settings.forge
    forge = build_forge(chosen, estate) if chosen and opens_pull_requests else None
    return Estate(
        name=estate.name,
        settings=_digest(settings, estate),
        cluster_label=estate.cluster,
        namespaces=estate.namespaces,
        gitops=build_gitops(estate, redactor, git_authorization(settings, estate, forge)),
        cluster=build_cluster(
            kubeconfig=estate.kubeconfig,
            context=estate.context,
            snapshot=estate.snapshot,
            aks=estate.aks,
            gitops_namespaces=estate.gitops_namespaces,
            redactor=redactor,
        ),
        forge=forge,
        prometheus=_prometheus(estate.prometheus, redactor) if estate.prometheus else None,
        redactor=redactor,
        rules=rules,
        timeouts=Timeouts(
            window=timedelta(seconds=waits.window_seconds),
            apply=timedelta(seconds=waits.apply_seconds),
            poll=timedelta(seconds=waits.poll_seconds),
            quiet=timedelta(seconds=waits.quiet_seconds),
            retry=timedelta(seconds=settings.service.retry_seconds),
            repeat=timedelta(seconds=settings.service.repeat_seconds),
        ),
        caps=Caps(
            **settings.pull_requests.model_dump()
            | (estate.pull_requests.model_dump(exclude_unset=True) if estate.pull_requests else {})
        ),
        approver=estate.approver,
        rehearses=estate.rehearsal,
        webhook_secret=webhook_secret(chosen) if forge and chosen else None,
        concurrency=settings.service.concurrency,
    )


@contextmanager
def naming_estate_in_errors(estate: str, *, among: int) -> Iterator[None]:
    """Adds the estate's name to a `BadInput`, if it is one among several."""
    try:
        yield
    except BadInput as error:
        if among == 1:
            raise
        raise BadInput(f"In the settings of estate {estate}: {error}") from error
