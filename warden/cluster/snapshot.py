"""Saves a cluster's namespaces to one redacted JSON file, and reads that file as if it were the cluster.

This lets an incident be investigated later, or by someone with no access. The file also records what couldn't
be read, so that a denied read is never mistaken for an absent object.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError, field_validator

from warden.cluster.caching import CachingCluster
from warden.cluster.deployers import deployers_into
from warden.cluster.owners import owners_of
from warden.cluster.protocol import ADD_ON_KINDS, RESOURCES, Cluster, LogUnavailable
from warden.cluster.sanitising import sanitised
from warden.common.text import decode, printable
from warden.domain.deployers import GITOPS_KINDS, GITOPS_NAMESPACES, flux_sources
from warden.domain.errors import ApiMissing, BadInput, ClusterError, NotRecorded, ReadDenied
from warden.domain.evidence import Log, LogLine
from warden.domain.objects import (
    ROUTE_KINDS,
    WORKLOAD_KINDS,
    Object,
    Ref,
    at,
    leaves,
    mapping_at,
    ref_of,
    selects,
)
from warden.domain.owners import Owner
from warden.redaction import Redactor

VERSION = 1
MAX_BYTES = 256 * 2**20
# Redaction learns from each object, so those whose messages may quote a secret come last.
_READ_LAST = ("Pod", "Event")
_TIME_FIELD = re.compile(r"\w+(Time|Timestamp)|startedAt|finishedAt")


class _Owner(BaseModel):
    kind: str
    name: str


class _Metadata(BaseModel):
    name: str
    owners: list[_Owner] = Field([], alias="ownerReferences")


class _Envelope(BaseModel):
    """What an API server guarantees, and a file doesn't."""

    kind: str
    metadata: _Metadata


class Snapshot(BaseModel):
    format: Literal["warden-snapshot"]
    version: Literal[1]
    taken: AwareDatetime
    namespaces: list[str]
    objects: list[Object]
    logs: dict[str, Log]  # by namespace/pod/container/current-or-previous
    denied: dict[str, str]  # by namespace/kind, namespace/log, or the key of one log
    # Those that were asked for.
    kinds: list[str] = [kind for kind in RESOURCES if kind not in (*ROUTE_KINDS, *ADD_ON_KINDS)]
    unserved: list[str] = []  # those of them that the cluster has no API for
    gitops_namespaces: list[str] = list(GITOPS_NAMESPACES)
    owners: list[Object] = []  # operators' resources, kept apart since a custom kind may also be "Service"

    @field_validator("objects", "owners")
    @classmethod
    def _well_formed(cls, objects: list[Object]) -> list[Object]:
        for obj in objects:
            _Envelope.model_validate(obj)
            for path, value in leaves({"metadata": obj["metadata"], "status": obj.get("status")}):
                is_time = _TIME_FIELD.fullmatch(path[-1]) and path[-2] not in ("labels", "annotations")
                if is_time and not datetime.fromisoformat(str(value)).tzinfo:
                    raise ValueError("a time has no zone")
        return objects


def take_snapshot(cluster: Cluster, namespaces: Sequence[str], redactor: Redactor) -> Snapshot:
    """`redactor` is the cluster's own, which learns each secret as the objects are read."""
    objects: dict[Ref, Object] = {}
    logs: dict[str, Log] = {}
    denied: dict[str, str] = {}
    unserved: set[str] = set()

    def read(*kinds: str) -> None:
        for kind, namespace in product(kinds, namespaces):
            try:
                objects.update({ref_of(obj): obj for obj in cluster.objects(namespace, kind)})
            except ReadDenied as error:
                denied[f"{namespace}/{kind}"] = str(error)
            except ApiMissing:
                unserved.add(kind)

    read(*(kind for kind in RESOURCES if kind not in _READ_LAST))
    _add_deployers(cluster, namespaces, objects, denied)
    owners = _owners_of(cluster, objects.values(), denied)
    taken = cluster.now()  # the pods' statuses are judged by it, and their logs may take minutes
    read(*_READ_LAST)
    owners |= _owners_of(cluster, (obj for ref, obj in objects.items() if ref.kind == "Pod"), denied)
    for namespace in namespaces:
        try:
            for ref, pod in objects.items():
                if (ref.namespace, ref.kind) == (namespace, "Pod"):
                    logs |= _logs_of(cluster, pod, denied)
        except ReadDenied as error:
            denied[f"{namespace}/log"] = str(error)
    return Snapshot(
        format="warden-snapshot",
        version=1,
        taken=taken,
        namespaces=list(namespaces),
        objects=[redactor.cleared(obj) for obj in objects.values()],
        logs=logs,
        denied=denied,
        kinds=list(RESOURCES),
        unserved=sorted(unserved),
        gitops_namespaces=list(cluster.gitops_namespaces),
        owners=[redactor.cleared(obj) for obj in owners.values()],
    )


