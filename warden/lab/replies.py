"""What the lab says when one of its own servers fails it."""

import httpx

from warden.domain.errors import LabError

RESTART = "if the lab is broken, run `warden lab down` and start it again"


def successful(reply: httpx.Response, server: str, *, quoted: int = 200) -> httpx.Response:
    """Otherwise raises LabError, with the first `quoted` characters of what the server said."""
    if not reply.is_success:
        call = f"{reply.request.method} {reply.request.url.path}"
        cause = " ".join(reply.text.split())[:quoted]
        raise LabError(f"{server} refused {call} with {reply.status_code} ({cause}): {RESTART}")
    return reply
