"""Prepares an object from a cluster for the rest of Warden.

Every object passes through here, live or from a snapshot. Its secrets are masked, its named lists such as
`containers` become mappings by name, and its `managedFields` are cut down.
"""

from typing import Any

from warden.cluster.managed_fields import managers_of
from warden.common.text import printable
from warden.domain.objects import Object, keyed
from warden.redaction import Redactor


def sanitised(obj: Object, redactor: Redactor) -> Object:
    clean: Object = redactor.cleared(keyed(redactor.object(obj)))
    if managers := managers_of(obj):
        clean["metadata"]["managedFields"] = redactor.object({"managers": managers})["managers"]
    if obj["kind"] == "Event":
        _clean_messages(clean, redactor)
    _clean_messages(clean.get("status"), redactor)
    return clean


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
