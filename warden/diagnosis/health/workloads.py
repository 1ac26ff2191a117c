"""One object as it is now: its pods, revisions, references, logs and symptoms.

`WorkloadState` is what the rest of the diagnosis asks about a workload. It is a view of one `ClusterState`,
and computes each answer when it is first needed, since parsing logs and walking a namespace are slow.
Whatever depends on the object's kind is left to the adapters in `graph/kinds/`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from warden.diagnosis.graph.addresses import Address, addresses_of
from warden.diagnosis.graph.configuration import Objects, config_ref, config_uses
from warden.diagnosis.graph.kinds import adapter_for
from warden.diagnosis.graph.kinds.adapter import Adapter, Completed
from warden.diagnosis.graph.kinds.service import has_ready_endpoint
from warden.diagnosis.graph.references import Reference, backends_of
from warden.diagnosis.graph.walk import callers, downstream, peers, references_of
from warden.diagnosis.health.nodes import node_symptoms
from warden.diagnosis.health.pods import PodReading
from warden.diagnosis.logs.events import Event, events_in
from warden.diagnosis.logs.streaks import Streak, streaks_in
from warden.diagnosis.logs.wording import NETWORK, WAITING
from warden.diagnosis.pod_status import age, is_crashing, is_ready, last_end, readiness_changed, statuses
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import ClusterState
from warden.domain.objects import WORKLOAD_KINDS, Object, Ref, at, mapping_at, ref_of, time_at

_DEFAULT_DEADLINE = 600
_START_ALLOWANCE = timedelta(minutes=2)
_GIVING_UP = timedelta(seconds=10)  # a Service's routes lag, so a call may fail after its pods are ready
_OUT_OF_ORDER = timedelta(seconds=30)  # a pipeline may create a pod just before what it mounts


@dataclass(frozen=True)
class WorkloadState:
    """Usually the state of a workload. A route or a Service has one too, with no pods."""

    state: ClusterState
    objects: Objects
    obj: Object
    # When a fix took effect. Failures from before then are ignored.
    fixed: datetime | None = None
    # The patterns of the errors that the fix should end.
    signatures: tuple[str, ...] = ()
    counts_refusals: bool = False  # the alert is about 4xx answers
    # A failure that only its deployer or its owner reports.
    controller_symptom: Symptom | None = None

    def of(self, other: Object) -> "WorkloadState":
        """The state of another object in the same cluster."""
        return self if other is self.obj else replace(self, obj=other, controller_symptom=None)

    @cached_property
    def ref(self) -> Ref:
        return ref_of(self.obj)

    @cached_property
    def pods(self) -> dict[str, Object]:
        return {ref_of(pod).name: pod for pod in self._adapter.pods(self.state, self.obj)}

    @cached_property
    def revisions(self) -> list[Object]:
        return self._adapter.revisions(self.state, self.obj)

    @cached_property
    def completed(self) -> Completed | None:
        return self._adapter.completed(self.state, self.obj)

    @property
    def has_rolled_out(self) -> bool:
        return bool(self.completed and self.completed.revision == self.revisions[0])

    @property
    def has_stalled(self) -> bool:
        return self._adapter.has_stalled(self.state, self.obj)

    @property
    def progress_deadline(self) -> timedelta:
        return timedelta(seconds=at(self.obj, "spec", "progressDeadlineSeconds") or _DEFAULT_DEADLINE)

    @property
    def readiness(self) -> str:
        return self._adapter.readiness(self.state, self.obj)

    def revision_of(self, pod: Object) -> Object | None:
        return self._adapter.revision_of(self.state, self.obj, pod)

    def template_of(self, pod: Object) -> Object:
        """The pod's template, or else the pod itself, which webhooks may have rewritten."""
        return mapping_at(self.revision_of(pod), "spec", "template") or pod

    @cached_property
    def addresses(self) -> list[Address]:
        return addresses_of(self.obj, self.objects)

    @cached_property
    def references(self) -> list[Reference]:
        """Those that can be checked. If Services couldn't be read, for example, none is called missing."""
        return [each for each in references_of(self.obj, self.objects) if self.can_check(each)]

    def can_check(self, reference: Reference) -> bool:
        if reference.service:
            if reference.kind == "selector" and (reference.service.namespace, "Rollout") in self.state.unread:
                return False
            needed = ["Service"]
            if reference.kind == "selector":
                needed += ["Deployment", "StatefulSet", "DaemonSet"]
            return all(self.state.is_read(reference.service.namespace, kind) for kind in needed)
        return self.state.is_read(self.ref.namespace, reference.kind)

    @cached_property
    def config_maps(self) -> set[Ref]:
        return {config_ref(self.obj, use.name) for use in config_uses(self.obj)}

    @cached_property
    def dependencies(self) -> "list[WorkloadState]":
        return [self.of(each) for each in downstream(self.obj, self.objects)[1:]]

    @cached_property
    def callers(self) -> "list[WorkloadState]":
        """The workloads that call it, among those whose pods were read."""
        return self._neighbours(callers)

    @cached_property
    def peers(self) -> "list[WorkloadState]":
        """The workloads that share a dependency with it, among those whose pods were read."""
        return self._neighbours(peers)

    def _neighbours(self, find: Callable[[Object, Objects], list[Object]]) -> "list[WorkloadState]":
        if not self.state.has_neighbours:
            return []
        # Most of a crowded namespace wasn't read, and is slow to search.
        read = {
            ref: obj
            for ref, obj in self.objects.items()
            if ref.kind not in WORKLOAD_KINDS or self.of(obj).pods
        }
        return [self.of(each) for each in find(self.obj, read)]

    @cached_property
    def logs(self) -> dict[tuple[str, str], list[Event]]:
        """By pod and container."""
        return {
            (pod.name, container): events_in(log)
            for (pod, container), log in self.state.logs.items()
            if pod.namespace == self.ref.namespace and pod.name in self.pods
        }

    @cached_property
    def streaks(self) -> dict[tuple[str, str], list[Streak]]:
        found = {
            key: streaks_in(events, self.state.now, counts_refusals=self.counts_refusals)
            for key, events in self.logs.items()
        }
        return {key: list(filter(self._matters, streaks)) for key, streaks in found.items()}

    def _matters(self, streak: Streak) -> bool:
        """After a fix, a few errors of some other sort are the program's ordinary noise."""
        if self.fixed is None:
            return True
        return streak.latest >= self.fixed and (
            streak.is_substantial or streak.example.pattern in self.signatures
        )

    @cached_property
    def healthy_pods(self) -> list[Object]:
        sick = {name for symptom in self._own_symptoms for name in symptom.pods}
        return [pod for name, pod in self.pods.items() if name not in sick and _is_up(pod)]

    @cached_property
    def symptoms(self) -> list[Symptom]:
        broken = [self._broken(reference) for reference in self.references if not reference.is_sound]
        return [*self._own_symptoms, *broken, *filter(None, [self.controller_symptom])]

    @property
    def is_sick(self) -> bool:
        return any(not symptom.is_latent for symptom in self.symptoms)

    def reference(self, symptom: Symptom) -> Reference:
        """The broken reference that a REFERENCE symptom is about."""
        return next(r for r in self.references if not r.is_sound and f"{r.kind} {r.key}" == symptom.detail)

    def addresses_in(self, text: str) -> list[Address]:
        return [address for address in self.addresses if address.appears_in(text, self.objects)]

    def can_reach(self, address: Address) -> bool:
        """Whether it names a port of a Service that has something ready behind it."""
        return bool(address.service and address.resolves(self.objects) and self.is_serving(address.service))

    def is_serving(self, service: Ref) -> bool:
        if self.state.is_read(service.namespace, "EndpointSlice"):
            return has_ready_endpoint(self.state, service)
        return bool(self._ready_behind(service))

    def _ready_behind(self, service: Ref) -> list[Object]:
        backends = backends_of(self.objects[service], self.objects) if service in self.objects else []
        return [pod for each in backends for pod in self.of(each).pods.values() if is_ready(pod)]

    @property
    def _adapter(self) -> Adapter:
        return adapter_for(self.obj)

    @cached_property
    def _own_symptoms(self) -> list[Symptom]:
        """One for each way that it fails, however many pods fail that way."""
        merged: dict[tuple[Kind, str | None, str], Symptom] = {}
        for symptom in self._pod_symptoms():
            key = (symptom.kind, symptom.container, symptom.detail)
            first = merged.setdefault(key, symptom)
            if first is not symptom:
                # Logs are read for a few pods only, and a pod between restarts may have none.
                best, other = (first, symptom) if first.errors or not symptom.errors else (symptom, first)
                merged[key] = replace(
                    best, pods=best.pods + other.pods, is_young=first.is_young and symptom.is_young
                )
        found = [symptom for symptom in merged.values() if not self._has_passed(symptom)]
        return [*found, *self._adapter.symptoms(self.state, self.obj, pods_fail=bool(merged))]

    def _pod_symptoms(self) -> Iterator[Symptom]:
        usual = self._usual_patterns()
        for pod in self._adapter.current_pods(self.state, self.obj):
            name = ref_of(pod).name
            reading = PodReading(
                state=self.state,
                workload=self.ref,
                pod=pod,
                logs={container: log for (own, container), log in self.logs.items() if own == name},
                streaks={container: each for (own, container), each in self.streaks.items() if own == name},
                usual=usual,
                fixed=self.fixed,
            )
            for symptom in (*node_symptoms(self.state, self.ref, pod), *reading.symptoms()):
                is_overdue = symptom.is_young and (not self._is_starting(pod) or self._keeps_waiting(symptom))
                yield replace(symptom, is_young=False) if is_overdue else symptom

    def _usual_patterns(self) -> dict[str, set[str]]:
        """For each container, the patterns that its healthy pods log. These can't be why another pod fails.

        Errors that a ready pod is itself failing on are not counted as usual.
        """
        usual: dict[str, set[str]] = {}
        for (name, container), events in self.logs.items():
            pod = self.pods[name]
            if _is_up(pod) and container in statuses(pod) and not is_crashing(pod, container, self.state.now):
                failing = (s for s in self.streaks[name, container] if not s.is_noise and s.is_substantial)
                excluded = {event.pattern for streak in failing for event in streak.failures}
                usual.setdefault(container, set()).update({event.pattern for event in events} - excluded)
        return usual

    def _is_starting(self, pod: Object) -> bool:
        if self.has_stalled:
            return False
        deadline = self.progress_deadline
        if self.has_rolled_out:
            deadline = min(deadline, _START_ALLOWANCE)
        return age(pod, self.state.now) < deadline

    def _keeps_waiting(self, symptom: Symptom) -> bool:
        """True if a starting container repeats a line such as "waiting for db".

        It is blocked, not just slow.
        """
        events = self.logs.get((symptom.pods[0], symptom.container or ""), [])[-12:]
        if not events:
            return False
        last = events[-1]
        if self.addresses_in(last.message):
            return sum(event.pattern == last.pattern for event in events) >= 3
        repeats = sum(event.quote == last.quote for event in events)
        return symptom.kind is Kind.INIT and repeats >= 5 and bool(WAITING.search(last.message))

    def _has_passed(self, symptom: Symptom) -> bool:
        """True if it crashed while a dependency was down, and both are ready again."""
        pods = [self.pods[name] for name in symptom.pods]
        if (
            symptom.kind is not Kind.CRASH
            or not all(map(is_ready, pods))
            or not NETWORK.search(symptom.error_text)
        ):
            return False
        named = self.addresses_in(symptom.error_text)
        if not named or not all(map(self.can_reach, named)):
            return False
        since = [
            readiness_changed(pod)
            for each in named
            if each.service
            for pod in self._ready_behind(each.service)
        ]
        failed = [time_at(last_end(statuses(pod)[str(symptom.container)]), "finishedAt") for pod in pods]
        return bool(since) and all(
            back and end and back >= end - _GIVING_UP for back in since for end in failed
        )

    def _broken(self, reference: Reference) -> Symptom:
        """A broken reference as a symptom. It is latent unless something shows that it does harm."""
        if reference.kind in ("ConfigMap", "PersistentVolumeClaim"):
            # Events can be late, but a pod that waits for what doesn't exist will never start.
            waiting = (name for each in self._own_symptoms if each.kind is Kind.PENDING for name in each.pods)
            does_harm = any(age(self.pods[name], self.state.now) > _OUT_OF_ORDER for name in waiting)
        elif reference.kind == "backend":
            does_harm = reference.is_certain
        else:
            does_harm = bool(
                reference.is_certain and reference.service and not self.is_serving(reference.service)
            )
        return Symptom(
            kind=Kind.REFERENCE,
            workload=self.ref,
            summary=reference.problem,
            status=reference.citation,
            detail=f"{reference.kind} {reference.key}",
            is_latent=not does_harm,
        )


def _is_up(pod: Object) -> bool:
    return is_ready(pod) or at(pod, "status", "phase") == "Succeeded"
