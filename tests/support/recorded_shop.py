"""A plain-YAML repository and a snapshot to match: `web` crash-loops on a URL that a commit broke.

    shop = broken_shop(tmp_path)
    (incident,) = incidents(warden("investigate", WORKLOAD, *shop.flags, "--json"))

Objects are in the API server's form, so that a stand-in can serve them too.
"""

import atexit
import copy
import functools
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from click.testing import CliRunner

from tests.support.forge_git import git
from warden.assembly.fleet import build_fleet
from warden.assembly.service import build_service
from warden.cli.main import cli
from warden.settings import load_settings

WORKLOAD = "shop/Deployment/web"
LOCAL_FORGE = {"kind": "local"}
POD = "web-796dcccf75-69gh2"
GOOD_URL, BAD_URL = "http://catalog:8080/products", "http://catalg:8080/products"
ERROR = f"ERROR cannot fetch {BAD_URL}: bad address 'catalg:8080'"
_BEFORE, _BROKEN, _CRASHED, _NOW = (f"2026-03-10T{at}:00Z" for at in ("01:00", "03:00", "03:08", "03:09"))
_MERGED = "2026-03-10T03:06:00Z"


@dataclass
class Shop:
    repo: Path
    snapshot: Path
    culprit: str
    objects: list
    logs: dict  # lines, by pod/container/current-or-previous

    @property
    def flags(self):
        return ["--repo", self.repo, "--snapshot", self.snapshot]

    def object(self, kind, name):
        return next(obj for obj in self.objects if (obj["kind"], obj["metadata"]["name"]) == (kind, name))

    def save(self, **changes):
        """Writes the snapshot, after a test has changed `objects` or `logs`."""
        logs = {
            f"shop/{key}": {"lines": [{"time": _CRASHED, "text": line} for line in lines]}
            for key, lines in self.logs.items()
        }
        header = {"format": "warden-snapshot", "version": 1, "taken": _NOW, "namespaces": ["shop"]}
        document = header | {"objects": self.objects, "logs": logs, "denied": {}} | changes
        self.snapshot.write_text(json.dumps(document))

    def commit(self, message, files, when=_BROKEN):
        for path, text in files.items():
            (self.repo / path).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / path).write_text(text)
        git(self.repo, "add", ".")
        git(self.repo, "commit", "-m", message, GIT_AUTHOR_DATE=when, GIT_COMMITTER_DATE=when)

    def settings_file(self, estate=None, **settings):
        """A local forge takes only a bare repository, so it gets a bare copy."""
        repo = self.bare() if settings.get("forge") == LOCAL_FORGE else self.repo
        described = {"repo": str(repo), "snapshot": str(self.snapshot), "namespaces": ["shop"]}
        path = self.repo.parent / "warden.yaml"
        path.write_text(yaml.safe_dump({"estates": [described | (estate or {})], **settings}))
        return path

    def fleet(self, estate=None, **settings):
        """As `serve` builds it."""
        loaded = load_settings(self.settings_file(estate, **settings))
        return build_fleet(loaded, opens_pull_requests=True, only_for_namespaces=True)

    def service(self, estate=None, **settings):
        return build_service(load_settings(self.settings_file(estate, **settings)))

    def bare(self):
        if not (clone := self.repo.with_suffix(".git")).exists():
            git(self.repo, "clone", "--bare", "--template=", ".", clone)
        return clone

    def branches(self):
        """Those of the bare copy."""
        return git(self.bare(), "branch", "--format=%(refname:short)").split()


