"""Sends one POST to a channel's URL, within a deadline.

The URL is a secret. So no error repeats what the HTTP library or the server said, since either may quote it.
"""

import asyncio
import ssl
from collections.abc import Mapping
from datetime import timedelta
from functools import cache

import httpx

from warden.common.retry_after import seconds_asked
from warden.notify.protocol import Undelivered

DEADLINE_SECONDS = 10.0
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def is_postable(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
        return parsed.scheme in ("http", "https") and bool(parsed.host) and (parsed.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        return False


def post_json(url: str, body: bytes, headers: Mapping[str, str]) -> None:
    if not is_postable(url):
        raise Undelivered("Its URL isn't an http or https address. Correct the secret.", is_down=True)
    try:
        reply = asyncio.run(_post(httpx.URL(url), body, headers))
    except TimeoutError:
        raise Undelivered(f"It didn't answer in {DEADLINE_SECONDS:g} seconds.", is_down=True) from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
        raise Undelivered(f"It couldn't be reached ({type(error).__name__}).", is_down=True) from None
    if not reply.is_success:
        note = " Warden follows no redirect, so give it the final URL." if reply.is_redirect else ""
        seconds = seconds_asked(reply.headers)
        raise Undelivered(
            f"It answered {reply.status_code}.{note}",
            is_down=reply.status_code in (429, 502, 503, 504),
            retry_after=timedelta(seconds=seconds) if seconds else None,
        )


async def _post(url: httpx.URL, body: bytes, headers: Mapping[str, str]) -> httpx.Response:
    # httpx's own timeouts start again at every byte, so only cancelling bounds the whole call.
    sent = {"Content-Type": "application/json", "User-Agent": "warden", **headers}
    async with (
        httpx.AsyncClient(verify=_authorities(), timeout=None, trust_env=url.host not in _LOOPBACK) as client,
        asyncio.timeout(DEADLINE_SECONDS),
        client.stream("POST", url, content=body, headers=sent, follow_redirects=False) as reply,
    ):
        return reply  # its body is never read


@cache
def _authorities() -> ssl.SSLContext:
    return httpx.create_ssl_context()
