"""Azure Monitor's common alert schema.

An alert from managed Prometheus has labels. Metric and log alerts have dimensions instead, which are read as
if they were labels.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from warden.alerts.building import build_alert, descriptions
from warden.alerts.fields import AnyCase, Labels, Text
from warden.alerts.labels import read_labels
from warden.alerts.times import Time
from warden.domain.alerts import Delivery


class _Dimension(BaseModel):
    name: Text = ""
    value: Text = ""


class _Criterion(BaseModel):
    dimensions: list[_Dimension] | None = Field(default=None, fail_fast=True)


class _Condition(BaseModel):
    all_of: list[_Criterion] | None = Field(default=None, alias="allOf", fail_fast=True)


class _Context(BaseModel):
    labels: Labels = Field(default_factory=dict)
    annotations: Labels = Field(default_factory=dict)
    condition: _Condition | None = None


class _Essentials(BaseModel):
    id: Text = Field(default="", alias="alertId")
    rule: Text = Field(default="", alias="alertRule")
    state: Annotated[Literal["fired", "resolved"], AnyCase] = Field(alias="monitorCondition")
    description: Text = ""
    fired: Time = Field(default=None, alias="firedDateTime")


class _Data(BaseModel):
    essentials: _Essentials
    context: _Context | None = Field(default=None, alias="alertContext")


class _Notification(BaseModel):
    data: _Data


def recognises(body: dict[str, Any]) -> bool:
    data = body.get("data")
    return body.get("schemaId") == "azureMonitorCommonAlertSchema" or (
        isinstance(data, dict) and "essentials" in data
    )


def read(body: dict[str, Any], source: str) -> Delivery:
    data = _Notification.model_validate(body).data
    essentials, context = data.essentials, data.context or _Context()
    criteria = (context.condition or _Condition()).all_of or []
    labels = {each.name: each.value for criterion in criteria for each in criterion.dimensions or []}
    labels |= context.labels
    alert = build_alert(
        source=source,
        identity=essentials.id or [essentials.rule, labels],
        status="firing" if essentials.state == "fired" else "resolved",
        name=essentials.rule,
        texts=[essentials.description, *descriptions(context.annotations)],
        target=read_labels(labels, essentials.rule.rpartition("/")[2]),
        started=essentials.fired,
    )
    return Delivery(source=source, alerts=(alert,))