def broken_shop(folder, *, good=GOOD_URL, bad=BAD_URL, env=None, data=None, message="Tidy the addresses"):
    """`env` adds variables to web, and `data` entries to the ConfigMap that it reads."""
    before, after = (_deployment("web", {"CATALOG_URL": url, **(env or {})}) for url in (good, bad))
    catalog, service = _deployment("catalog", {}), _object("v1", "Service", "catalog")
    service["spec"] = {"selector": {"app": "catalog"}, "ports": [{"name": "http", "port": 8080}]}
    settings = _object("v1", "ConfigMap", "settings") | {"data": {"BANNER": "Welcome", **(data or {})}}

    shop = Shop(folder / "shop", folder / "snapshot.json", "", [], {})
    history = (_yaml(before), _yaml(after), _yaml(catalog, service), _yaml(settings), message)
    seed, shop.culprit = _seed(*history)
    shutil.copytree(seed.name, shop.repo)

    old, new = (
        replica_set_of(before, "57d859c598", 1, _BEFORE),
        replica_set_of(after, "796dcccf75", 2, _BROKEN),
    )
    steady = replica_set_of(catalog, "86977d6dcb", 1, _BEFORE)
    pods = [pod_of(new, POD, is_well=False), pod_of(steady, "catalog-86977d6dcb-xmlx5", is_well=True)]
    event = _object("v1", "Event", f"{POD}.1") | {
        "involvedObject": {"kind": "Pod", "name": POD},
        "type": "Warning",
        "reason": "BackOff",
        "message": "Back-off restarting failed container web",
        "lastTimestamp": _CRASHED,
    }
    endpoints = _object("discovery.k8s.io/v1", "EndpointSlice", "catalog-lt8jv")
    endpoints["metadata"]["labels"] = {"kubernetes.io/service-name": "catalog"}
    endpoints["endpoints"] = [{"addresses": ["192.0.2.7"], "conditions": {"ready": True}}]
    live = [rolled_out(after, 2, ready=0), rolled_out(catalog, 1, ready=1), service, settings, endpoints]
    shop.objects = json.loads(json.dumps([event, *pods, old, new, steady, *live]))
    shop.logs = {f"{POD}/web/previous": ["INFO web starting", ERROR.replace(BAD_URL, bad)]}
    shop.save()
    return shop


def heal(shop, url=BAD_URL):
    """The pod is well, and it and its Deployment have this address."""
    well = next(each for each in shop.objects if each["metadata"]["name"].startswith("catalog-86977d6dcb-"))
    status = copy.deepcopy(well["status"])
    status["containerStatuses"][0]["name"] = "web"
    shop.object("Pod", POD)["status"] = status
    shop.object("Deployment", "web")["status"] |= {"readyReplicas": 1, "availableReplicas": 1}
    if url == BAD_URL:  # someone has made the address real
        alias = copy.deepcopy(shop.object("Service", "catalog"))
        alias["metadata"]["name"] = "catalg"
        shop.objects.append(alias)
    shop.objects = json.loads(json.dumps(shop.objects).replace(BAD_URL, url))
    shop.logs = {}
    shop.save()


def roll_out_and_crash(shop, line, **variables):
    """A third revision of web has these values, and its pod ends with this line."""
    web = shop.object("Deployment", "web")
    for variable in web["spec"]["template"]["spec"]["containers"][0]["env"]:
        variable["value"] = variables.get(variable["name"], variable["value"])
    web["metadata"] |= _revision(3)
    third = replica_set_of(web, "5c8f7b9d44", 3, _MERGED)
    shop.objects.remove(shop.object("Pod", POD))
    shop.objects += copy.deepcopy([third, pod_of(third, "web-5c8f7b9d44-q7x2m", is_well=False)])
    shop.logs = {"web-5c8f7b9d44-q7x2m/web/previous": [line]}
    shop.save()


def forget_good_state(shop):
    """With no earlier revision there is no contrast, so nothing but proof convicts a change."""
    shop.objects.remove(shop.object("ReplicaSet", "web-57d859c598"))
    shop.save()


def clones(shop, names):
    """More workloads like web, each failing on a line of its own."""
    own = [each for each in shop.objects if each["metadata"]["name"].startswith("web")]
    texts = [
        git(shop.repo, "show", f"{commit}:k8s/web.yaml") + "\n" for commit in (f"{shop.culprit}~", "HEAD")
    ]
    for text in texts:
        shop.commit("More", {f"k8s/{name}.yaml": text.replace("web", name) for name in names})
    for name in names:
        shop.objects += json.loads(json.dumps(own).replace("web", name))
        shop.logs[f"{POD}/web/previous".replace("web", name)] = shop.logs[f"{POD}/web/previous"]
    shop.save()


