"""A repository, a namespace and a real `warden serve`, for the live tests of the whole loop."""

import secrets
from contextlib import contextmanager
from dataclasses import dataclass

import yaml

from warden.lab.demo.installation import Installation
from warden.lab.demo.live import install_warden
from warden.lab.demo.service import Service
from warden.lab.progress import wait_until
from warden.lab.shop import Shop

VERIFICATION = {"window_seconds": 6, "poll_seconds": 2, "apply_seconds": 8}


def until(label, done):
    wait_until(label, done, seconds=180, remedy="look at the lab", interval=0.5)


def alertmanager_body(namespace, *subjects):
    """Each subject is an alert's labels, such as {"pod": name}."""
    alerts = [
        {
            "status": "firing",
            "labels": {"alertname": "WorkloadFailing", "namespace": namespace, **labels},
            "fingerprint": secrets.token_hex(8),
        }
        for labels in subjects
    ]
    return {"version": "4", "receiver": "warden", "status": "firing", "alerts": alerts}


@dataclass
class Loop:
    shop: Shop
    warden: Installation
    service: Service | None = None

    @classmethod
    def beside(cls, shop, folder):
        return cls(shop, install_warden(folder, shop.namespace, shop.repository, VERIFICATION))

    @contextmanager
    def serving(self):
        with self.warden.serving() as self.service:
            yield self

    def add(self, files):
        """Commit more of prod: the objects in each file."""
        path = "overlays/prod/kustomization.yaml"
        kustomization = yaml.safe_load((self.shop.checkout.path / path).read_text())
        kustomization["resources"] += list(files)
        texts = {f"overlays/prod/{name}": yaml.safe_dump_all(objects) for name, objects in files.items()}
        self.shop.checkout.commit("Add workloads", files={path: yaml.safe_dump(kustomization), **texts})

    def pods(self, app):
        return self.shop.namespace.items("Pod", f"app={app}")

    def failing(self, app):
        """Waits for the pods of `app` that have a failed run behind them, and aren't ready."""
        found = []

        def look():
            found[:] = [pod["metadata"]["name"] for pod in self.pods(app) if _has_failed(pod)]
            return found

        until(f"Waiting for {app} to fail", look)
        return found

    def alert(self, *pods):
        return self.service.post(
            "/alerts", alertmanager_body(self.shop.name, *({"pod": pod} for pod in pods))
        )

    def incidents(self, name):
        return [each for each in self.service.incidents() if str(each["workload"]).endswith(f"/{name}")]

    def reaches(self, name, outcome):
        """The incident of that workload, once it has the outcome. Closing with another fails at once."""
        seen = {}

        def done():
            seen.update(*self.incidents(name)[:1])
            return seen.get("outcome") == outcome or seen.get("stage") == "closed"

        try:
            until(f"Waiting for {name} to be {outcome}", done)
        finally:
            print(seen, self.service.log.read_text(), sep="\n")  # noqa: T201 - pytest shows it on a failure
        assert seen["outcome"] == outcome
        return seen

    def read(self, path):
        """From Gitea's API, below the repository."""
        gitea = self.shop.repository.gitea
        return gitea.api(gitea.human, "GET", f"{self.shop.repository.path}/{path}")

    def comments(self, incident):
        """Once its outcome has been posted, which is a moment after it is stored."""
        said, bodies = f"**{incident['outcome'].replace('_', ' ').capitalize()}.**", []

        def look():
            path = f"issues/{incident['pull_request']['number']}/comments"
            bodies[:] = [each["body"] for each in self.read(path)]
            return any(body.startswith(said) for body in bodies)

        until("Waiting for the comment", look)
        return bodies

    def generations(self):
        """These change with any write to a workload's spec, and not with its status."""
        kinds = ("Deployment", "StatefulSet", "CronJob", "Service", "ConfigMap")
        objects = [each for kind in kinds for each in self.shop.namespace.items(kind)]
        return {
            each["metadata"]["uid"]: each["metadata"].get("generation") or each["metadata"]["resourceVersion"]
            for each in objects
        }


def _has_failed(pod):
    """An old pod that is being replaced ends as Failed too."""
    return "deletionTimestamp" not in pod["metadata"] and any(
        not status["ready"] and (status["restartCount"] or pod["status"]["phase"] == "Failed")
        for status in pod["status"].get("containerStatuses", [])
    )
