"""HTTP to the servers that the lab started, and the error for when one of them refuses."""

import ssl
from typing import Any

import httpx

from warden.domain.errors import LabError

RESTART = "if the lab is broken, run `warden lab down` and start it again"

# No TLS is used, and by default httpx would load every certificate authority for each call.
_TRUSTS_NOBODY = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def request(method: str, url: str, *, timeout: float = 60, **options: Any) -> httpx.Response:
    return httpx.request(method, url, timeout=timeout, trust_env=False, verify=_TRUSTS_NOBODY, **options)


def successful(reply: httpx.Response, server: str, *, quoted: int = 200) -> httpx.Response:
    """Returns a successful reply. Otherwise raises LabError, with its first `quoted` characters."""
    if not reply.is_success:
        call = f"{reply.request.method} {reply.request.url.path}"
        cause = " ".join(reply.text.split())[:quoted]
        raise LabError(f"{server} refused {call} with {reply.status_code} ({cause}): {RESTART}")
    return reply
