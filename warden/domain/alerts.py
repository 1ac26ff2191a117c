"""An alert in Warden's own form, whichever system sent it.

All of its text is untrusted, and its subject is only a claim until the cluster confirms it. One webhook body
is a `Delivery`, which may hold many alerts.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What an alert is about. `kind` is a Kubernetes kind, or None when the sender gives only a name."""

    namespace: str | None
    kind: str | None
    name: str


@dataclass(frozen=True, kw_only=True)
class Hint:
    """The names that appear only in an alert's prose."""

    namespace: str | None = None
    kind: str | None = None
    name: str | None = None


@dataclass(frozen=True, kw_only=True)
class Alert:
    key: str  # the same in every delivery of this alert, firing or resolved
    status: Literal["firing", "resolved"]
    name: str | None
    text: str = ""
    cluster: str | None = None
    subject: Subject | None = None
    hinted: bool = False  # the subject was read from prose, so the cluster must confirm it
    ignore_reason: str | None = None  # set for heartbeats and other alerts that are no workload's fault
    # What the sender's own fields say. A namespace may be known where no subject is.
    namespace: str | None = None
    workload: str | None = None
    pod: str | None = None
    container: str | None = None
    resource: Subject | None = None  # an object that is neither a workload nor a pod
    hint: Hint | None = None
    fallback: Subject | None = None  # from a label, in case the cluster doesn't confirm the hinted subject
    started: datetime | None = None  # when the sender says that it began to fire


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """One body from one sender."""

    source: str
    alerts: tuple[Alert, ...]
    envelope: Literal["pubsub"] | None = None
    message_id: str | None = None
    note: str | None = None  # what a person should know, such as alerts that the sender cut

    @property
    def action(self) -> Literal["investigate", "resolve", "ignore"]:
        statuses = {alert.status for alert in self.alerts if alert.ignore_reason is None}
        if "firing" in statuses:
            return "investigate"
        return "resolve" if statuses else "ignore"
