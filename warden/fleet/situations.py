"""What an alert is really about, and how that stands now. No model has a part in it."""

import hashlib
import secrets
from dataclasses import dataclass, replace
from datetime import datetime

from warden.diagnosis.health.examination import examine
from warden.diagnosis.health.nodes import node_problem
from warden.diagnosis.symptoms import VAGUE, Kind
from warden.domain.alerts import Alert, Subject
from warden.domain.evidence import ClusterState
from warden.domain.incidents import Incident
from warden.domain.objects import Ref
from warden.fleet.estate import Estate
from warden.fleet.freshness import inspected

WELL, OUTAGE = "well", "outage"


@dataclass(frozen=True, kw_only=True)
class Situation:
    """Alerts with one `key` share an incident. A closed one covers them while `state` stays the same."""

    key: str
    state: str | None = None
    workload: Ref | None = None
    node: str | None = None

    @property
    def is_well(self) -> bool:
        return bool(self.state and self.state.startswith(WELL))


def key_of(estate: Estate, about: object) -> str:
    return f"{estate.name} {about}"


def of_workload(estate: Estate, workload: Ref, seen: ClusterState) -> Situation:
    if workload not in seen.objects:
        return Situation(key=key_of(estate, workload), state="unread", workload=workload)
    examined = examine(seen, workload)
    failures = [s for member in examined for s in member.symptoms if s.is_certain]
    if node := next((symptom.detail for symptom in failures if symptom.kind is Kind.NODE), None):
        return of_node(estate, node)
    # A crash loop shows as several vague kinds in turn, and its dependencies come and go with them.
    kinds = sorted({"vague" if symptom.kind in VAGUE else symptom.kind.name for symptom in failures})
    specs = hashlib.sha256(repr([each.digest for each in inspected(examined[:1], ())]).encode())
    state = f"{' '.join(kinds) or WELL} {specs.hexdigest()[:16]}"
    return Situation(key=key_of(estate, workload), state=state, workload=workload)


def of_node(estate: Estate, name: str) -> Situation:
    node = estate.cluster.get(ref := Ref("", "Node", name))
    return Situation(
        key=key_of(estate, ref), state="unwell" if node and node_problem(node) else WELL, node=name
    )


def of_nothing(estate: Estate, alert: Alert) -> Situation:
    """It names no object, or one that isn't there."""
    subject = alert.subject
    about = f"{subject.namespace}/{subject.kind}/{subject.name}" if subject else alert.key
    return Situation(key=key_of(estate, f"alert {about}"), state="unowned")


def new_incident(
    alert: Alert, estate: Estate, situation: Situation, *, engine: str, now: datetime
) -> Incident:
    if situation.node:
        alert = replace(alert, subject=Subject(namespace=None, kind="Node", name=situation.node))
    return Incident(
        id=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}",
        opened=now,
        estate=estate.name,
        engine=engine,
        evidence_kind=estate.cluster.evidence_kind,
        alert=alert,
        workload=situation.workload,
        key=situation.key,
        situation=situation.state,
        settings=estate.settings,
    )
