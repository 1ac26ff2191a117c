"""PagerDuty's V3 webhooks.

A PagerDuty incident has no labels, and its "service" is a PagerDuty object, not a Kubernetes one. So the
workload can only be guessed from the title.
"""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from warden.alerts.building import build_alert
from warden.alerts.fields import AnyCase, Status, Text, clean_line
from warden.alerts.labels import Target
from warden.alerts.times import Time
from warden.domain.alerts import Delivery
from warden.domain.errors import BadAlert

_STATUSES: dict[str, Status] = {
    "incident.triggered": "firing",
    "incident.reopened": "firing",
    "incident.resolved": "resolved",
}


class _Data(BaseModel):
    id: Text = ""
    title: Text = ""
    created_at: Time = None


class _Event(BaseModel):
    type: Annotated[str, AnyCase] = Field(alias="event_type")
    occurred_at: Time = None
    data: _Data | None = None


class _Webhook(BaseModel):
    event: _Event


def recognises(body: dict[str, Any]) -> bool:
    return isinstance(body.get("event"), dict) and "event_type" in body["event"]


def read(body: dict[str, Any], source: str) -> Delivery:
    event = _Webhook.model_validate(body).event
    if event.type not in _STATUSES:
        # Accept it and do nothing, since PagerDuty disables a subscription after three refused deliveries.
        return Delivery(source=source, alerts=(), note=f"a {clean_line(event.type)} event starts nothing")
    if event.data is None or not event.data.id:
        raise BadAlert("event.data.id is missing; send PagerDuty's V3 webhook body unchanged")
    # A reopened incident keeps the `created_at` of a failure that has since ended.
    started = event.occurred_at if event.type == "incident.reopened" else event.data.created_at
    alert = build_alert(
        source=source,
        identity=event.data.id,
        status=_STATUSES[event.type],
        name=event.data.title,
        texts=[event.data.title],
        target=Target(),
        started=started,
    )
    return Delivery(source=source, alerts=(alert,))