def _add_deployers(
    cluster: Cluster, namespaces: Sequence[str], objects: dict[Ref, Object], denied: dict[str, str]
) -> None:
    """Those that live in other namespaces, with the sources that they read."""
    deployers = deployers_into(cluster, namespaces, list(objects.values()))
    objects |= {ref_of(obj): obj for obj in deployers.objects}
    denied |= {f"{namespace}/{kind}": str(error) for (namespace, kind), error in deployers.unread.items()}
    for ref in sorted({ref for obj in deployers.objects for ref in flux_sources(obj)} - objects.keys()):
        try:
            if source := cluster.get(ref):
                objects[ref] = source
        except ReadDenied as error:
            denied[f"{ref.namespace}/{ref.kind}"] = str(error)


def _owners_of(cluster: Cluster, objects: Iterable[Object], denied: dict[str, str]) -> dict[Owner, Object]:
    cached = CachingCluster(cluster)
    found: dict[Owner, Object] = {}
    for obj in (each for each in objects if each["kind"] in (*WORKLOAD_KINDS, "Pod")):
        chain, error = owners_of(cached, obj)
        if error:
            denied[_owner_key(_as_owner(chain.pop()))] = str(error)
        found |= {_as_owner(each): each for each in chain}
    return found


def _as_owner(obj: Object) -> Owner:
    return Owner(str(obj.get("apiVersion")), ref_of(obj))


def _owner_key(owner: Owner) -> str:
    return f"{owner.ref.namespace}/{owner.ref.kind}.{owner.api_version.partition('/')[0]}"


def _logs_of(cluster: Cluster, pod: Object, denied: dict[str, str]) -> dict[str, Log]:
    ref, logs = ref_of(pod), {}
    for group in ("initContainerStatuses", "containerStatuses"):
        for name, status in mapping_at(pod, "status", group).items():
            for previous in (False, True) if status.get("restartCount") else (False,):
                key = _log_key(ref.namespace, ref.name, name, previous)
                try:
                    if log := cluster.log(ref.namespace, ref.name, name, previous=previous):
                        logs[key] = log
                except LogUnavailable as error:
                    denied[key] = str(error)
    return logs


def _log_key(namespace: str, pod: str, container: str, previous: bool) -> str:
    return f"{namespace}/{pod}/{container}/{'previous' if previous else 'current'}"


