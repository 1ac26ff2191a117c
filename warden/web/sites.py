"""Guards against other web pages in the user's browser: cross-site request forgery, and DNS rebinding.

In rebinding, a page's own host name is made to resolve to Warden's address, so that the browser takes Warden
for the same site. That is why a Host header is trusted only if it is the configured name, `localhost` or an
IP address.
"""

import ipaddress
import re
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers

_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_ADDED_BY_PROXIES = (
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
)


class Site:
    """The address at which people reach Warden, from `notify.public_url`."""

    def __init__(self, public_url: str | None) -> None:
        url = urlsplit((public_url or "").lower())
        self.is_https, self._name = url.scheme == "https", url.hostname
        self._origin = public_url and f"{url.scheme}://{url.netloc.removesuffix(_DEFAULT_PORTS[url.scheme])}"
        # The prefix stops a sibling subdomain from planting a session.
        self.cookie = "__Host-warden-session" if self.is_https else "warden-session"

    def audience(self, headers: Headers) -> str:
        """What a session is bound to, so that one begun under Warden's own name is void under another."""
        return "warden" if self._is_own_host(headers) else f"host {_host_name(headers)}"

    def refuse_another_page(self, headers: Headers) -> None:
        """Refuses a write that another site's page sent.

        A browser sends Origin with every write, so a request with neither header comes from a program.
        """
        origin, relation = headers.get("origin"), headers.get("sec-fetch-site")
        if relation not in (None, "same-origin", "none") or not (
            origin is None or self._is_own_origin(origin.lower(), headers)
        ):
            raise HTTPException(
                403,
                "Warden takes this only from its own pages. "
                "If this is one, set `notify.public_url` to the address in the browser.",
            )

    def _is_own_origin(self, origin: str, headers: Headers) -> bool:
        host = headers.get("host", "").lower()
        # A rebound name has no certificate, so it can't be an https origin.
        if origin in (self._origin, f"https://{host}"):
            return True
        if origin == "null":  # a form's, where a proxy has set `Referrer-Policy: no-referrer`
            return headers.get("sec-fetch-site") == "same-origin" and self._is_own_host(headers)
        return origin == f"http://{host}" and _cannot_be_rebound(_host_name(headers))

    def _is_own_host(self, headers: Headers) -> bool:
        return (name := _host_name(headers)) == self._name or _cannot_be_rebound(name)


def refuse_another_host(headers: Headers) -> None:
    """Guards a route that has no credential, and so is meant for this machine alone.

    Listening on loopback isn't enough: a web page can reach it by DNS rebinding, and anyone through a proxy.
    """
    if any(each in headers for each in _ADDED_BY_PROXIES):
        raise HTTPException(
            403, "This route has no credential, so it takes nothing through a proxy. Set one under `auth`."
        )
    name = _host_name(headers)
    if not (name == "localhost" or ((address := _address(name)) and address.is_loopback)):
        raise HTTPException(403, "This route has no credential, so the Host header must name loopback.")


def _host_name(headers: Headers) -> str:
    # The header itself: where the framework dislikes a name, its URL has the server's own instead.
    return re.sub(r":\d+$", "", headers.get("host", "")).strip("[]").lower()


def _cannot_be_rebound(name: str) -> bool:
    """Nobody's DNS server can point it elsewhere."""
    return name == "localhost" or _address(name) is not None


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
