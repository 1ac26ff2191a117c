"""Pulls alerts from a subscription, for a Warden that Pub/Sub can't push to.

Google's client retries a broken stream for ever without a word. So a thread checks the subscription
regularly, logs an outage, and opens a new stream afterwards.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from google.api_core.exceptions import GoogleAPIError, InvalidArgument, NotFound, PermissionDenied
from google.auth.exceptions import GoogleAuthError
from google.cloud.pubsub_v1 import SubscriberClient
from google.cloud.pubsub_v1.subscriber.scheduler import ThreadScheduler
from google.cloud.pubsub_v1.types import FlowControl

from warden.domain.errors import BadInput, WardenError
from warden.pubsub.clients import cause_of, connect

_FLOW = FlowControl(max_messages=100, max_bytes=32 * 1024 * 1024)
_THREADS = 4
_DEADLINE_SECONDS = 5
_WATCH_SECONDS = 15.0
_REFUSAL_PAUSE_SECONDS = 1
_logger = logging.getLogger(__name__)


class Subscription:
    def __init__(self, path: str, keep: Callable[[bytes, str], None]) -> None:
        """`keep` is given each message's data and id. The message is acknowledged only if it returns."""
        self._path, self._keep = path, keep
        self._client = connect(SubscriberClient)
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="subscription", daemon=True)
        self._trouble: str | None = None
        error = self._probe()
        if isinstance(error, NotFound | InvalidArgument):
            raise BadInput(f"There is no subscription {path}. Create it, or correct the name.")
        self._report(error)

    def start(self) -> None:
        self._watcher.start()

    def stop(self) -> None:
        """Waits for the messages that are being stored. Pub/Sub sends the rest again."""
        self._stopping.set()
        self._watcher.join(_DEADLINE_SECONDS)  # during an outage the client takes a minute to give up

    def _watch(self) -> None:
        _logger.info("Pulling alerts from %s", self._path)
        stream = self._open()
        while not self._stopping.wait(_WATCH_SECONDS):
            if stream.done():
                self._report(stream.exception())
                stream = self._open()
            else:
                had_trouble = self._trouble
                self._report(self._probe())
                if had_trouble and not self._trouble:  # a stream can be stuck after an outage
                    stream.cancel()
                    stream = self._open()
        stream.cancel()
        stream.exception()  # waits for it to end

    def _open(self) -> Any:
        scheduler = ThreadScheduler(ThreadPoolExecutor(_THREADS, "pull"))
        return self._client.subscribe(
            self._path, self._take, _FLOW, scheduler, await_callbacks_on_shutdown=True
        )

    def _take(self, message: Any) -> None:
        try:
            self._keep(message.data, message.message_id)
        except WardenError as error:
            _logger.warning("Message %s will be sent again: %s", message.message_id, error)
        except Exception:  # an exception that escapes would end the stream
            _logger.exception("Message %s will be sent again", message.message_id)
        else:
            message.ack()
            return
        # Pause first, since by default Pub/Sub sends a refused message again at once.
        self._stopping.wait(_REFUSAL_PAUSE_SECONDS)
        message.nack()

    def _probe(self) -> Exception | None:
        try:
            self._client.get_subscription(subscription=self._path, retry=None, timeout=_DEADLINE_SECONDS)
        except PermissionDenied:  # roles/pubsub.subscriber allows pulling, but not this call
            return None
        except (GoogleAPIError, GoogleAuthError) as error:
            return error
        return None

    def _report(self, error: BaseException | None) -> None:
        trouble = cause_of(error) if error else None
        if trouble:
            _logger.warning("Can't pull from %s, and will keep trying: %s.", self._path, trouble)
        elif self._trouble:
            _logger.info("%s can be reached again.", self._path)
        self._trouble = trouble
