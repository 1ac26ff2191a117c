"""The interface of a topic, which can be imported without Google's client."""

from typing import Protocol

from warden.domain.errors import WardenError


class PubSubError(WardenError):
    pass


class Topic(Protocol):
    def publish(self, data: bytes) -> None:
        """Returns once Pub/Sub has stored it, or soon raises a PubSubError."""
