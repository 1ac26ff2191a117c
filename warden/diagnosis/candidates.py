"""The changes that are in force in the cluster: commits that are live, and drift from git."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from warden.diagnosis.addresses import Address, addresses_of
from warden.diagnosis.configuration import Objects, config_ref, config_uses, has_current_version
from warden.diagnosis.examination import Patient
from warden.diagnosis.images import behind_later_tags, repository_of
from warden.diagnosis.pods import age, last_run, statuses, was_ready
from warden.diagnosis.symptoms import Kind, Symptom
from warden.diagnosis.wording import shape
from warden.diagnosis.workloads import has_rolled_out
from warden.domain.changes import Change, Delta, History, apply_all, compare, likeness, text_of
from warden.domain.drift import as_in_git
from warden.domain.objects import (
    COLLECTIONS,
    WORKLOAD_KINDS,
    FieldPath,
    Object,
    at,
    containers,
    template_path,
)

# The kinds whose absence from the cluster means something. Warden can't read the others, so it trusts git.
_READ_KINDS = (
    *WORKLOAD_KINDS,
    "Service",
    "ConfigMap",
    "PersistentVolumeClaim",
    "LimitRange",
    "ResourceQuota",
)
_FRESH = timedelta(hours=24)
_LONGEST_BACKOFF = timedelta(minutes=6)


def changes_in_force(history: History, patients: Sequence[Patient]) -> list[Change]:
    live, unread = patients[0].objects, patients[0].scene.unread
    namespace = patients[0].ref.namespace
    found: dict[object, Change] = {}
    for change in history.changes:
        delta = change.delta
        now = at(history.objects.get(delta.ref), *delta.path)
        if delta.old is None and isinstance(delta.new, dict) and now is not None:
            # What was added may have been tuned since.
            change = replace(change, delta=(delta := replace(delta, new=now)))
        is_read = delta.ref.kind in _READ_KINDS and delta.ref.kind not in unread
        if delta.ref.namespace in (namespace, "") and delta.holds_in(history.objects.get(delta.ref)):
            wanted, obj = history.objects.get(delta.ref), live.get(delta.ref)
            if not is_read or delta.holds_in(as_in_git(obj, wanted) if obj and wanted else obj):
                found.setdefault(delta.place, change)
    return [behind_later_tags(change, history, patients) for change in found.values()]


def drift(history: History, patients: Sequence[Patient]) -> list[Change]:
    live, unread = patients[0].objects, patients[0].scene.unread
    wanted = {
        ref: obj
        for ref, obj in history.objects.items()
        if ref.kind in _READ_KINDS
        and ref.kind not in unread
        and ref.namespace == patients[0].ref.namespace
        # A finished Job is often cleaned away.
        and (ref in live or ref.kind != "Job")
    }
    actual = {ref: as_in_git(live[ref], obj) for ref, obj in wanted.items() if ref in live}
    return [Change(delta=delta, commit=None) for delta in compare(wanted, actual)]


def number_swap(delta: Delta) -> tuple[str, str] | None:
    """The one number that a change replaces, and its replacement."""
    old, new = (set(re.findall(r"\d+", text_of(side))) for side in (delta.old, delta.new))
    return (min(old - new), min(new - old)) if len(old - new) == len(new - old) == 1 else None


def is_tuning(delta: Delta) -> bool:
    """A number that stays within a few times of what it was."""
    swap = number_swap(delta)
    if not swap or shape(text_of(delta.old)) != shape(text_of(delta.new)):
        return False
    smaller, larger = sorted(map(int, swap))
    return larger <= 4 * smaller


@dataclass(frozen=True)
class Candidate:
    """A change in force, seen from one workload."""

    patient: Patient
    change: Change
    in_force: Sequence[Change]
    history: History

    @property
    def delta(self) -> Delta:
        return self.change.delta

    @cached_property
    def pod_path(self) -> FieldPath:
        """The changed path within this workload's pod spec, or nothing if the change is elsewhere."""
        top = (*template_path(self.patient.ref.kind), "spec")
        is_own = self.delta.ref == self.patient.ref and self.delta.path[: len(top)] == top
        return self.delta.path[len(top) :] if is_own else ()

    @property
    def container(self) -> str | None:
        is_container = self.pod_path[:1] in (("containers",), ("initContainers",))
        return self.pod_path[1] if is_container and len(self.pod_path) > 1 else None

    @property
    def field(self) -> FieldPath:
        """The changed path within its container, or else within the pod spec."""
        return self.pod_path[2:] if self.container else self.pod_path

    def is_field(self, *names: str) -> bool:
        return bool(self.field) and self.field[0] in names

    @cached_property
    def configures(self) -> set[str]:
        """The containers whose variables, arguments or mounted settings this changes."""
        if self.container:
            return {self.container} if self.is_field("env", "envFrom", "command", "args") else set()
        workload, path = self.patient.workload, self.delta.path
        return {
            use.container
            for use in config_uses(workload)
            if (
                config_ref(workload, use.name) == self.delta.ref
                and path[:1] == ("data",)
                and use.key in (None, path[1])
            )
            or (self.is_field("volumes") and use.name_path[: len(path)] == path)
        }

    def affects(self, container: str | None) -> bool:
        """Whether it changes this container. None stands for any."""
        touched = self.configures | {self.container} - {None}
        return bool(touched) if container is None else container in touched

    @cached_property
    def earlier(self) -> list[Change]:
        """This field's changes, from this one back."""
        if self.change.commit is None or self.delta.preceding is not None:
            return [self.change]
        same = self.history.of_field(self.delta.ref, self.delta.path)
        return [
            self.change,
            *(c for c in same if c.commit != self.change.commit and c.delta.preceding is None),
        ]

    @cached_property
    def siblings(self) -> list[Change]:
        return [c for c in self.in_force if c.commit == self.change.commit and c is not self.change]

    @cached_property
    def partners(self) -> list[Change]:
        """The other half of a rename, or of a switch from one form to another."""
        return [other for other in self.siblings if _are_halves(self.delta, other.delta)]

    def undoing(self, back_to: Change | None = None) -> list[Delta]:
        if len(self.partners) == 1 and self.delta.path[-2] in ("data", "env"):
            # Only the name goes back. What it holds may have been changed for good reason.
            removed, added = sorted((self.delta, self.partners[0].delta), key=lambda d: d.new is not None)
            content = added.new | {"name": removed.path[-1]} if isinstance(added.new, dict) else added.new
            return [replace(removed.inverse(), new=content), added.inverse()]
        restore = replace(self.delta.inverse(), new=(back_to or self.change).delta.old)
        return [restore, *(partner.delta.inverse() for partner in self.partners)]

    @cached_property
    def undone(self) -> Objects:
        return apply_all(self.patient.objects, self.undoing())

    def introduced_addresses(self) -> Iterator[tuple[Address, Address | None]]:
        """Each address that this change brought in, with the one that it replaced."""
        if not (self.configures or self.container) or self.patient.ref not in self.undone:
            return
        before = addresses_of(self.undone[self.patient.ref], self.undone)
        gone = [address for address in before if address not in self.patient.addresses]
        for address in self.patient.addresses:
            if address not in before:
                yield address, next((a for a in gone if a.setting_name == address.setting_name), None)

    def is_carried_by(self, obj: Object) -> bool:
        """Whether a pod or a revision has this change. Only a change to the template shows there."""
        path = (*template_path(obj["kind"]), "spec", *self.pod_path)
        return not self.pod_path or replace(self.delta, path=path).holds_in(obj)

    def reached(self, symptom: Symptom) -> bool:
        return not symptom.pods or any(self.is_carried_by(self.patient.pods[name]) for name in symptom.pods)

    @cached_property
    def has_contrast(self) -> bool:
        """Pods without it are healthy, and none with it is."""
        healthy = self.patient.healthy_pods
        return bool(self.pod_path and healthy) and not any(map(self.is_carried_by, healthy))

    def alibi(self, symptom: Symptom) -> str | None:
        """Evidence that the workload was well with this change, or sick without it."""
        patient = self.patient
        pods = [patient.pods[name] for name in symptom.pods]
        if self.runs_well(symptom):
            return "a healthy pod runs with it"
        if any(not self.is_carried_by(pod) and not self._has_an_earlier_mistake(pod) for pod in pods):
            return "pods without it fail in the same way"
        if self.pod_path and any(self._served(pod, symptom) for pod in pods):
            return "the failing pods were healthy with it at first"
        if self.pod_path and self._rollout_clears(symptom) and has_rolled_out(patient.workload):
            return "it rolled out, and its pods were ready"
        if not self.is_fresh():
            return "it has been live for over a day"
        return None

    def runs_well(self, symptom: Symptom) -> bool:
        """Whether a healthy pod started with it."""
        patient, commit, now = self.patient, self.change.commit, self.patient.scene.now
        # A pod that is younger than the runs that failed may just not have failed yet.
        runs = (last_run(patient.pods[name], symptom.container) for name in symptom.pods)
        settled = 2 * max(runs, default=timedelta())
        healthy = [pod for pod in patient.healthy_pods if age(pod, now) > settled]
        if self.pod_path:
            return any(map(self.is_carried_by, healthy))
        # A checksum may be of some other file, so the pod must also be newer than the commit.
        later = (pod for pod in healthy if commit and age(pod, now) <= now - commit.time)
        return any(has_current_version(pod, patient.workload, self.delta.ref) for pod in later)

    @property
    def reverts_something(self) -> bool:
        """It put an earlier value back, so the value that it replaced may well be the bad one."""
        return self.is_mend or any(change.delta.old == self.delta.new for change in self.earlier[1:])

    @cached_property
    def is_mend(self) -> bool:
        """Its value stood first, gave way to another, and was put back. A fault that returns came second."""
        value, same = self.delta.new, self.history.of_field(self.delta.ref, self.delta.path)
        swaps = [(change.delta.old, change.delta.new) for change in same]
        other = next((old for old, new in swaps if new == value), None)
        return [each for each in swaps if each in ((value, other), (other, value))][-1:] == [(value, other)]

    def _has_an_earlier_mistake(self, pod: Object) -> bool:
        """One bad value may have replaced another, while the healthy pods have neither."""
        old, new, its = map(repository_of, (self.delta.old, self.delta.new, at(pod, "spec", *self.pod_path)))
        if self.is_field("image") and its == new != old:
            return True
        healthy = [at(each, "spec", *self.pod_path) for each in self.patient.healthy_pods]
        return bool(healthy) and at(pod, "spec", *self.pod_path) not in healthy

    def _rollout_clears(self, symptom: Symptom) -> bool:
        """A container can pass its readiness probe and crash or be killed a moment later."""
        if symptom.kind is Kind.IMAGE:
            return True
        is_probed = "readinessProbe" in containers(self.patient.workload).get(symptom.container or "", {})
        if symptom.kind is Kind.PROBE:
            return is_probed and symptom.detail != "livenessProbe"
        return is_probed and self.patient.has_outside_inputs

    def _served(self, pod: Object, symptom: Symptom) -> bool:
        restarts = at(statuses(pod), symptom.container or "", "restartCount")
        if not restarts:
            return symptom.detail == "readinessProbe" and was_ready(pod)
        # A pod that had failed from its start would have restarted more often by now.
        cycle = _LONGEST_BACKOFF + min(last_run(pod, symptom.container), _LONGEST_BACKOFF)
        return bool(age(pod, self.patient.scene.now) > (restarts + 2) * cycle)

    def is_fresh(self) -> bool:
        """Whether it went live within a day, or is still rolling out."""
        if self.has_contrast:
            return True
        now = self.patient.scene.now
        if self.pod_path and (carrying := [r for r in self.patient.revisions if self.is_carried_by(r)]):
            return max(age(revision, now) for revision in carrying) < _FRESH
        is_new_object = age(self.patient.objects.get(self.delta.ref, {}), now) < _FRESH
        return is_new_object or self.change.commit is None or now - self.change.commit.time < _FRESH


def _are_halves(one: Delta, other: Delta) -> bool:
    if one.ref != other.ref or len(one.path) < 2 or one.path[:-1] != other.path[:-1]:
        return False
    if one.path[-2] == "selector":
        return True
    removed, added = (one, other) if one.new is None else (other, one)
    if removed.new is not None or added.old is not None:
        return False
    if one.path[-2] in COLLECTIONS:
        old, new = _nameless(removed.old), _nameless(added.new)
        return old == new or (len(text_of(old)) > 40 and likeness(old, new) >= 0.8)
    alternatives = {"httpGet", "tcpSocket", "exec", "grpc", "value", "valueFrom"}
    return {one.path[-1], other.path[-1]} <= alternatives or one.path[-3:-2] in (("volumes",),)


def _nameless(value: object) -> object:
    return {key: item for key, item in value.items() if key != "name"} if isinstance(value, dict) else value
