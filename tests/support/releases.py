"""A workload that git doesn't render: its commits, the rollouts that followed them, and a snapshot of those.

scene = Scene(tmp_path, files, template("1.0.0"))
culprit = scene.change("eu/web.yaml", "1.0.0", "2.0.0")
scene.roll_out(template("2.0.0"))
incident = scene.investigate("FATAL start-up failed")
"""

import json
from datetime import UTC, datetime

import yaml

from tests.support.forge_git import git
from tests.support.recorded_shop import incidents, warden
from tests.support.repositories import Repo, applied

OF_RELEASE = {"annotations": {"meta.helm.sh/release-name": "web"}}
DAY = 86400


def template(chart=None, *, checksum=None, **container):
    """`chart` is the version in Helm's label."""
    labels = {"app": "web"} | ({"helm.sh/chart": f"web-{chart}"} if chart else {})
    metadata = {"labels": labels, "annotations": {"checksum/config": checksum * 64} if checksum else {}}
    return {
        "metadata": metadata,
        "spec": {"containers": [{"name": "web", "image": "example.test/web:1.9", **container}]},
    }


def env(**variables):
    return [{"name": name, "value": value} for name, value in variables.items()]


class Scenario:
    def __init__(self, folder, files, first, metadata=OF_RELEASE):
        self.folder, self.repo, self.metadata = folder, Repo(folder, files), metadata
        git(self.repo.folder, "config", "core.repositoryformatversion", "0")
        self.others = []  # further live objects
        self._revisions = []
        self.roll_out(first)
        self.wait(3 * DAY)

    def time(self, later=0):
        return f"{datetime.fromtimestamp(self.repo.time + later, UTC):%Y-%m-%dT%H:%M:%SZ}"

    def wait(self, seconds):
        self.repo.time += seconds

    def change(self, path, *texts):
        """Replaces each of these texts with the one that follows it, in one commit."""
        content = self.repo.text(path)
        for old, new in zip(texts[::2], texts[1::2], strict=True):
            assert old in content
            content = content.replace(old, new)
        return self.repo.commit({path: content})

    def roll_out(self, pod_template):
        self.wait(30)
        self._revisions.append((pod_template, self.time()))
        self.wait(300)

    def save(self, error, *, well=0):
        """The revision at `well` has a healthy pod. With an error, the last has one that crashes with it."""
        objects, logs, last = list(self.others), {}, len(self._revisions) - 1
        for index, (pod_template, since) in enumerate(self._revisions):
            name = f"web-r{index}"
            replica_set = _object("ReplicaSet", name, since, index + 1, ("Deployment", "web"))
            objects.append(replica_set | {"spec": {"template": pod_template}})
            if index == well:
                objects.append(self._pod(name, pod_template, since, is_well=True))
            elif index == last and error:
                objects.append(self._pod(name, pod_template, since, is_well=False))
                logs[f"shop/{name}-x/web/previous"] = {"lines": [{"time": self.time(-20), "text": error}]}
        current = self._revisions[-1][0]
        web = _object("Deployment", "web", self._revisions[0][1], last + 1)
        web["metadata"]["labels"] = current["metadata"]["labels"]
        for key, value in self.metadata.items():
            is_added = isinstance(value, dict)
            web["metadata"][key] = web["metadata"].get(key, {}) | value if is_added else value
        web["spec"] = {"replicas": 1, "selector": {"matchLabels": {"app": "web"}}, "template": current}
        web["status"] = {"replicas": 2 if error else 1, "updatedReplicas": 1, "readyReplicas": 1}
        header = {"format": "warden-snapshot", "version": 1, "taken": self.time(), "namespaces": ["shop"]}
        document = header | {"objects": [*objects, web], "logs": logs, "denied": {}}
        (self.folder / "snapshot.json").write_text(json.dumps(document))

    def settings_file(self, estate=None, **settings):
        places = {"repo": str(self.repo.folder), "snapshot": str(self.folder / "snapshot.json")}
        estates = [places | {"namespaces": ["shop"]} | (estate or {})]
        (self.folder / "warden.yaml").write_text(yaml.safe_dump({"estates": estates, **settings}))
        return self.folder / "warden.yaml"

    def investigate(self, error="FATAL start-up failed", *, well=0, **estate):
        self.save(error, well=well)
        settings = self.settings_file(estate)
        (incident,) = incidents(warden("investigate", "shop/Deployment/web", "--config", settings, "--json"))
        return incident

    def mended(self, incident, *paths):
        """These files, with the incident's patch applied."""
        assert incident["outcome"] == "proposed", (incident["cause"], incident["failure"])
        return applied(incident["diff"], {path: self.repo.text(path) for path in paths})

    def _pod(self, owner, pod_template, since, *, is_well):
        container = {"name": "web", "ready": is_well, "restartCount": 0}
        container["state"] = {"running": {"startedAt": since}}
        if not is_well:
            ended = {
                "exitCode": 1,
                "reason": "Error",
                "startedAt": self.time(-20),
                "finishedAt": self.time(-20),
            }
            container |= {"restartCount": 5, "lastState": {"terminated": ended}}
            container["state"] = {"waiting": {"reason": "CrashLoopBackOff"}}
        ready = {"type": "Ready", "status": str(is_well), "lastTransitionTime": since}
        pod = _object("Pod", f"{owner}-x", since, None, ("ReplicaSet", owner))
        pod["metadata"]["labels"] = pod_template["metadata"]["labels"]
        status = {"phase": "Running", "conditions": [ready], "containerStatuses": [container]}
        return pod | {"spec": pod_template["spec"], "status": status}


def _object(kind, name, since, revision, owner=None):
    metadata = {"name": name, "namespace": "shop", "creationTimestamp": since, "labels": {"app": "web"}}
    if revision:
        metadata["annotations"] = {"deployment.kubernetes.io/revision": str(revision)}
    if owner:
        metadata["ownerReferences"] = [{"kind": owner[0], "name": owner[1], "controller": True}]
    return {"apiVersion": "v1" if kind == "Pod" else "apps/v1", "kind": kind, "metadata": metadata}
