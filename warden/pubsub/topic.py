"""Publishes to a topic, in the caller's own thread.

Google's usual client batches in the background, and Cloud Run may give a process no CPU once it has replied.
"""

from google.api_core.exceptions import GoogleAPIError, InternalServerError, ServiceUnavailable
from google.api_core.retry import Retry, if_exception_type
from google.auth.exceptions import GoogleAuthError
from google.pubsub_v1 import PublisherClient, PubsubMessage

from warden.pubsub.clients import cause_of, connect
from warden.pubsub.protocol import PubSubError

# Pub/Sub's push waits 10 s by default for the request that this is part of.
_DEADLINE_SECONDS = 5
_BRIEFLY = Retry(if_exception_type(ServiceUnavailable, InternalServerError), initial=0.1, timeout=1)


class GoogleTopic:
    def __init__(self, path: str) -> None:
        self._path, self._client = path, connect(PublisherClient)

    def publish(self, data: bytes) -> None:
        messages = [PubsubMessage(data=data)]
        try:
            self._client.publish(
                topic=self._path, messages=messages, retry=_BRIEFLY, timeout=_DEADLINE_SECONDS
            )
        except (GoogleAPIError, GoogleAuthError) as error:
            raise PubSubError(
                f"Can't publish to {self._path}: {cause_of(error)}. "
                "Check that it exists, and that Warden has roles/pubsub.publisher on it."
            ) from error
