"""Builds the outbox with its Slack and webhook channels, and starts logging and tracing."""

import logging
from datetime import timedelta

from warden.assembly.secrets import secret
from warden.domain.errors import BadInput
from warden.incidents.fleet import Fleet
from warden.incidents.outbox import Outbox
from warden.notify.posting import is_postable
from warden.notify.protocol import Channel
from warden.notify.slack import Slack
from warden.notify.webhook import Webhook
from warden.settings import Settings
from warden.settings.notify import ChannelSettings
from warden.telemetry.logs import start_logging
from warden.telemetry.spans import start_exporting

_log = logging.getLogger(__name__)


def build_outbox(settings: Settings, fleet: Fleet) -> Outbox:
    notify = settings.notify
    if notify.channels and not notify.public_url:
        _log.warning("Set notify.public_url. Without it, a message with no pull request has no link.")
    return Outbox(
        fleet=fleet,
        lease_term=timedelta(seconds=settings.service.lease_seconds),
        channels={name: _channel(f"notify.channels.{name}", each) for name, each in notify.channels.items()},
        public_url=notify.public_url,
        give_up_after=timedelta(seconds=notify.give_up_seconds),
    )


def _channel(key: str, given: ChannelSettings) -> Channel:
    url = secret(given.url, f"{key}.url")
    if not is_postable(url()):
        raise BadInput(f"The secret that `{key}.url` names isn't an http or https address. Correct it.")
    if given.kind == "slack":
        return Slack(url)
    signing = secret(given.signing_secret, f"{key}.signing_secret") if given.signing_secret else None
    return Webhook(url, signing)


def start_telemetry(settings: Settings) -> None:
    start_logging(settings.telemetry.log_format, settings.telemetry.log_level)
    start_exporting()
