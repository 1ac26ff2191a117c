"""Flux, Argo CD and operators' objects, with the statuses that their controllers' sources say they write."""

import json

import yaml

from tests.support.recorded_shop import incidents, warden
from tests.support.releases import Scenario
from tests.support.repositories import DEPLOYMENT
from warden.cluster.protocol import RESOURCES

TEMPLATE = yaml.safe_load(DEPLOYMENT)["spec"]["template"]
_APIS = {
    "HelmRelease": "helm.toolkit.fluxcd.io/v2",
    "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
    "GitRepository": "source.toolkit.fluxcd.io/v1",
    "HelmRepository": "source.toolkit.fluxcd.io/v1",
    "Application": "argoproj.io/v1alpha1",
    "Rollout": "argoproj.io/v1alpha1",
}


def resource(kind, name, namespace, spec=None, status=None):
    api = _APIS.get(kind, "ops.example.test/v1")
    obj = {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": namespace}}
    return obj | {"spec": spec or {}} | ({"status": status} if status else {})


def condition(name, status, reason="", message="", time=None):
    fields = {"reason": reason, "message": message, "lastTransitionTime": time}
    return {"type": name, "status": str(status), **fields}


def mark(obj, deployer):
    """As the operator marks what it deploys."""
    own, theirs = obj["metadata"], deployer["metadata"]
    if deployer["kind"] == "Application":
        tracked = f"{theirs['name']}:apps/{obj['kind']}:{own['namespace']}/{own['name']}"
        own.setdefault("annotations", {})["argocd.argoproj.io/tracking-id"] = tracked
    else:
        group = deployer["apiVersion"].partition("/")[0]
        own["labels"] = own.get("labels", {}) | {
            f"{group}/{key}": theirs[key] for key in ("name", "namespace")
        }
    return obj


def own(obj, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": owner["metadata"]["name"]}
    obj["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return obj


def edited(template, old, new):
    return json.loads(json.dumps(template).replace(old, new))


def alert_with(message="", **labels):
    alert = {"status": "firing", "labels": labels, "annotations": {"message": message}}
    return {"version": "4", "status": "firing", "alerts": [alert]}


class Operated(Scenario):
    """`shop/Deployment/web` with its controllers. Its first revision serves, unless `well` says otherwise."""

    def __init__(self, folder, files, first=TEMPLATE):
        super().__init__(folder, files, first, metadata={})
        self.good_time = self._revisions[0][1]
        self.error, self.well, self.denied = None, 0, {}
        self.deployer = self.owner = self.rollout = None
        self.is_rolled_back = self.is_owner_readable = self.lends_template = False

    def roll_back(self, *, crashed=True):
        """The first revision is used again, as `helm rollback` does it."""
        self.is_rolled_back = True
        if crashed:
            pod = f"web-r{len(self._revisions) - 1}-x"
            event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": pod, "namespace": "shop"}}
            said = {"reason": "BackOff", "message": "Back-off restarting", "lastTimestamp": self.time(-200)}
            self.others.append(event | said | {"involvedObject": {"kind": "Pod", "name": pod, "uid": "gone"}})

    def helm_entry(self, number, version, status, time=None, **more):
        return {
            "version": number,
            "chartVersion": version,
            "status": status,
            "lastDeployed": time or self.time(),
        } | more

    def write(self):
        self.save(self.error, well=self.well)
        document = json.loads((self.folder / "snapshot.json").read_text())
        objects = document["objects"]
        web, sets = objects[-1], [each for each in objects if each["kind"] == "ReplicaSet"]
        if self.is_rolled_back:
            web["spec"]["template"] = sets[0]["spec"]["template"]
            sets[0]["metadata"]["annotations"]["deployment.kubernetes.io/revision"] = str(len(sets) + 1)
        if self.rollout is not None:
            self._as_rollout(objects, web, sets)
        if self.owner:
            own(web, self.owner)
            document["owners"] = [self.owner] if self.is_owner_readable else []
        if self.deployer:
            objects.append(self.deployer)
            mark(web, self.deployer)
        document |= {"kinds": list(RESOURCES), "denied": self.denied}
        (self.folder / "snapshot.json").write_text(json.dumps(document))

    def _as_rollout(self, objects, web, sets):
        for number, each in enumerate(sets):
            each["metadata"]["ownerReferences"][0] |= {"kind": "Rollout", "apiVersion": _APIS["Rollout"]}
            each["metadata"]["labels"]["rollouts-pod-template-hash"] = f"r{number}"
            each["metadata"]["annotations"] = {"rollout.argoproj.io/revision": str(number + 1)}
        status = {"stableRS": f"r{self.well % len(sets)}", "observedGeneration": "2", **self.rollout}
        rollout = resource("Rollout", "web", "shop", dict(web["spec"]), status)
        rollout["metadata"]["generation"] = 2
        if self.lends_template:
            rollout["spec"]["workloadRef"] = {"kind": "Deployment", "name": "web"}
            del rollout["spec"]["template"]
            web["spec"]["replicas"], web["status"] = 0, {}
            objects.append(rollout)
        else:
            web.clear()
            web |= rollout

    def ask(self, about="shop/Deployment/web", **estate):
        """`about` is a subject, or an alert's body."""
        self.write()
        if isinstance(about, dict):
            (self.folder / "alert.json").write_text(json.dumps(about))
            about = self.folder / "alert.json"
        (incident,) = incidents(
            warden("investigate", about, "--config", self.settings_file(estate), "--json")
        )
        return incident

    def sweep(self):
        self.write()
        settings = self.settings_file(forge={"kind": "local"})
        return json.loads(warden("sweep", "--config", settings, "--json").stdout)["incidents"]
