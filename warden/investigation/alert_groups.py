"""Works out what an alert is really about, and what state that thing is in now.

An `AlertGroup` has a `key`, such as `prod shop/Deployment/web`, which all alerts about that workload share.
Its `state` lists the kinds of failure and ends with a digest of the workload's configuration, such as `MEMORY
1a2b3c4d5e6f7a8b`. While the state stays the same, another alert brings nothing new. An incident stores the
state as its `situation`.
"""

import hashlib
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from warden.diagnosis.health.examination import examine
from warden.diagnosis.health.nodes import node_problem
from warden.diagnosis.health.verdict import health_of
from warden.diagnosis.symptoms import VAGUE, Kind
from warden.domain.alerts import Alert, Subject
from warden.domain.evidence import ClusterState
from warden.domain.incidents import Incident
from warden.domain.objects import Object, Ref
from warden.investigation.estate import Estate
from warden.investigation.freshness import inspected

WELL, OUTAGE, UNREAD = "well", "outage", "unread"
_VAGUE_NAMES = {kind.name for kind in VAGUE}


@dataclass(frozen=True, kw_only=True)
class AlertGroup:
    """What some alerts are about (`key`), and how that stands now (`state`)."""

    key: str
    state: str | None = None
    workload: Ref | None = None
    node: str | None = None
    signatures: tuple[str, ...] = ()  # the patterns of the workload's errors
    # Stricter than `is_well`, which is also true of a workload that is starting and may yet fail.
    is_healthy: bool = False
    objects: Mapping[Ref, Object] = field(default_factory=dict, repr=False)

    @property
    def is_well(self) -> bool:
        return bool(self.state and self.state.startswith(WELL))


def key_of(estate: Estate, about: object) -> str:
    return f"{estate.name} {about}"


def failure_kinds(symptoms: Iterable[str]) -> set[str]:
    """The kinds to compare failures by. A crash loop shows several vague ones in turn, so they are one."""
    return {"vague" if name.upper() in _VAGUE_NAMES else name.upper() for name in symptoms}


def kinds_in(state: str | None) -> set[str]:
    """The kinds of failure in a group's `state`, which are all its words but the digest at the end."""
    return set((state or "").split()[:-1]) - {WELL}


def of_workload(estate: Estate, workload: Ref, seen: ClusterState) -> AlertGroup:
    if workload not in seen.objects:
        return AlertGroup(key=key_of(estate, workload), state=UNREAD, workload=workload)
    examined = examine(seen, workload)
    failures = [s for member in examined for s in member.symptoms if s.is_certain]
    if node := next((symptom.detail for symptom in failures if symptom.kind is Kind.NODE), None):
        return of_node(estate, node)
    kinds = sorted(failure_kinds(symptom.kind.name for symptom in failures))
    # Only the workload's own configuration is hashed. Which dependencies are examined varies with the
    # symptoms, and would make an unchanged crash loop look new.
    specs = hashlib.sha256(repr([each.digest for each in inspected(examined[:1], ())]).encode())
    state = f"{' '.join(kinds) or WELL} {specs.hexdigest()[:16]}"
    return AlertGroup(
        key=key_of(estate, workload),
        state=state,
        workload=workload,
        signatures=tuple(dict.fromkeys(pattern for symptom in failures for pattern in symptom.signatures)),
        is_healthy=not any(each.is_sick for each in examined) and health_of(examined, None).value == "well",
        objects=examined[0].objects,
    )


def of_node(estate: Estate, name: str) -> AlertGroup:
    node = estate.cluster.get(ref := Ref("", "Node", name))
    return AlertGroup(
        key=key_of(estate, ref), state="unwell" if node and node_problem(node) else WELL, node=name
    )


def of_nothing(estate: Estate, alert: Alert) -> AlertGroup:
    """The group of an alert that names no object, or one that isn't in the cluster."""
    subject = alert.subject
    about = f"{subject.namespace}/{subject.kind}/{subject.name}" if subject else alert.key
    return AlertGroup(key=key_of(estate, f"alert {about}"), state="unowned")


def new_incident(alert: Alert, estate: Estate, group: AlertGroup, *, engine: str, now: datetime) -> Incident:
    if group.node:
        alert = replace(alert, subject=Subject(namespace=None, kind="Node", name=group.node))
    return Incident(
        id=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}",
        opened=now,
        estate=estate.name,
        engine=engine,
        evidence_kind=estate.cluster.evidence_kind,
        alert=alert,
        workload=group.workload,
        key=group.key,
        situation=group.state,
        settings=estate.settings,
        signatures=group.signatures,
    )
