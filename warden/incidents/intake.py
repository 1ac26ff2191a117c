"""Stores an incoming alert. Every body comes through here, from a webhook or from Pub/Sub.

The order is: store, acknowledge, then work. So an alert that was acknowledged survives a crash, and a slow
cluster never makes a sender time out. A body that is refused or ignored is stored too, with the reason.
"""

import hashlib
import logging
import secrets
import time
from dataclasses import dataclass, replace

from warden.alerts.reader import Refusal, read_delivery
from warden.domain.alerts import Alert, Delivery
from warden.incidents.dispatcher import Dispatcher
from warden.incidents.estate_matching import covering_estates
from warden.incidents.fleet import Fleet
from warden.store.records import ReceivedAlert
from warden.telemetry import events

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Intake:
    """Once a method returns, its record is durable. A StorageError means that nothing may be acknowledged."""

    fleet: Fleet
    dispatcher: Dispatcher

    def accept(self, body: bytes, message_id: str | None = None) -> Delivery:
        """Stores the body's alerts, and prompts their routing. An unreadable body is recorded, and raises."""
        try:
            delivery = read_delivery(body)
        except Refusal as refusal:
            self.refuse(str(refusal), refusal.source, refusal.message_id or message_id)
            raise
        message_id = delivery.message_id or message_id
        received: list[ReceivedAlert] = []
        for position, alert in enumerate(delivery.alerts):
            alert_id = _id(message_id, position, alert.key, alert.status)
            received += self._received(alert_id, delivery.source, alert)
        if not received:
            self._record(
                _id(message_id), delivery.source, f"Ignored: {delivery.note or 'it holds no alert'}."
            )
            return delivery
        self.fleet.store.receive(received)
        events.alerts_received(received)
        if delivery.note:
            _log.warning("%s", delivery.note)
        for estate in {each.estate for each in received if each.estate}:
            self.dispatcher.alerts_wait(estate)
        return delivery

    def refuse(self, reason: str, source: str | None = None, message_id: str | None = None) -> None:
        self._record(_id(message_id, reason), source, f"Refused: {reason}")

    def _received(self, alert_id: str, source: str, alert: Alert) -> list[ReceivedAlert]:
        """One record for each estate that covers the alert, or a single one that says why none does."""
        estates = covering_estates(alert, self.fleet.estates.values())
        received = ReceivedAlert(id=alert_id, time=self.fleet.clock(), source=source, alert=alert)
        if isinstance(estates, str):
            return [replace(received, disposition=estates)]
        return [
            replace(
                received,
                id=f"{alert_id}-{number}" if number else alert_id,
                estate=estate.name,
                # An alert may quote a log, and the log a secret.
                alert=replace(alert, text=estate.redactor.text(alert.text)),
            )
            for number, estate in enumerate(estates)
        ]

    def _record(self, alert_id: str, source: str | None, disposition: str) -> None:
        now = self.fleet.clock()
        record = [ReceivedAlert(id=alert_id, time=now, source=source, alert=None, disposition=disposition)]
        self.fleet.store.receive(record)
        events.alerts_received(record)


def _id(message_id: str | None, *content: object) -> str:
    """A redelivered message gets the same id, so it is stored once. Without a message id, it is random.

    Message ids are unique only within a topic, so the content is hashed too.
    """
    if message_id is None:
        return f"{time.time_ns():x}{secrets.token_hex(6)}"
    return hashlib.sha256(repr((message_id, *content)).encode()).hexdigest()[:28]
