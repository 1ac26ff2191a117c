"""One side of a rehearsal, the base or the head, in its scratch namespace.

It deploys the objects, reads the workloads back as an investigation would, and runs their jobs.
"""

import time
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from warden.cluster.protocol import ADD_ON_KINDS
from warden.cluster.sandbox import Refused, Sandbox
from warden.diagnosis.graph.walk import comparable_objects
from warden.diagnosis.health.workloads import WorkloadState
from warden.domain.errors import ClusterError
from warden.domain.evidence import Log
from warden.domain.objects import ROUTE_KINDS, WORKLOAD_KINDS, Object, Ref, mapping_at, ref_of
from warden.domain.owners import Owner
from warden.investigation.gathering import gather
from warden.rehearsal.confinement import confine, hook_of
from warden.rehearsal.scratch import GUARD
from warden.rehearsal.sources import Objects

_QUOTA_SECONDS = 20
_UNCHANGING = ("ConfigMap", "Service", "LimitRange", "ResourceQuota", "Node")
_OPTIONAL = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "PersistentVolumeClaim")


class Side:
    def __init__(self, sandbox: Sandbox, render: Objects, origin: str, namespace: str) -> None:
        self._sandbox, self._origin, self.namespace = sandbox, origin, namespace
        self.objects = confine(render, origin, namespace)
        self._reader = _Reader(sandbox, {ref.kind for ref in self.objects})
        self._uids: dict[Ref, str] = {}
        self._runs: Counter[Ref] = Counter()

    def deploy(self) -> None:
        for ref, obj in self.objects.items():
            if (ref.kind, ref.name) not in (("ServiceAccount", "default"), ("ResourceQuota", GUARD)):
                self._uids[ref] = self._create(obj)["metadata"]["uid"]

    def examined(self) -> dict[Ref, WorkloadState]:
        """A fresh reading of each workload, by its name in the render."""
        placed = {ref: ref_of(obj) for ref, obj in self.objects.items() if ref.kind in WORKLOAD_KINDS}
        first, *others = placed.values()
        state = gather(self._reader, first, others)
        if missing := [ref for ref, here in placed.items() if here not in state.objects]:
            raise ClusterError(f"{missing[0].kind}/{missing[0].name} can't be read in the sandbox.")
        objects = comparable_objects(state)
        return {ref: WorkloadState(state, objects, state.objects[here]) for ref, here in placed.items()}

    def run(self, ref: Ref) -> None:
        """Starts a CronJob as `kubectl create job --from` does, or a Job afresh."""
        obj = self.objects[ref]
        if ref.kind == "Job":
            self._sandbox.remove(ref_of(obj))
            self._create(obj)
            return
        self._runs[ref] += 1
        owner = {"apiVersion": "batch/v1", "kind": ref.kind, "name": ref.name, "uid": self._uids[ref]}
        metadata = {
            "name": f"{ref.name}-run-{self._runs[ref]}",
            "namespace": self.namespace,
            "ownerReferences": [owner | {"controller": True}],
        }
        spec = mapping_at(obj, "spec", "jobTemplate", "spec")
        self._create({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec})

    def try_applying(self, render: Objects) -> None:
        """Has the API server validate and admit every write that would turn this into another render."""
        for ref, obj in confine(render, self._origin, self.namespace).items():
            if ref not in self.objects:
                self._sandbox.create(obj, dry_run=True)
            elif obj != self.objects[ref] and not hook_of(render[ref]):  # a hook is made anew each time
                self._sandbox.patch(ref_of(obj), merge_patch(self.objects[ref], obj), dry_run=True)

    def _create(self, obj: Object) -> Object:
        deadline = time.monotonic() + _QUOTA_SECONDS
        while True:
            try:
                return self._sandbox.create(obj)
            except Refused as refusal:
                # A new quota refuses what it counts until its controller has seen it.
                if "status unknown for quota" not in str(refusal) or time.monotonic() > deadline:
                    raise
            time.sleep(0.5)


def merge_patch(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    changed = {key: merge_patch(old.get(key), item) for key, item in new.items() if item != old.get(key)}
    return dict.fromkeys(old.keys() - new.keys()) | changed


class _Reader:
    """The sandbox as a Cluster that is read every few seconds, so it asks only for what can have changed."""

    evidence_kind: Literal["live"] = "live"
    gitops_namespaces: tuple[str, ...] = ()

    def __init__(self, sandbox: Sandbox, kinds: set[str]) -> None:
        self._sandbox = sandbox
        absent = {*_OPTIONAL, "HorizontalPodAutoscaler"} - kinds | {*ROUTE_KINDS, *ADD_ON_KINDS}
        self._known: dict[str, list[Object]] = {kind: [] for kind in absent}

    def now(self) -> datetime:
        return self._sandbox.now()

    def get(self, ref: Ref) -> Object | None:
        return self._sandbox.get(ref)

    def objects(self, namespace: str, kind: str, labels: Mapping[str, str] | None = None) -> list[Object]:
        if kind in self._known:
            return self._known[kind]
        found = self._sandbox.objects(namespace, kind, labels)
        if kind in _UNCHANGING:
            self._known[kind] = found
        return found

    def owner(self, owner: Owner) -> Object | None:
        return self._sandbox.owner(owner)

    def log(self, namespace: str, pod: str, container: str, *, previous: bool) -> Log | None:
        return self._sandbox.log(namespace, pod, container, previous=previous)

    def excess_rights(self, namespace: str, *, briefly: bool = False) -> list[str]:
        return self._sandbox.excess_rights(namespace, briefly=briefly)
