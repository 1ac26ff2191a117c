"""The one door through which an object from a cluster enters Warden."""

from typing import Any

from warden.cluster.managers import managers_of
from warden.domain.objects import Object, keyed
from warden.domain.redaction import Redactor
from warden.domain.text import printable


def admit(obj: Object, redactor: Redactor) -> Object:
    admitted: Object = redactor.cleared(keyed(redactor.object(obj)))
    if managers := managers_of(obj):
        admitted["metadata"]["managedFields"] = redactor.object({"managers": managers})["managers"]
    if obj["kind"] == "Event":
        _clean_messages(admitted, redactor)
    _clean_messages(admitted.get("status"), redactor)
    return admitted


def _clean_messages(value: Any, redactor: Redactor) -> None:
    """A message may quote a container's output, so it is treated as a log line is."""
    if isinstance(value, dict):
        for key, item in value.items():
            if key == "message" and isinstance(item, str):
                value[key] = redactor.text(printable(item))
            else:
                _clean_messages(item, redactor)
    elif isinstance(value, list):
        for item in value:
            _clean_messages(item, redactor)