def alertmanager_body(namespace="shop", description="The pod is crash looping.", **labels):
    labels = {"alertname": "KubePodCrashLooping", "namespace": namespace, "pod": POD} | labels
    alert = {"status": "firing", "labels": labels, "annotations": {"description": description}}
    return {"version": "4", "receiver": "warden", "status": "firing", "alerts": [alert]}


def warden(*arguments):
    """Runs a command in this process. What would be a traceback is raised."""
    return CliRunner().invoke(cli, list(map(str, arguments)), prog_name="warden", catch_exceptions=False)


def incidents(result):
    return json.loads(result.stdout)["incidents"]


def complaint(result, status):
    """The one line with which a command failed."""
    assert result.exit_code == status, result.output
    (line,) = result.stderr.splitlines()
    assert line.startswith("warden: ")
    return line


@functools.cache
def _seed(before, after, catalog, settings, message):
    """Made once for each history, and only ever copied."""
    folder = TemporaryDirectory()
    shop = Shop(Path(folder.name), None, "", [], {})
    git(shop.repo, "init", "--template=", "--initial-branch=main")
    files = {"k8s/web.yaml": before, "k8s/catalog.yaml": catalog, "k8s/settings.yaml": settings}
    shop.commit("Open the shop", files, _BEFORE)
    shop.commit(message, {"k8s/web.yaml": after})
    shop.commit("Describe the shop", {"README.md": "A shop.\n"})
    atexit.register(folder.cleanup)
    return folder, git(shop.repo, "rev-parse", "HEAD~")


def _yaml(*objects):
    return yaml.safe_dump_all(objects, sort_keys=False)


def _object(api, kind, name):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": "shop"}}


def _deployment(name, env):
    container = {"name": name, "image": f"example.test/{name}:1", "ports": [{"containerPort": 8080}]}
    if env:
        container["env"] = [{"name": key, "value": value} for key, value in env.items()]
        container["envFrom"] = [{"configMapRef": {"name": "settings"}}]
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template}
    return _object("apps/v1", "Deployment", name) | {"spec": spec}


def _revision(number):
    return {"annotations": {"deployment.kubernetes.io/revision": str(number)}}


def rolled_out(deployment, revision, *, ready):
    metadata = deployment["metadata"] | _revision(revision) | {"creationTimestamp": _BEFORE}
    status = {"replicas": 1, "updatedReplicas": 1, "readyReplicas": ready, "availableReplicas": ready}
    return deployment | {"metadata": metadata, "status": status}


def _child(owner, api, kind, name, when):
    child = _object(api, kind, name)
    child["metadata"] |= {
        "creationTimestamp": when,
        "labels": owner["spec"]["template"]["metadata"]["labels"],
        "ownerReferences": [{"kind": owner["kind"], "name": owner["metadata"]["name"], "controller": True}],
    }
    return child


def replica_set_of(deployment, suffix, revision, when):
    child = _child(deployment, "apps/v1", "ReplicaSet", f"{deployment['metadata']['name']}-{suffix}", when)
    child["metadata"] |= _revision(revision)
    return child | {"spec": deployment["spec"]}


def pod_of(owner, name, *, is_well, crashed=_CRASHED):
    spec, since = owner["spec"]["template"]["spec"], owner["metadata"]["creationTimestamp"]
    container = {"name": spec["containers"][0]["name"], "ready": is_well, "restartCount": 0}
    container["state"] = {"running": {"startedAt": since}}
    if not is_well:
        ended = {"exitCode": 1, "reason": "Error", "startedAt": crashed, "finishedAt": crashed}
        container |= {"restartCount": 5, "lastState": {"terminated": ended}}
        container["state"] = {"waiting": {"reason": "CrashLoopBackOff"}}
    ready = {"type": "Ready", "status": str(is_well), "lastTransitionTime": since}
    status = {"phase": "Running", "conditions": [ready], "containerStatuses": [container]}
    return _child(owner, "v1", "Pod", name, since) | {"spec": spec, "status": status}
