"""What a notification channel must do, and the message that it is given.

Rendering and sending are separate, so that a body can be stored with the outcome and sent, or retried, later.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, Protocol

from warden.domain.errors import WardenError
from warden.domain.evidence import Citation

LinkName = Literal["revert", "pull_request", "corrected", "refuted", "dashboard"]


@dataclass(frozen=True, kw_only=True)
class Message:
    """What people are told, in no channel's format. Only the headline and the links' names are trusted."""

    id: str
    event: Literal["outcome", "setback", "correction"]
    time: datetime
    incident: str
    estate: str
    headline: str
    subject: str  # what fails
    cause: str
    quote: Citation | None
    next_command: str | None
    links: Mapping[LinkName, str]  # by name, the most useful first
    report: Mapping[str, Any]
    changes: tuple[str, ...] = ()  # the rows of "what changed", the suspected ones first


class Undelivered(WardenError):
    """Its text never holds the channel's URL, which is a secret."""

    def __init__(self, reason: str, *, is_down: bool = False, retry_after: timedelta | None = None) -> None:
        super().__init__(reason)
        self.is_down = is_down  # the channel's other messages would fare no better
        self.retry_after = retry_after


class Channel(Protocol):
    def render(self, message: Message) -> str:
        """The body, which is stored until it is sent. This reaches nothing outside."""

    def send(self, message_id: str, body: str) -> None:
        """Raises a WardenError unless the other end took it."""
