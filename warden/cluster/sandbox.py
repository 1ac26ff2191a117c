"""A cluster that a rehearsal creates and deletes objects in.

An import contract keeps this module away from every agent, so that none has a way to write with it.
"""

from urllib.parse import quote

from warden.cluster.live import LiveCluster
from warden.cluster.protocol import RESOURCES
from warden.common.text import printable
from warden.domain.errors import ClusterError
from warden.domain.objects import Object, Ref, list_at, ref_of

_RESOURCES = {
    **RESOURCES,
    "Namespace": ("api/v1", "namespaces"),
    "ServiceAccount": ("api/v1", "serviceaccounts"),
}
_MAX_NAMESPACES = 500


class Refused(ClusterError):
    """The API server won't take an object."""

    def __init__(self, ref: Ref, status: int, reason: str) -> None:
        super().__init__(f"{ref.kind}/{ref.name} is refused: {reason}")
        self.ref = ref
        self.is_invalid = status in (400, 422)  # the object's own fault, and not this cluster's policy
        self.exists = status == 409


class Sandbox(LiveCluster):
    """Unlike the reader's methods, these take and return objects as the API spells them."""

    def find(self, ref: Ref) -> Object | None:
        status, body = self._server.exchange("GET", _path(ref), f"read {ref}")
        return None if status == 404 else self._accepted(status, body, f"read {ref}")

    def namespaces(self, label: str) -> list[Object]:
        query = {"labelSelector": label, "limit": _MAX_NAMESPACES}
        status, body = self._server.exchange("GET", "/api/v1/namespaces", "list namespaces", query=query)
        return list_at(self._accepted(status, body, "list namespaces"), "items")

    def create(self, obj: Object, *, dry_run: bool = False) -> Object:
        ref = ref_of(obj)
        return self._write("POST", _path(ref).rpartition("/")[0], ref, obj, dry_run)

    def patch(self, ref: Ref, changes: Object, *, dry_run: bool = False) -> Object:
        return self._write("PATCH", _path(ref), ref, changes, dry_run)

    def remove(self, ref: Ref) -> None:
        query = {"propagationPolicy": "Background"}
        status, body = self._server.exchange("DELETE", _path(ref), f"delete {ref}", query=query)
        if status not in (404, 409):  # gone, or going
            self._accepted(status, body, f"delete {ref}")

    def _write(self, method: str, path: str, ref: Ref, body: Object, dry_run: bool) -> Object:
        action = f"write {ref}"
        query = {"dryRun": "All"} if dry_run else {}
        status, reply = self._server.exchange(method, path, action, query=query, body=body)
        if status in (400, 403, 409, 413, 422):
            reason = self._redactor.text(printable(str(self._server.parsed(reply).get("message"))))
            raise Refused(ref, status, " ".join(reason.split())[:400])
        return self._accepted(status, reply, action)

    def _accepted(self, status: int, body: bytes, action: str) -> Object:
        if status in (401, 403):
            raise ClusterError(f"The credential may not {action}. Use the account in rbac/sandbox.yaml.")
        if status >= 300:
            raise ClusterError(f"Can't {action}: the API server answered {status}. Check its health.")
        return self._server.parsed(body)


def _path(ref: Ref) -> str:
    prefix, resource = _RESOURCES[ref.kind]
    scope = f"/namespaces/{quote(ref.namespace, safe='')}" if ref.namespace else ""
    return f"/{prefix}{scope}/{resource}/{quote(ref.name, safe='')}"
