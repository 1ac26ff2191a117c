"""Google Cloud Monitoring. The target is spread over the resource's, the metric's and the system's labels."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from warden.alerts.building import build_alert
from warden.alerts.fields import AnyCase, Labels, Text
from warden.alerts.labels import read_labels
from warden.alerts.times import Time
from warden.domain.alerts import Delivery


class _Labelled(BaseModel):
    labels: Labels = Field(default_factory=dict)


class _Metadata(BaseModel):
    system_labels: Labels = Field(default_factory=dict)
    user_labels: Labels = Field(default_factory=dict)


class _Incident(BaseModel):
    incident_id: Text = ""
    state: Annotated[Literal["open", "closed"], AnyCase]
    policy_name: Text = ""
    condition_name: Text = ""
    summary: Text = ""
    started_at: Time = None
    resource: _Labelled | None = None
    metric: _Labelled | None = None
    metadata: _Metadata | None = None


class _Notification(BaseModel):
    incident: _Incident


def recognises(body: dict[str, Any]) -> bool:
    return isinstance(body.get("incident"), dict)


def read(body: dict[str, Any], source: str) -> Delivery:
    if str(body.get("version")).strip().lower() == "test":
        return Delivery(source=source, alerts=(), note="a test notification; the channel works")
    incident = _Notification.model_validate(body).incident
    metadata = incident.metadata or _Metadata()
    series = (incident.resource or _Labelled()).labels | (incident.metric or _Labelled()).labels
    name = incident.policy_name or incident.condition_name
    alert = build_alert(
        source=source,
        identity=incident.incident_id or [name, series],
        status="firing" if incident.state == "open" else "resolved",
        name=name,
        texts=[incident.summary],
        target=read_labels(metadata.user_labels | metadata.system_labels | series, name),
        started=incident.started_at,
    )
    return Delivery(source=source, alerts=(alert,))
