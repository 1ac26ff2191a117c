"""An estate: one cluster's namespaces, the repository that deploys them, and the clients for both.

`assembly` builds each from the settings. `Readers` is the part that can't write, and is all that the
diagnostician is given.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from warden.cluster.protocol import Cluster
from warden.domain.errors import ForgeError
from warden.forge.protocol import Forge
from warden.gitops.gitops import GitOps
from warden.metrics.prometheus import Prometheus
from warden.policy.rules import Rules
from warden.redaction import Redactor
from warden.store.records import Caps


@dataclass(frozen=True, kw_only=True)
class Timeouts:
    window: timedelta  # how long a reading must hold before it counts
    apply: timedelta  # how long a merge may take to reach the cluster
    poll: timedelta
    quiet: timedelta  # how long a workload must do without a fix before its pull request is withdrawn
    retry: timedelta  # how long failing work is tried again
    repeat: timedelta  # how long a closed incident answers for alerts that bring nothing new


@dataclass(frozen=True, kw_only=True)
class Readers:
    """The part of an estate that an investigation holds. None of it can write."""

    cluster: Cluster
    gitops: GitOps
    prometheus: Prometheus | None
    redactor: Redactor
    namespaces: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Estate:
    name: str
    settings: str  # a digest of the settings that can change an incident's outcome
    cluster_label: str | None
    namespaces: tuple[str, ...]  # none means any
    cluster: Cluster
    gitops: GitOps
    forge: Forge | None  # without one, a patch is shown and not opened
    prometheus: Prometheus | None
    redactor: Redactor  # it knows the secrets that the cluster and the repository have shown
    rules: Rules
    timeouts: Timeouts
    caps: Caps
    concurrency: int  # incidents worked on at once, in each process
    approver: str | None  # who is asked to review a draft
    rehearses: bool  # its CI reports a rehearsal on each pull request
    webhook_secret: Callable[[], str] | None

    @property
    def readers(self) -> Readers:
        return Readers(
            cluster=self.cluster,
            gitops=self.gitops,
            prometheus=self.prometheus,
            redactor=self.redactor,
            namespaces=self.namespaces,
        )

    def required_forge(self) -> Forge:
        if self.forge is None:
            raise ForgeError("A pull request is open, but no forge is set. Restore the `forge` settings.")
        return self.forge
