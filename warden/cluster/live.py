"""Reads a running cluster through its API server.

This builds the paths, follows the pages, and turns each refusal into an error that says which right is
missing. It can also delete and scale, for the two tools that no agent is granted. Warden's own credential
allows neither.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from warden.cluster.aks import Aks
from warden.cluster.api_server import ApiServer
from warden.cluster.logs import MAX_FETCHED_BYTES, OPENING_BYTES, TAIL_LINES, opening_of, reduce_log
from warden.cluster.protocol import ADD_ON_KINDS, RESOURCES, LogUnavailable
from warden.cluster.rbac import permits
from warden.cluster.rights import FORBIDDEN, Right
from warden.cluster.sanitising import sanitised
from warden.domain.deployers import GITOPS_KINDS, GITOPS_NAMESPACES
from warden.domain.errors import ApiMissing, ClusterError, ReadDenied
from warden.domain.evidence import Log
from warden.domain.objects import Object, Ref, at, list_at
from warden.domain.owners import Owner
from warden.redaction import Redactor

MAX_OBJECTS = 10_000
_PAGE = 500
_MAX_PAGES = 100  # a page may be short, or empty
# What Flux served before these kinds became stable, between its versions 2.3 and 2.6.
_BETA_VERSIONS = {
    "HelmRelease": "apis/helm.toolkit.fluxcd.io/v2beta1",
    **dict.fromkeys(
        ("OCIRepository", "HelmRepository", "HelmChart"), "apis/source.toolkit.fluxcd.io/v1beta2"
    ),
}


class LiveCluster:
    evidence_kind: Literal["live"] = "live"

    def __init__(
        self,
        *,
        kubeconfig: Path | None,
        context: str | None,
        redactor: Redactor,
        aks: Aks | None = None,
        gitops_namespaces: tuple[str, ...] = GITOPS_NAMESPACES,
    ) -> None:
        self.gitops_namespaces = gitops_namespaces
        self._server = ApiServer(kubeconfig=kubeconfig, context=context, redactor=redactor, aks=aks)
        self._redactor = redactor

    def now(self) -> datetime:
        return self._server.now()

    def get(self, ref: Ref) -> Object | None:
        body = self._read(ref.namespace, ref.kind, ref.name, f"read {ref}")
        return None if body is None else self._sanitised(self._server.parsed(body), ref.kind)

    def objects(self, namespace: str, kind: str, labels: Mapping[str, str] | None = None) -> list[Object]:
        action = f"list {RESOURCES[kind][1]}" + ("" if kind == "Node" else f" in {namespace}")
        selector = ",".join(f"{key}={value}" for key, value in (labels or {}).items())
        query: dict[str, Any] = {"limit": _PAGE, "labelSelector": selector}
        found: list[Object] = []
        for _ in range(_MAX_PAGES):
            body = self._read(namespace, kind, None, action, query)
            if body is None:
                raise ApiMissing(f"The cluster doesn't serve {RESOURCES[kind][1]}.")
            page = self._server.parsed(body)
            found += [self._sanitised(item, kind) for item in page.get("items") or []]
            query["continue"] = at(page, "metadata", "continue")
            if not query["continue"]:
                return found
            if len(found) >= MAX_OBJECTS:
                break
        raise ClusterError(f"Can't {action}: there are more than {MAX_OBJECTS:,}. Remove finished ones.")

    def owner(self, owner: Owner) -> Object | None:
        ref, api = owner.ref, f"/apis/{owner.api_version}"
        listed = self._request("GET", api, f"look up {owner.api_version}", absent=(404,))
        resources = list_at(self._server.parsed(listed), "resources") if listed else []
        served = (each for each in resources if at(each, "kind") == ref.kind and "/" not in at(each, "name"))
        if (resource := next(served, None)) is None:
            raise ApiMissing(f"The cluster doesn't serve {ref.kind} in {owner.api_version}.")
        if not resource.get("namespaced"):
            raise ReadDenied(f"{ref.kind} {ref.name} is outside the estate's namespaces, so it wasn't read.")
        path = f"{api}/namespaces/{ref.namespace}/{quote(resource['name'], safe='')}/{ref.name}"
        try:
            body = self._request("GET", path, f"read {ref}", absent=(404,))
        except ReadDenied as error:
            name = f"{resource['name']}.{owner.api_version.partition('/')[0]}"
            raise ReadDenied(f"The credential may not read {ref}. Let it `get` {name} there.") from error
        return None if body is None else self._sanitised(self._server.parsed(body), ref.kind)

    def _read(
        self, namespace: str, kind: str, name: str | None, action: str, query: Mapping[str, Any] | None = None
    ) -> bytes | None:
        """One object, or with no name a page of them."""
        path, absent = _path(namespace, kind, name), (404,) if name or kind in ADD_ON_KINDS else ()
        try:
            body = self._request("GET", path, action, query=query, absent=absent)
        except ReadDenied as error:
            if kind not in GITOPS_KINDS:
                raise
            raise ReadDenied(
                f"The credential may not {action}. Apply `warden init --print rbac`. It binds "
                "warden-gitops-reader in each of the estate's `gitops_namespaces`."
            ) from error
        if body is None and kind in _BETA_VERSIONS:
            path = path.replace(RESOURCES[kind][0], _BETA_VERSIONS[kind], 1)
            return self._request("GET", path, action, query=query, absent=absent)
        return body

    def namespace_names(self) -> list[str]:
        """For `warden init`, with a person's credential. The reader may not list them."""
        listed = self._whole_list("/api/v1/namespaces", "list namespaces")
        return [str(at(item, "metadata", "name")) for item in listed]

    def log(self, namespace: str, pod: str, container: str, *, previous: bool) -> Log | None:
        query = {"container": container, "previous": previous, "timestamps": True}
        # The byte limit keeps the start of the tail. Where lines are long, ask for fewer, to get the end.
        for lines in (TAIL_LINES, TAIL_LINES // 5, 5):
            body = self._log_bytes(namespace, pod, query | {"tailLines": lines}, MAX_FETCHED_BYTES)
            if body is None or len(body) < MAX_FETCHED_BYTES:
                break
        log = None if body is None else reduce_log(body, asked_for=lines, redactor=self._redactor)
        if log and log.is_cut and (start := self._log_bytes(namespace, pod, query, OPENING_BYTES)):
            return replace(log, opening=opening_of(start, log, self._redactor))
        return log

    def _log_bytes(self, namespace: str, pod: str, query: Mapping[str, Any], most: int) -> bytes | None:
        path, action = _path(namespace, "Pod", pod) + "/log", f"read logs in {namespace}"
        try:
            return self._request(
                "GET", path, action, query={**query, "limitBytes": most}, absent=(400, 404), cut_at=most
            )
        except ReadDenied:
            raise
        except ClusterError as error:  # a log comes from the node, which may be the very fault
            raise LogUnavailable(f"Can't get the log of {namespace}/{pod}. Check its node.") from error

    def excess_rights(self, namespace: str, *, briefly: bool = False) -> list[str]:
        if briefly and self._has_only_harmless_rules(namespace):
            return []
        return [str(right) for right in self.allowed(namespace, FORBIDDEN)]

    def allowed(self, namespace: str, rights: Sequence[Right]) -> list[Right]:
        """Those that this credential has. An empty namespace means all of them."""
        with ThreadPoolExecutor(8) as pool:
            allowed = list(pool.map(lambda right: self._may(namespace, right), rights))
        return [right for right, may in zip(rights, allowed, strict=True) if may]

    def own_rules(self, namespace: str) -> list[Object]:
        """What RBAC grants this credential. Another authoriser, such as a cloud's, may grant more."""
        return list_at(self._rules_review(namespace), "status", "resourceRules")

    def rbac(self, kind: str) -> list[Object]:
        """Every role or binding of one kind. Like `namespace`, it needs more than the reader's role."""
        path = f"/apis/rbac.authorization.k8s.io/v1/{kind.lower()}s"
        return [item | {"kind": kind} for item in self._whole_list(path, f"list each {kind}")]

    def namespace(self, name: str) -> Object:
        return self._server.parsed(
            self._request("GET", f"/api/v1/namespaces/{quote(name, safe='')}", f"read {name}")
        )

    def delete(self, ref: Ref) -> None:
        path = _path(ref.namespace, ref.kind, ref.name)
        self._request("DELETE", path, f"delete {ref}", query={"propagationPolicy": "Background"})

    def scale(self, ref: Ref, replicas: int) -> None:
        path = _path(ref.namespace, ref.kind, ref.name) + "/scale"
        self._request("PATCH", path, f"scale {ref}", body={"spec": {"replicas": replicas}})

    def _rules_review(self, namespace: str) -> Object:
        path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
        reply = self._request("POST", path, "list its own rights", body={"spec": {"namespace": namespace}})
        return self._server.parsed(reply)

    def _has_only_harmless_rules(self, namespace: str) -> bool:
        try:
            review = self._rules_review(namespace)
        except ReadDenied:
            return False
        # The list is incomplete where a webhook, such as a cloud's, can grant rights too.
        if at(review, "status", "incomplete") is not False or at(review, "status", "evaluationError"):
            return False
        rules = list_at(review, "status", "resourceRules")
        return not any(permits(rules, right) for right in FORBIDDEN)

    def _may(self, namespace: str, right: Right) -> bool:
        review = {"spec": {"resourceAttributes": {"namespace": namespace, **right._asdict()}}}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        reply = self._server.parsed(self._request("POST", path, "check its own rights", body=review))
        if not isinstance(allowed := at(reply, "status", "allowed"), bool):
            raise self._server.no_api()
        return allowed

    def _sanitised(self, item: Object, kind: str) -> Object:
        if not at(item, "metadata", "name"):
            raise self._server.no_api()
        return sanitised({**item, "kind": kind}, self._redactor)

    def _whole_list(self, path: str, action: str) -> list[Object]:
        """Asked without a `limit`, an API server answers in one page."""
        return list_at(self._server.parsed(self._request("GET", path, action)), "items")

    def _request(
        self,
        method: str,
        path: str,
        action: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Object | None = None,
        absent: tuple[int, ...] = (),
        cut_at: int | None = None,
    ) -> bytes | None:
        status, data = self._server.exchange(method, path, action, query=query, body=body, cut_at=cut_at)
        if status in absent:
            return None
        if status == 401:
            raise self._server.rejection()
        if status == 403 and method in ("DELETE", "PATCH"):
            raise ClusterError(f"The credential may not {action}, as is right for a reader.")
        if status == 403:
            raise ReadDenied(f"The credential may not {action}. See `warden init --print rbac`.")
        if status >= 300:
            raise ClusterError(f"Can't {action}: the API server answered {status}. Check its health.")
        return data


def _path(namespace: str, kind: str, name: str | None = None) -> str:
    prefix, resource = RESOURCES[kind]
    scope = "" if kind == "Node" else f"/namespaces/{quote(namespace, safe='')}"
    return f"/{prefix}{scope}/{resource}" + (f"/{quote(name, safe='')}" if name else "")
