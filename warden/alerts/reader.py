"""Reads the body of a webhook, or a file that holds one, into a Delivery of alerts.

The sender is recognised by the body's shape, so one URL serves them all. Whatever the bytes are, the result
is a Delivery, or a Refusal that says what to send instead.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError

from warden.alerts import pubsub
from warden.alerts.documents import MAX_BODY_BYTES, read_document
from warden.alerts.fields import clean_line
from warden.alerts.senders import alertmanager, azure, cloud_monitoring, flux, grafana, pagerduty, plain_text
from warden.domain.alerts import Delivery
from warden.domain.errors import BadAlert, BadInput

__all__ = ["MAX_BODY_BYTES", "Refusal", "read_delivery", "read_file"]


class _Sender(NamedTuple):
    source: str
    title: str
    recognises: Callable[[dict[str, Any]], bool]
    read: Callable[[dict[str, Any], str], Delivery]


# The first that recognises a body reads it.
_SENDERS = (
    _Sender("grafana", "Grafana", grafana.recognises, grafana.read),
    _Sender("alertmanager", "Alertmanager", alertmanager.recognises, alertmanager.read),
    _Sender("gcm", "Cloud Monitoring", cloud_monitoring.recognises, cloud_monitoring.read),
    _Sender("azure", "Azure Monitor", azure.recognises, azure.read),
    _Sender("pagerduty", "PagerDuty", pagerduty.recognises, pagerduty.read),
    _Sender("flux", "Flux", flux.recognises, flux.read),
)


class Refusal(BadAlert):
    """A body that can't be read, with as much as was learned of it."""

    def __init__(
        self,
        reason: str,
        source: str | None = None,
        envelope: Literal["pubsub"] | None = None,
        message_id: str | None = None,
    ) -> None:
        super().__init__(reason)
        self.source, self.envelope, self.message_id = source, envelope, message_id


def read_delivery(body: bytes) -> Delivery:
    envelope: Literal["pubsub"] | None = None
    source = message_id = None
    try:
        document = read_document(body)
        if isinstance(document, dict) and pubsub.recognises(document):
            envelope, message_id = "pubsub", pubsub.message_id(document)
            document = read_document(pubsub.unwrap(document))
        if isinstance(document, str):
            delivery = plain_text.read(document, "text")
        else:
            sender = _sender_of(document)
            source = sender.source
            delivery = _read_from(sender, document)
    except BadAlert as error:
        raise Refusal(str(error), source, envelope, message_id) from None
    return replace(delivery, envelope=envelope, message_id=message_id)


def read_file(path: Path) -> Delivery:
    try:
        with path.open("rb") as file:
            body = file.read(MAX_BODY_BYTES + 1)
    except OSError as error:
        raise BadInput(
            f"can't read {clean_line(str(path))}: {error.strerror}; name a file that holds an alert"
        ) from None
    return read_delivery(body)


def _sender_of(document: dict[str, Any]) -> _Sender:
    for sender in _SENDERS:
        if sender.recognises(document):
            return sender
    titles = ", ".join(sender.title for sender in _SENDERS)
    raise BadAlert(f"the JSON is not from a known sender; send a webhook body from {titles}, or plain text")


def _read_from(sender: _Sender, document: dict[str, Any]) -> Delivery:
    try:
        return sender.read(document, sender.source)
    except ValidationError as error:
        raise BadAlert(f"{_first_problem(error)}; send {sender.title}'s webhook body unchanged") from None


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    if problem["type"] == "missing":
        fault = "is missing"
    elif problem["type"] in ("dict_type", "model_type"):
        fault = "should be an object"
    else:
        fault = problem["msg"].removeprefix("Input ").removeprefix("String ")
    return clean_line(f"{field.removeprefix('.')} {fault}")
