"""Prometheus Alertmanager. One group may hold unrelated workloads, each with its own status."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, Field

from warden.alerts.building import build_alert, descriptions
from warden.alerts.fields import MAX_NAME, AnyCase, Labels, Status, Text
from warden.alerts.labels import read_labels
from warden.alerts.times import Time
from warden.domain.alerts import Alert, Delivery
from warden.domain.errors import BadAlert

MAX_ALERTS = 5000


class _Alert(BaseModel):
    status: Annotated[Status | None, AnyCase] = None
    labels: Labels
    annotations: Labels = Field(default_factory=dict)
    starts_at: Time = Field(default=None, alias="startsAt")


class _Group(BaseModel):
    status: Annotated[Status, AnyCase] = "firing"
    alerts: list[_Alert] = Field(fail_fast=True)
    common_labels: Labels = Field(default_factory=dict, alias="commonLabels")
    # Read as text, so that a malformed count doesn't make Warden refuse the alerts beside it.
    truncated: Text = Field(default="", alias="truncatedAlerts")


def recognises(body: dict[str, Any]) -> bool:
    return "alerts" in body


def read(body: dict[str, Any], source: str) -> Delivery:
    if isinstance(body["alerts"], list) and len(body["alerts"]) > MAX_ALERTS:
        raise BadAlert(
            f"the body holds more than {MAX_ALERTS} alerts; set max_alerts in the webhook's settings"
        )
    group = _Group.model_validate(body)
    # Every alert repeats the common labels, so only a shortened body needs these two from there.
    common = group.common_labels
    shared = {key: common[key][:MAX_NAME] for key in ("cluster", "namespace") if key in common}
    cut = re.fullmatch(r"([1-9][0-9]{0,8})(?:\.0)?", group.truncated.strip())
    note = f"the sender cut {cut[1]} more alerts from this group" if cut else None
    alerts = tuple(_alert(alert, shared | alert.labels, group.status, source) for alert in group.alerts)
    return Delivery(source=source, alerts=alerts, note=note)


def _alert(alert: _Alert, labels: dict[str, str], group_status: Status, source: str) -> Alert:
    name = labels.get("alertname", "")
    return build_alert(
        source=source,
        identity=labels,
        status=alert.status or group_status,
        name=name,
        texts=descriptions(alert.annotations),
        target=read_labels(labels, name),
        started=alert.starts_at,
    )
