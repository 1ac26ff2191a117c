"""Authenticates the sender of an alert's webhook.

Most senders present a shared token. PagerDuty, Grafana and Flux can instead sign the body with an HMAC, each
in a header of its own.
"""

import hmac
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from warden.auth.tokens import Token, is_among, token_in

# Each sender's header, and what precedes the hexadecimal HMAC-SHA256 in it.
_SIGNATURES = {
    "pagerduty": ("x-pagerduty-signature", "v1="),
    "grafana": ("x-grafana-alerting-signature", ""),
    "flux": ("x-signature", "sha256="),
}
_GRAFANA_TIMESTAMP = "x-grafana-alerting-timestamp"
_TIMESTAMP_SECONDS = 300


@dataclass(frozen=True, kw_only=True)
class SenderCheck:
    """Header names are in lower case. A check raises SecretError while its secret can't be read."""

    token: Token | None = None
    signing_secrets: Mapping[str, Token] = field(default_factory=dict)  # by sender

    def tokens(self) -> list[Token]:
        return [each for each in (self.token, *self.signing_secrets.values()) if each]

    def has_token(self, headers: Mapping[str, str], query_token: str = "") -> bool:
        """Azure Monitor can send a token only in the URL."""
        given = [each for each in (token_in(headers.get("authorization", "")), query_token) if each]
        return any(self.token and is_among(each, self.token.values()) for each in given)

    def claims_signature(self, headers: Mapping[str, str]) -> bool:
        """Whether a signature's header is present. If not, the body needn't be read to refuse it."""
        return any(_SIGNATURES[sender][0] in headers for sender in self.signing_secrets)

    def is_signed(self, headers: Mapping[str, str], body: bytes) -> bool:
        return any(_is_signed_by(each, key, headers, body) for each, key in self.signing_secrets.items())


def _is_signed_by(sender: str, secret: Token, headers: Mapping[str, str], body: bytes) -> bool:
    header, prefix = _SIGNATURES[sender]
    if header not in headers:
        return False
    if sender == "grafana" and (stamp := headers.get(_GRAFANA_TIMESTAMP)) is not None:
        if not re.fullmatch(r"[0-9]{1,12}", stamp) or abs(time.time() - int(stamp)) > _TIMESTAMP_SECONDS:
            return False
        body = f"{stamp}:".encode() + body
    expected = [prefix + hmac.digest(key.encode(), body, "sha256").hex() for key in secret.values()]
    # PagerDuty sends one for each of its secrets while it rotates them.
    return any(is_among(given.strip(), expected) for given in headers[header].split(",", 16))
