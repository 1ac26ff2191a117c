"""A JSON webhook for any receiver. docs/operations.md states its format, which may only gain keys."""

import hmac
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from warden.notify.posting import post_json
from warden.notify.protocol import Message

VERSION = 1


@dataclass(frozen=True)
class Webhook:
    url: Callable[[], str] = field(repr=False)
    signing_secret: Callable[[], str] | None = field(default=None, repr=False)

    def render(self, message: Message) -> str:
        body = {
            "format": "warden-notification",
            "version": VERSION,
            "id": message.id,
            "event": message.event,
            "time": message.time.isoformat(timespec="seconds"),
            "title": f"{message.headline}: {message.subject}",
            "link": next(iter(message.links.values()), None),
            "links": dict(message.links),
            "incident": dict(message.report),
        }
        return json.dumps(body)

    def send(self, message_id: str, body: str) -> None:
        headers = {"Idempotency-Key": message_id}
        if self.signing_secret:
            # The time is signed too, so that a receiver can refuse a replay.
            now = str(int(time.time()))
            digest = hmac.new(self.signing_secret().encode(), f"{now}.{body}".encode(), "sha256").hexdigest()
            headers |= {"Warden-Timestamp": now, "Warden-Signature": f"sha256={digest}"}
        post_json(self.url(), body.encode(), headers)
