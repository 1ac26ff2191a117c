"""Flux's generic webhook. It has no event id and no resolved state, and names the workload only in prose."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints

from warden.alerts.building import build_alert
from warden.alerts.fields import AnyCase, Labels, Text
from warden.alerts.labels import Target
from warden.alerts.subjects import valid_name, valid_namespace
from warden.alerts.times import Time
from warden.domain.alerts import Delivery, Subject
from warden.domain.errors import BadAlert
from warden.redaction import redact_text


class _Object(BaseModel):
    kind: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z][A-Za-z0-9]{0,62}$")]
    namespace: Text = ""
    name: Text


class _Event(BaseModel):
    involved: _Object = Field(alias="involvedObject")
    severity: Annotated[Literal["error", "info", "trace"], AnyCase]
    reason: Text = ""
    message: Text = ""
    timestamp: Time = None
    metadata: Labels = Field(default_factory=dict)


def recognises(body: dict[str, Any]) -> bool:
    return "involvedObject" in body


def read(body: dict[str, Any], source: str) -> Delivery:
    event = _Event.model_validate(body)
    if event.severity != "error":
        return Delivery(source=source, alerts=(), note=f"a Flux {event.severity} event starts nothing")
    namespace, name = valid_namespace(event.involved.namespace), valid_name(event.involved.name)
    if name is None:
        raise BadAlert("involvedObject.name is not a Kubernetes name; send Flux's event unchanged")
    resource = Subject(namespace=namespace, kind=redact_text(event.involved.kind), name=name)
    alert = build_alert(
        source=source,
        # The message is left out, since it holds durations that change with each retry.
        identity=[namespace, resource.kind, name, event.reason, event.metadata.get("revision")],
        status="firing",
        name=event.reason,
        texts=[event.message],
        target=Target(cluster=event.metadata.get("cluster"), namespace=namespace, resource=resource),
        started=event.timestamp,
    )
    return Delivery(source=source, alerts=(alert,))
