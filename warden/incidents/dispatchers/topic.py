"""Runs the reconciler in the push requests of a topic, since Cloud Run gives CPU only to a request.

To start work, this dispatcher publishes a message that names an estate or an incident. Pub/Sub pushes it back
to some replica, which does the work before it answers. If the work isn't finished, the request fails, and
Pub/Sub's redelivery is the retry.
"""

import json
import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

from warden.domain.errors import WardenError
from warden.domain.incidents import WAITING, Incident, Stage
from warden.incidents.reconciler import Reconciler
from warden.pubsub.protocol import PubSubError, Topic

# How long to skip publishing after a failure. Otherwise a sweep would wait for a timeout once per incident.
_REST_SECONDS = 5
_TURN_SECONDS = 5
_SPARE_THREADS = 16
_logger = logging.getLogger(__name__)


class Unfinished(WardenError):
    """Work is left, so the message must not be acknowledged and Pub/Sub must deliver it again."""


class TopicDispatcher:
    def __init__(self, reconciler: Reconciler, topic: Topic) -> None:
        self._reconciler, self._topic = reconciler, topic
        estates = reconciler.fleet.estates
        # These work only while a request waits for them. Intake's threads stay free.
        self._pool = ThreadPoolExecutor(sum(e.concurrency for e in estates.values()) + _SPARE_THREADS, "work")
        self._routing = {name: threading.Lock() for name in estates}
        self._rests_until = 0.0

    def start(self) -> None:
        pass

    def stop(self) -> None:
        self._reconciler.stopping.set()
        self._pool.shutdown(cancel_futures=True)

    def alerts_wait(self, estate: str) -> None:
        self._publish({"estate": estate})

    def incident_is_due(self, estate: str, incident_id: str) -> None:
        self._publish({"estate": estate, "incident": incident_id})

    def take(self, data: bytes) -> Future[str]:
        """Says what was done with a message. A WardenError means that it must come again."""
        return self._pool.submit(self._take, data)

    def _publish(self, message: dict[str, str]) -> None:
        if time.monotonic() < self._rests_until:
            return
        try:
            self._topic.publish(json.dumps(message).encode())
        except PubSubError as error:
            self._rests_until = time.monotonic() + _REST_SECONDS
            _logger.warning("Work will wait for the next sweep. %s", error)

    def _take(self, data: bytes) -> str:
        try:
            message = json.loads(data)
        except (ValueError, RecursionError):
            message = None
        match message:
            case {"incident": str(incident_id)} if incident_id.isprintable():
                return self._work(incident_id)
            case {"estate": str(estate)} if estate in self._routing and "incident" not in message:
                return self._route(estate)
        _logger.warning("The work topic sent a message that names no estate or incident of this Warden.")
        return "ignored"

    def _route(self, estate: str) -> str:
        # A storm sends a message for each delivery. One routes them all, and the rest find nothing left.
        if not self._routing[estate].acquire(timeout=_TURN_SECONDS):
            raise Unfinished(f"The alerts of {estate} are being routed.")
        try:
            due = self._reconciler.route(estate)
        finally:
            self._routing[estate].release()
        for incident_id in due:
            self.incident_is_due(estate, incident_id)
        if self._reconciler.stopping.is_set():
            raise Unfinished("This replica is stopping.")
        return "routed"

    def _work(self, incident_id: str) -> str:
        store = self._reconciler.fleet.store
        incident = store.incident(incident_id)
        if incident is None or incident.estate not in self._routing:
            return "ignored"
        if incident.stage is not Stage.CLOSED and not self._is_backing_off(incident):
            if not self._reconciler.work(incident_id):
                raise Unfinished(f"{incident.estate} is busy, or another replica has {incident_id}.")
            incident = store.incident(incident_id) or incident
        self._reconciler.outbox.deliver_due()
        if self._reconciler.fleet.halts():
            return "halted"
        # A setback that people have been told of may last days. Each sweep sends a new message for it, so
        # this one needn't be redelivered.
        if incident.setback and not incident.setback.is_reported:
            raise Unfinished(f"{incident_id} will be tried again: {incident.setback.reason}")
        if incident.stage not in (*WAITING, Stage.CLOSED):
            raise Unfinished(f"{incident_id} has steps left.")
        return "worked"

    def _is_backing_off(self, incident: Incident) -> bool:
        fleet = self._reconciler.fleet
        due = fleet.store.due_at(incident.id) if incident.setback else None
        return due is not None and due > fleet.clock()
