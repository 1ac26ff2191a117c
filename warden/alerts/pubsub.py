"""Unwraps the envelope in which Pub/Sub pushes a message. The body inside may be any sender's."""

import base64
from typing import Any

from warden.alerts.fields import clean_line
from warden.domain.errors import BadAlert


def recognises(body: dict[str, Any]) -> bool:
    message = body.get("message")
    return isinstance(message, dict) and ("data" in message or "subscription" in body)


def message_id(body: dict[str, Any]) -> str | None:
    message = body["message"]
    return clean_line(str(message.get("messageId") or message.get("message_id") or "")) or None


def unwrap(body: dict[str, Any]) -> bytes:
    data = body["message"].get("data")
    if not isinstance(data, str) or not data.strip():
        raise BadAlert("message.data is empty or not a string; publish the alert as the message's data")
    # Google's JSON allows either alphabet, with or without padding, and base64(1) wraps its lines.
    data = data.strip().replace("\n", "").rstrip("=")
    try:
        return base64.b64decode(data + "=" * (-len(data) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise BadAlert("message.data is not base64; encode the alert before putting it there") from None