class SnapshotCluster:
    """Answers from a snapshot file, and reads it again when it is replaced."""

    evidence_kind: Literal["recorded"] = "recorded"

    def __init__(self, path: Path, *, redactor: Redactor) -> None:
        self._path = path
        self._redactor = redactor
        self._loaded: tuple[tuple[int, int], Snapshot] | None = None
        self._current()

    @property
    def gitops_namespaces(self) -> tuple[str, ...]:
        return tuple(self._current().gitops_namespaces)

    def now(self) -> datetime:
        return self._current().taken

    def get(self, ref: Ref) -> Object | None:
        return next((obj for obj in self.objects(ref.namespace, ref.kind) if ref_of(obj) == ref), None)

    def objects(self, namespace: str, kind: str, labels: Mapping[str, str] | None = None) -> list[Object]:
        return [
            obj
            for obj in self._covering(namespace, kind).objects
            if obj["kind"] == kind
            and ref_of(obj).namespace in ("", namespace)
            and (not labels or selects(labels, mapping_at(obj, "metadata", "labels")))
        ]

    def owner(self, owner: Owner) -> Object | None:
        snapshot = self._covering(owner.ref.namespace, "owner")
        if found := next((obj for obj in snapshot.owners if _as_owner(obj) == owner), None):
            return found
        if reason := snapshot.denied.get(_owner_key(owner)):
            raise ReadDenied(self._clean(reason))
        raise NotRecorded(f"The snapshot doesn't hold {owner.ref}. Take a new one.")

    def log(self, namespace: str, pod: str, container: str, *, previous: bool) -> Log | None:
        snapshot, key = self._covering(namespace, "log"), _log_key(namespace, pod, container, previous)
        if reason := snapshot.denied.get(key):
            raise LogUnavailable(self._clean(reason))
        if (log := snapshot.logs.get(key)) is None:
            return None
        note = log.note and self._clean(log.note)
        return Log(lines=self._clean_lines(log.lines), note=note, opening=self._clean_lines(log.opening))

    def _clean_lines(self, lines: Sequence[LogLine]) -> tuple[LogLine, ...]:
        """As a whole, since a key spans lines."""
        texts = self._clean("\n".join(line.text.replace("\n", " ") for line in lines)).split("\n")
        return tuple(LogLine(line.time, text) for line, text in zip(lines, texts, strict=False))

    def excess_rights(self, namespace: str, *, briefly: bool = False) -> list[str]:
        return []

    def _clean(self, text: str) -> str:
        return self._redactor.text(printable(text))

    def _covering(self, namespace: str, kind: str) -> Snapshot:
        """The snapshot, if it covers this kind in this namespace. Otherwise it raises as the cluster did."""
        snapshot = self._current()
        if kind == "Node":
            namespace = next(iter(snapshot.namespaces), namespace)
        if namespace not in snapshot.namespaces and kind not in GITOPS_KINDS:
            raise ClusterError(
                f"{self._path} doesn't hold namespace {namespace}. Take a snapshot of that one."
            )
        if reason := snapshot.denied.get(f"{namespace}/{kind}"):
            raise ReadDenied(self._clean(reason))
        if kind in snapshot.unserved:
            raise ApiMissing(f"The cluster doesn't serve {RESOURCES[kind][1]}.")
        if kind in RESOURCES and kind not in snapshot.kinds:
            raise NotRecorded(f"The snapshot doesn't hold {RESOURCES[kind][1]}. Take a new one.")
        return snapshot

    def _current(self) -> Snapshot:
        try:
            status = self._path.stat()
            if status.st_size > MAX_BYTES:
                raise BadInput(f"{self._path} is over 256 MiB. Take a snapshot of fewer namespaces.")
            identity = (status.st_ino, status.st_mtime_ns)
            if self._loaded is None or self._loaded[0] != identity:
                self._loaded = (identity, self._parse(decode(self._path.read_bytes())))
        except OSError as error:
            raise BadInput(f"Can't read {self._path}: {error.strerror}. Check --snapshot.") from error
        return self._loaded[1]

    def _parse(self, text: str) -> Snapshot:
        try:
            document = json.loads(text)
            version = at(document, "version")
            if isinstance(version, int) and version > VERSION:
                raise BadInput(f"{self._path} has snapshot format {version}. Upgrade Warden to read it.")
            snapshot = Snapshot.model_validate(document)
        except (ValueError, RecursionError) as error:
            where = error.errors()[0]["loc"] if isinstance(error, ValidationError) else ()
            cause = f"`{where[0]}` is missing or wrong" if where else "it is not a JSON object"
            raise BadInput(
                f"{self._path} is no snapshot: {cause}. Make one with `warden snapshot`."
            ) from error
        # The file may have been edited since it was taken. Learn every secret before any message is read.
        for obj in (*snapshot.objects, *snapshot.owners):
            self._redactor.object(obj)
        snapshot.objects = [sanitised(obj, self._redactor) for obj in snapshot.objects]
        snapshot.owners = [sanitised(obj, self._redactor) for obj in snapshot.owners]
        snapshot.kinds = list({*snapshot.kinds, *(obj["kind"] for obj in snapshot.objects)})
        return snapshot
