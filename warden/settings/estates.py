"""The `estates` section. An estate is some namespaces of one cluster, and the repository that deploys them.

The `verification` and `pull_requests` sections are here too.
"""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PositiveInt, field_validator, model_validator

from warden.domain.deployers import GITOPS_NAMESPACES
from warden.domain.sources import Folder
from warden.policy.diffs import Limits
from warden.settings.fields import Seconds, SecretRef, Strict, WebAddress, shaped
from warden.settings.forges import ForgeSettings


def _inside_repository(path: str) -> str:
    normal = os.path.normpath(path).replace("\\", "/")
    if normal.startswith("/") or normal.split("/")[0] == "..":
        raise ValueError("it must be relative to the top of the repository, and inside it. Correct it")
    return "" if normal == "." else normal


def _account(name: str) -> str:
    if not re.fullmatch(r"@?\w[\w.-]{0,99}(/\w[\w.-]{0,99})?", name, re.ASCII):
        raise ValueError("it must be a person's login, or ORGANISATION/TEAM. Correct it")
    return name.removeprefix("@")


RepositoryPath = Annotated[str, AfterValidator(_inside_repository)]
Namespace = Annotated[
    str,
    shaped(
        r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?",
        "a namespace has only lower-case letters, digits and hyphens. Correct it",
    ),
]
Guid = Annotated[
    str,
    shaped(
        r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "it must be a GUID, as Azure shows it. Correct it"
    ),
]


class VerificationSettings(Strict):
    window_seconds: Seconds = 120
    apply_seconds: Seconds = 1800
    poll_seconds: Seconds = 15
    quiet_seconds: Seconds = 3600


class PullRequestSettings(Strict):
    open: PositiveInt = 5
    per_day: PositiveInt = 20


class PrometheusSettings(Strict):
    url: WebAddress
    token: SecretRef | None = None


class AksSettings(Strict):
    server: WebAddress
    certificate_authority: str = Field(max_length=100_000, repr=False)
    tenant_id: Guid
    client_id: Guid

    @field_validator("server")
    @classmethod
    def _encrypted(cls, url: str) -> str:
        if not url.startswith("https://"):
            raise ValueError(
                "it must start with https://, since the reader's token is sent there. Correct it"
            )
        return url

    @field_validator("certificate_authority")
    @classmethod
    def _pem(cls, text: str) -> str:
        if "-----BEGIN CERTIFICATE-----" not in text:
            raise ValueError("it must be PEM text, and Azure gives it in base64. Decode it")
        return text


class SourceSettings(Strict):
    path: RepositoryPath
    values: tuple[RepositoryPath, ...] = ()
    release: str | None = None
    environment: str | None = None
    namespace: Namespace | None = None  # for objects that name none

    @field_validator("values", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given


class EstateSettings(Strict):
    name: str = "default"
    cluster: str | None = None  # the value of the `cluster` label on its alerts
    namespaces: tuple[Namespace, ...] = ()
    gitops_namespaces: tuple[Namespace, ...] = GITOPS_NAMESPACES
    kubeconfig: Path | None = None
    context: str | None = None
    snapshot: Path | None = None
    aks: AksSettings | None = None
    repo: str = Field(min_length=1)
    branch: str | None = None
    path: RepositoryPath | None = None
    values: tuple[RepositoryPath, ...] = ()
    release: str | None = None
    environment: str | None = None  # of a helmfile
    sources: tuple[SourceSettings, ...] = ()
    fetch_charts: bool = False
    forge: ForgeSettings | None = None
    limits: Limits | None = None
    pull_requests: PullRequestSettings | None = None
    approver: Annotated[str, AfterValidator(_account)] | None = None
    rehearsal: bool = False
    prometheus: PrometheusSettings | None = None

    @field_validator("namespaces", "gitops_namespaces", "values", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @property
    def folders(self) -> tuple[Folder, ...]:
        """The sources that are named. With none, they are discovered."""
        if self._names_one_source:
            path = self.path or ""
            return (
                Folder(
                    path=path, value_files=self.values, release=self.release, environment=self.environment
                ),
            )
        return tuple(
            Folder(
                path=each.path,
                value_files=each.values,
                release=each.release,
                environment=each.environment,
                namespace=each.namespace or "",
            )
            for each in self.sources
        )

    @property
    def _names_one_source(self) -> bool:
        return self.path is not None or bool(self.values or self.release or self.environment)

    @model_validator(mode="after")
    def _sources_named_once(self) -> Self:
        if self.sources and self._names_one_source:
            raise ValueError(
                "`sources` takes the place of `path`, `values`, `release` and `environment`. Give only one"
            )
        return self

    @model_validator(mode="after")
    def _one_cluster(self) -> Self:
        if self.kubeconfig and self.snapshot:
            raise ValueError("give a kubeconfig or a snapshot, and not both")
        if self.aks and (self.kubeconfig or self.context or self.snapshot):
            raise ValueError(
                "`aks` takes the place of a kubeconfig, its context and a snapshot. Give only one"
            )
        return self
