"""Sends real requests to a stack for as long as a case runs, so that its logs show what
works and what fails.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from warden.domain.errors import LabError
from warden.lab.namespace import Namespace

_INTERVAL = 0.7


class Traffic:
    """A round asks for each page once, and is served if all of them answer with success."""

    def __init__(self, namespace: Namespace, pages: Sequence[str], stray_pages: Sequence[str]) -> None:
        self._namespace, self._pages, self._stray_pages = namespace, pages, stray_pages
        self._over = threading.Event()
        self.rounds: list[bool] = []

    @contextmanager
    def flowing(self) -> Iterator[None]:
        thread = threading.Thread(target=self._visit, name=f"traffic-{self._namespace.name}")
        thread.start()
        try:
            yield
        finally:
            self._over.set()
            thread.join()

    def _visit(self) -> None:
        while not self._over.wait(_INTERVAL):
            try:
                routes = self._routes()
            except (LabError, KeyError):  # a patch may leave the Ingress without a backend
                self.rounds.append(False)
                continue
            served = [self._get(routes, page) for page in self._pages]
            self.rounds.append(all(served))
            if len(self.rounds) % 4 == 0:
                for page in self._stray_pages:
                    self._get(routes, page)

    def _routes(self) -> dict[str, str]:
        """SERVICE:PORT by path prefix. The lab has no ingress controller, so this follows the Ingress."""
        routes = {}
        for ingress in self._namespace.items("Ingress"):
            for rule in ingress["spec"]["rules"]:
                for path in rule["http"]["paths"]:
                    service = path["backend"]["service"]
                    port = service["port"].get("number") or service["port"]["name"]
                    routes[path["path"]] = f"{service['name']}:{port}"
        return routes

    def _get(self, routes: dict[str, str], page: str) -> bool:
        prefix = max((prefix for prefix in routes if page.startswith(prefix)), key=len, default=None)
        if prefix is None:
            return False
        proxy = f"/api/v1/namespaces/{self._namespace.name}/services/{routes[prefix]}/proxy"
        return self._namespace.node.api.probe(proxy + page) is not None
