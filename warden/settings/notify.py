"""The `notify` and `telemetry` sections: where outcomes are sent, and how the log is written."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from warden.settings.fields import Seconds, SecretRef, Strict, WebAddress


def _channel_name(name: str) -> str:
    # The name `forge` is reserved for comments on pull requests, which share the queue of messages.
    if name == "forge" or not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise ValueError(
            "a channel's name has up to 40 lower-case letters, digits, - and _, and isn't `forge`. Rename it"
        )
    return name


class ChannelSettings(Strict):
    kind: Literal["slack", "webhook"]
    url: SecretRef
    signing_secret: SecretRef | None = None

    @model_validator(mode="after")
    def _only_webhooks_are_signed(self) -> Self:
        if self.signing_secret and self.kind != "webhook":
            raise ValueError("Slack checks no signature. Remove `signing_secret`")
        return self


class NotifySettings(Strict):
    public_url: WebAddress | None = None  # the dashboard, as people reach it
    give_up_seconds: Seconds = 24 * 3600
    channels: dict[Annotated[str, AfterValidator(_channel_name)], ChannelSettings] = {}  # noqa: RUF012


class TelemetrySettings(Strict):
    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
