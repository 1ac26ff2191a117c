"""Opens Pub/Sub topics and subscriptions by the names in the settings.

`warden relay` uses this too, so it imports nothing of the fleet.
"""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from warden.assembly.auth import RouteAuth, build_sender_check
from warden.domain.errors import BadInput
from warden.pubsub.protocol import Topic
from warden.settings import Settings

if TYPE_CHECKING:
    from warden.pubsub.subscription import Subscription


def open_topic(settings: Settings, name: str) -> Topic:
    path = _path(settings, "topics", name)
    from warden.pubsub.topic import GoogleTopic

    return GoogleTopic(path)


def open_subscription(settings: Settings, name: str, keep: Callable[[bytes, str], None]) -> "Subscription":
    path = _path(settings, "subscriptions", name)
    from warden.pubsub.subscription import Subscription

    return Subscription(path, keep)


def build_relay_checks(settings: Settings) -> RouteAuth:
    """A relay has only the senders' route, so it needs none of the other secrets."""
    closed = (*settings.auth.closed, "google", "operator")
    return RouteAuth(alerts=build_sender_check(settings.auth), google=None, operator=None, closed=closed)


def with_subscription(settings: Settings, name: str | None) -> Settings:
    """The settings, with the subscription that --subscription names, if it was given."""
    if name is None:
        return settings
    return settings.model_copy(update={"pubsub": settings.pubsub.model_copy(update={"subscription": name})})


def refuse_work_without_cpu(settings: Settings) -> None:
    pubsub = settings.pubsub
    if not os.environ.get("K_SERVICE") or pubsub.cpu_always_allocated:
        return
    if pubsub.subscription is not None or pubsub.work_topic is None:
        remedy = "Use a push subscription" if pubsub.work_topic else "Set `pubsub.work_topic`"
        raise BadInput(
            f"Cloud Run gives no CPU between requests, so Warden's work would stall. {remedy}, "
            "or deploy with --no-cpu-throttling and set `pubsub.cpu_always_allocated: true`."
        )


def _path(settings: Settings, kind: Literal["topics", "subscriptions"], name: str) -> str:
    found = re.fullmatch(rf"(?:projects/([\w.:-]+)/{kind}/)?([a-zA-Z][\w.~+%-]{{2,254}})", name, re.ASCII)
    if not found:
        raise BadInput(f"`{name}` isn't a Pub/Sub name. Write NAME, or projects/PROJECT/{kind}/NAME.")
    if not (project := found[1] or settings.pubsub.project or settings.store.project):
        raise BadInput(
            f"`{name}` has no project. Write projects/PROJECT/{kind}/{name}, or set `pubsub.project`."
        )
    return f"projects/{project}/{kind}/{found[2]}"
