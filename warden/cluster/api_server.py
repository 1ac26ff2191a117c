"""The only module that talks to an API server.

It uses the client for transport, and reads the replies as plain JSON: the typed models are several times
slower, and reject fields that they don't know.
"""

import json
from collections.abc import Mapping
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from pathlib import Path
from time import monotonic, sleep
from typing import Any, cast

import urllib3
from kubernetes import client
from tenacity import RetryCallState, Retrying, retry_if_result, stop_after_attempt

from warden.cluster.aks import Aks
from warden.cluster.credentials import from_aks, from_kubeconfig, in_time
from warden.common.retry_after import seconds_asked
from warden.domain.errors import ClusterError
from warden.domain.objects import Object
from warden.redaction import Redactor

_MAX_REPLY_BYTES = 64 * 2**20
_CONNECT_AND_READ_SECONDS = (5, 20)
_THROTTLED_TRIES = 4
_LONGEST_WAIT_SECONDS = 8

_Answer = tuple[urllib3.BaseHTTPResponse, bytes]


class ApiServer:
    def __init__(
        self, *, kubeconfig: Path | None, context: str | None, redactor: Redactor, aks: Aks | None
    ) -> None:
        settings: Any = client.Configuration()
        settings.host = ""  # or a kubeconfig with no server would mean localhost
        settings.retries = False  # retries would multiply the deadline
        settings.connection_pool_maxsize = 16
        self._token = (
            from_aks(settings, aks) if aks else from_kubeconfig(settings, kubeconfig, context, redactor)
        )
        self._source = "`aks` settings" if aks else "kubeconfig"
        self._if_rejected = "Check that it uses this Entra tenant." if aks else "Renew the kubeconfig."
        self._api = client.ApiClient(settings)
        self._redactor = redactor
        self._skew = timedelta()

    def now(self) -> datetime:
        return datetime.now(UTC) + self._skew

    def exchange(
        self,
        method: str,
        path: str,
        action: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Object | None = None,
        cut_at: int | None = None,
    ) -> tuple[int, bytes]:
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        _, url, headers, content, form = in_time(
            partial(
                self._api.param_serialize,
                method,
                path,
                query_params=[(key, value) for key, value in (query or {}).items() if value],
                header_params={"Content-Type": content_type},
                body=body,
                auth_settings=["BearerToken"],
            )
        )
        headers = {name: value.strip() for name, value in headers.items()}  # a token's file ends in a newline
        if self._token:
            headers["authorization"] = f"Bearer {self._token.current()}"

        def send() -> _Answer:
            reply = self._api.call_api(
                method, url, headers, content, form, _request_timeout=_CONNECT_AND_READ_SECONDS
            ).response
            return reply, _read(reply, cut_at or _MAX_REPLY_BYTES + 1)

        while_throttled = Retrying(
            retry=retry_if_result(_is_briefly_throttled),
            wait=lambda state: seconds_asked(_last_answer(state)[0].headers) or 0,
            stop=stop_after_attempt(_THROTTLED_TRIES),
            retry_error_callback=_last_answer,
            sleep=sleep,
        )
        try:
            reply, data = while_throttled(send)
        except (urllib3.exceptions.HTTPError, client.ApiException, OSError) as error:
            raise ClusterError(
                f"Can't reach the cluster at {self._host} ({_in_words(error)}). "
                f"Check the {self._source} and the network."
            ) from error
        if reply.status == 401 and self._token:
            self._token.rejected()
        if len(data) > _MAX_REPLY_BYTES:
            raise ClusterError(f"Can't {action}: the reply is over 64 MiB. Use a smaller namespace.")
        if date := parsedate_tz(reply.headers.get("Date")):
            skew = datetime.fromtimestamp(mktime_tz(date), UTC) - datetime.now(UTC)
            # The header counts whole seconds, so a small difference is only rounding.
            self._skew = skew if abs(skew) > timedelta(seconds=3) else timedelta()
        return reply.status, data

    def parsed(self, body: bytes | None) -> Object:
        try:
            parsed = json.loads(body or b"")
        except ValueError:
            parsed = None
        if not isinstance(parsed, dict):
            raise self.no_api()
        return parsed

    def no_api(self) -> ClusterError:
        return ClusterError(
            f"{self._host} doesn't answer as a Kubernetes API does. Check the {self._source}."
        )

    def rejection(self) -> ClusterError:
        return ClusterError(f"The cluster at {self._host} rejected the credential. {self._if_rejected}")

    @property
    def _host(self) -> str:
        return self._redactor.text(self._api.configuration.host)


def _in_words(error: BaseException) -> str:
    """The client wraps the system's own error in several of its own, whose texts are Python's reprs."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, TimeoutError):
        return "timed out"
    cause = getattr(error, "verify_message", None) or getattr(error, "strerror", None)
    return " ".join(str(cause or getattr(error, "reason", None) or error).split()).rsplit(": ", 1)[-1]


def _read(reply: urllib3.BaseHTTPResponse, limit: int) -> bytes:
    """The socket's deadline starts again with each byte, so the whole reply needs its own."""
    data, deadline = bytearray(), monotonic() + _CONNECT_AND_READ_SECONDS[1]
    try:
        while len(data) < limit and (chunk := reply.read1(limit - len(data))):
            data += chunk
            if monotonic() > deadline:
                raise TimeoutError("timed out")
    finally:
        reply.close()  # a connection that was read to its end is already back in the pool
    return bytes(data)


def _is_briefly_throttled(answer: _Answer) -> bool:
    """A busy API server turns a request away unread, and expects it again."""
    reply, _ = answer
    seconds = seconds_asked(reply.headers) if reply.status == 429 else None
    return seconds is not None and seconds <= _LONGEST_WAIT_SECONDS


def _last_answer(state: RetryCallState) -> _Answer:
    return cast(Future[_Answer], state.outcome).result()
