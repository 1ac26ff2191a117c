"""Calls the lab's API server as its administrator.

It uses HTTP directly, since starting kubectl for every poll would take the CPU that the pods need.
"""

import base64
import ssl
import weakref
from pathlib import Path
from typing import Any

import httpx
import yaml

from warden.domain.errors import LabError
from warden.lab.loopback import RESTART, successful


class AdminApi:
    def __init__(self, kubeconfig: Path) -> None:
        configuration = yaml.safe_load(kubeconfig.read_text())
        cluster, user = configuration["clusters"][0]["cluster"], configuration["users"][0]["user"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self._client = httpx.Client(
            base_url=cluster["server"],
            headers={"Authorization": f"Bearer {user['token']}"},
            verify=ssl.create_default_context(cadata=authority),
            trust_env=False,
            timeout=30,
        )
        weakref.finalize(self, self._client.close)

    def get(self, path: str, **query: str) -> Any:
        return _checked(self._send("GET", path, params=query)).json()

    def post(self, path: str, body: object) -> Any:
        return _checked(self._send("POST", path, json=body)).json()

    def delete(self, path: str) -> None:
        """What has gone already is no error."""
        if (reply := self._send("DELETE", path)).status_code != 404:
            _checked(reply)

    def probe(self, path: str) -> httpx.Response | None:
        """None while the server is starting, or lacks the object."""
        try:
            reply = self._client.get(path, timeout=10)
        except httpx.TransportError:
            return None
        return reply if reply.is_success else None

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            return self._client.request(method, path, **options)
        except httpx.TransportError as error:
            raise LabError(f"The lab's cluster didn't answer {method} {path} ({error}): {RESTART}") from error


def _checked(reply: httpx.Response) -> httpx.Response:
    return successful(reply, "The lab's cluster", quoted=300)  # a Status has its message late
