"""A cluster that answers each read once, and then repeats that answer.

A storm of alerts asks about the same few objects many times. With this they cost one read, and all are judged
on the same state. It never expires, so one is made for each batch.
"""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, Literal, TypeVar

from warden.cluster.protocol import Cluster
from warden.domain.evidence import Log
from warden.domain.objects import Object, Ref
from warden.domain.owners import Owner

Answer = TypeVar("Answer")


class CachingCluster:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._answers: dict[object, Any] = {}
        self._first_answered: datetime | None = None

    @property
    def evidence_kind(self) -> Literal["live", "recorded"]:
        return self._cluster.evidence_kind

    @property
    def gitops_namespaces(self) -> tuple[str, ...]:
        return self._cluster.gitops_namespaces

    def now(self) -> datetime:
        return self._first_answered or self._cluster.now()

    def get(self, ref: Ref) -> Object | None:
        return self._once(ref, lambda: self._cluster.get(ref))

    def objects(self, namespace: str, kind: str, labels: Mapping[str, str] | None = None) -> list[Object]:
        key = (namespace, kind, tuple(sorted((labels or {}).items())))
        return self._once(key, lambda: self._cluster.objects(namespace, kind, labels))

    def owner(self, owner: Owner) -> Object | None:
        return self._once(owner, lambda: self._cluster.owner(owner))

    def log(self, namespace: str, pod: str, container: str, *, previous: bool) -> Log | None:
        return self._cluster.log(namespace, pod, container, previous=previous)

    def excess_rights(self, namespace: str, *, briefly: bool = False) -> list[str]:
        return self._cluster.excess_rights(namespace, briefly=briefly)

    def _once(self, key: object, read: Callable[[], Answer]) -> Answer:
        if key not in self._answers:
            self._answers[key] = read()
            # The time is fixed after the first read, since only a reply shows how far off the cluster's clock
            # is.
            self._first_answered = self.now()
        answer: Answer = self._answers[key]
        return answer
