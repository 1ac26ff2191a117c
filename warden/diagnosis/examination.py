"""Follows a workload outward to what it depends on, and gathers the symptoms of each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from warden.diagnosis.addresses import Address, addresses_of
from warden.diagnosis.configuration import Objects, config_ref, config_uses, uses_secrets
from warden.diagnosis.pods import is_ready, last_end, statuses
from warden.diagnosis.references import Reference, backends_of, references_of, resembles
from warden.diagnosis.symptoms import VAGUE, Kind, Symptom
from warden.diagnosis.wording import NETWORK, WAITING, shape
from warden.diagnosis.workloads import pods_of, revisions_of, workload_symptoms
from warden.domain.evidence import Scene, created
from warden.domain.objects import Object, Ref, at, list_at, ref_of, time_at, without_content_hash

MAX_WORKLOADS = 12
_GIVING_UP = timedelta(seconds=3)  # a caller may exit just after its dependency is back
_LEFT_OUT = ("Pod", "Event", "ReplicaSet", "ControllerRevision", "EndpointSlice", "ConfigMap")


def comparable_objects(scene: Scene) -> dict[Ref, Object]:
    """The live objects under the names that git knows. Of a generated ConfigMap, the version in use."""
    objects = {ref: obj for ref, obj in scene.objects.items() if ref.kind not in _LEFT_OUT}
    configs = scene.of_kind("ConfigMap")
    has_versions = len({without_content_hash(ref_of(config).name) for config in configs}) < len(configs)
    users = scene.workloads() if has_versions else []  # slow to read in a crowded namespace
    in_use = {use.name for workload in users for use in config_uses(workload)}
    for config in sorted(configs, key=lambda obj: (ref_of(obj).name in in_use, created(obj))):
        ref = ref_of(config)
        objects[replace(ref, name=without_content_hash(ref.name))] = config
    return objects


def behind(service: Object, scene: Scene, objects: Objects) -> list[Object]:
    """The workloads that a Service selects, or else those that it seems meant for."""
    if not at(service, "spec", "selector"):
        return []
    return backends_of(service, objects) or [w for w in scene.workloads() if resembles(service, w)]


def neighbourhood(scene: Scene, objects: Objects, workload: Object) -> list[Object]:
    """The workload, and those behind the Services that it names, nearest first."""
    found = {ref_of(workload): workload}
    pending = [workload]
    for each in pending:
        services = (objects.get(a.service) for a in addresses_of(each, objects) if a.service)
        for other in (other for service in services if service for other in behind(service, scene, objects)):
            if (
                len(found) < MAX_WORKLOADS
                and found.setdefault(ref_of(other), other) is other
                and other not in pending
            ):
                pending.append(other)
    return pending


@dataclass(frozen=True)
class Patient:
    """One workload under examination."""

    scene: Scene
    objects: Objects
    workload: Object

    @cached_property
    def ref(self) -> Ref:
        return ref_of(self.workload)

    @cached_property
    def pods(self) -> dict[str, Object]:
        return {ref_of(pod).name: pod for pod in pods_of(self.scene, self.workload)}

    @cached_property
    def revisions(self) -> list[Object]:
        return revisions_of(self.scene, self.workload)

    @cached_property
    def addresses(self) -> list[Address]:
        return addresses_of(self.workload, self.objects)

    @cached_property
    def references(self) -> list[Reference]:
        """Where a kind couldn't be read, nothing is known to be missing."""
        return [r for r in references_of(self.workload, self.objects) if r.kind not in self.scene.unread]

    @cached_property
    def config_maps(self) -> set[Ref]:
        return {config_ref(self.workload, use.name) for use in config_uses(self.workload)}

    @cached_property
    def has_outside_inputs(self) -> bool:
        """Whether something that git doesn't hold, and Warden can't see, could make it fail."""
        return uses_secrets(self.workload) or any(address.is_outside for address in self.addresses)

    @cached_property
    def healthy_pods(self) -> list[Object]:
        sick = {name for symptom in self._own_symptoms for name in symptom.pods}
        return [
            pod
            for name, pod in self.pods.items()
            if name not in sick and (is_ready(pod) or at(pod, "status", "phase") == "Succeeded")
        ]

    @cached_property
    def symptoms(self) -> list[Symptom]:
        broken = [self._broken(reference) for reference in self.references if not reference.is_sound]
        return [*map(self._without_usual_lines, self._own_symptoms), *broken]

    @property
    def is_sick(self) -> bool:
        return any(not symptom.is_latent for symptom in self.symptoms)

    def reference(self, symptom: Symptom) -> Reference:
        return next(r for r in self.references if not r.is_sound and f"{r.kind} {r.key}" == symptom.detail)

    def addresses_in(self, text: str) -> list[Address]:
        return [address for address in self.addresses if address.appears_in(text, self.objects)]

    def can_reach(self, address: Address) -> bool:
        """Whether it names a port of a Service that has something ready behind it."""
        return bool(address.service and address.resolves(self.objects) and self.is_serving(address.service))

    def is_serving(self, service: Ref) -> bool:
        if "EndpointSlice" in self.scene.unread:
            backends = backends_of(self.objects[service], self.objects) if service in self.objects else []
            return any(is_ready(pod) for each in backends for pod in pods_of(self.scene, each))
        slices = self.scene.of_kind("EndpointSlice")
        own = (s for s in slices if at(s, "metadata", "labels", "kubernetes.io/service-name") == service.name)
        return any(at(e, "conditions", "ready") is not False for s in own for e in list_at(s, "endpoints"))

    @cached_property
    def _own_symptoms(self) -> list[Symptom]:
        return [s for s in workload_symptoms(self.scene, self.workload) if not self._has_passed(s)]

    def _has_passed(self, symptom: Symptom) -> bool:
        """It crashed for want of a dependency that has come back since, and it is ready again."""
        pods = [self.pods[name] for name in symptom.pods]
        if symptom.kind is not Kind.CRASH or not all(map(is_ready, pods)) or not NETWORK.search(symptom.text):
            return False
        named = self.addresses_in(symptom.text)
        if not named or not all(map(self.can_reach, named)):
            return False
        backends = (b for a in named if a.service for b in backends_of(self.objects[a.service], self.objects))
        serving = [pod for backend in backends for pod in pods_of(self.scene, backend) if is_ready(pod)]
        since = [time_at(pod, "status", "conditions", "Ready", "lastTransitionTime") for pod in serving]
        failed = [time_at(last_end(statuses(pod)[str(symptom.container)]), "finishedAt") for pod in pods]
        return bool(since) and all(
            back and end and back >= end - _GIVING_UP for back in since for end in failed
        )

    def _without_usual_lines(self, symptom: Symptom) -> Symptom:
        """What a healthy pod logs too can't be why this one fails."""
        logs = (self.scene.logs.get((ref_of(pod).name, symptom.container or "")) for pod in self.healthy_pods)
        usual = {line.text for log in logs if log and symptom.kind is not Kind.ERRORS for line in log.lines}
        symptom = replace(symptom, errors=tuple(e for e in symptom.errors if e.quote not in usual))
        return replace(symptom, is_young=False) if self._keeps_waiting(symptom) else symptom

    def _keeps_waiting(self, symptom: Symptom) -> bool:
        """A start that asks for the same thing again and again is blocked, and isn't merely slow."""
        log = (
            self.scene.logs.get((symptom.pods[0], symptom.container or ""))
            if symptom.is_young and symptom.pods
            else None
        )
        lines = [line.text for line in log.lines[-12:]] if log else []
        if not lines:
            return False
        if self.addresses_in(lines[-1]):
            return sum(shape(line) == shape(lines[-1]) for line in lines) >= 3
        return symptom.kind is Kind.INIT and lines.count(lines[-1]) >= 5 and bool(WAITING.search(lines[-1]))

    def _broken(self, reference: Reference) -> Symptom:
        return Symptom(
            kind=Kind.REFERENCE,
            workload=self.ref,
            summary=reference.problem,
            status=reference.citation,
            detail=f"{reference.kind} {reference.key}",
            is_latent=not (reference.is_certain and reference.service) or self.is_serving(reference.service),
        )


def examine(scene: Scene, workload: Ref) -> list[Patient]:
    """The workload first, then each dependency that may be what ails it."""
    objects = comparable_objects(scene)
    patients = [Patient(scene, objects, scene.objects[workload])]
    for patient in patients:
        for other in _suspected_dependencies(patient):
            if len(patients) < MAX_WORKLOADS and all(ref_of(other) != each.ref for each in patients):
                patients.append(Patient(scene, objects, other))
    return patients


def _suspected_dependencies(patient: Patient) -> Iterator[Object]:
    own = [symptom for symptom in patient.symptoms if not symptom.is_latent]
    vague = [symptom for symptom in own if symptom.kind in VAGUE]
    if own and not vague:
        return
    named = patient.addresses_in("\n".join(symptom.text for symptom in vague))
    for address in patient.addresses:
        if address.service and (service := patient.objects.get(address.service)):
            is_suspected = address in named or not patient.is_serving(address.service)
            for other in behind(service, patient.scene, patient.objects):
                references = references_of(other, patient.objects)
                if is_suspected or any(r.service == address.service and not r.is_sound for r in references):
                    yield other
