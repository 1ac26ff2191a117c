"""Applies revisions to the lab, and leaves the marks that Helm, Flux or Argo CD would."""

import copy
import json

from warden.lab.bench.case import Case, Operator
from warden.lab.bench.edits import Files
from warden.lab.bench.rendering import Object, identity, render
from warden.lab.namespace import Namespace


class Pipeline:
    def __init__(self, case: Case, namespace: Namespace, programs: str) -> None:
        self._case, self._namespace, self._programs = case, namespace, programs
        self._files: Files = {}
        self.applied: dict[str, Object] = {}

    def release(self, files: Files, *, only_in: str | None = None) -> None:
        """`only_in` is for a first release that brings up one namespace ahead of the rest."""
        if files == self._files:
            return
        rendered = render(self._case.application, files, self._namespace.name, self._programs)
        rendered = [found for found in rendered if only_in in (None, self.home_of(found).name)]
        wanted = {identity(found): self._marked(found) for found in rendered}
        changed = [found for name, found in wanted.items() if found != self.applied.get(name)]
        replaced = [found for found in changed if self._is_replaced(found)]
        self._send("apply", [found for found in changed if found not in replaced])
        self._send("replace", replaced)
        pruned = [found for name, found in self.applied.items() if name not in wanted]
        for home, objects in self._by_home(pruned).items():
            home.kubectl("delete", "--wait=false", *map(identity, objects))
        self._files = {} if only_in else files
        self.applied = wanted

    def home_of(self, found: Object) -> Namespace:
        return Namespace(self._namespace.node, found["metadata"].get("namespace", self._namespace.name))

    def _by_home(self, objects: list[Object]) -> dict[Namespace, list[Object]]:
        groups: dict[Namespace, list[Object]] = {}
        for found in objects:
            groups.setdefault(self.home_of(found), []).append(found)
        return groups

    def _is_replaced(self, found: Object) -> bool:
        return self._case.replaces and found["kind"] == "Deployment" and identity(found) in self.applied

    def _send(self, verb: str, objects: list[Object]) -> None:
        for home, own in self._by_home(objects).items():
            # Settings go first, so that no pod starts before what it reads.
            items = sorted(own, key=lambda found: found["apiVersion"].startswith(("apps/", "batch/")))
            listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
            home.kubectl(verb, "--filename=-", stdin=listing)

    def _marked(self, found: Object) -> Object:
        name, namespace = self._case.application.name, self._namespace.name
        is_chart, operator = self._case.application.renderer == "helm", self._case.operator
        labels: dict[str, str] = {}
        annotations: dict[str, str] = {}
        if operator is Operator.ARGO:
            group = found["apiVersion"].rpartition("/")[0]
            tracked = f"{name}:{group}/{found['kind']}:{namespace}/{found['metadata']['name']}"
            annotations["argocd.argoproj.io/tracking-id"] = tracked
        elif is_chart:
            labels["app.kubernetes.io/managed-by"] = "Helm"
            annotations = {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace}
        if operator is Operator.FLUX:
            controller, home = ("helm", namespace) if is_chart else ("kustomize", "flux-system")
            labels[f"{controller}.toolkit.fluxcd.io/name"] = name
            labels[f"{controller}.toolkit.fluxcd.io/namespace"] = home
        marked = copy.deepcopy(found)
        for key, marks in (("labels", labels), ("annotations", annotations)):
            if marks:
                marked["metadata"][key] = {**(marked["metadata"].get(key) or {}), **marks}
        return marked
