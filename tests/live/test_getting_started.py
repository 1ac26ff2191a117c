"""docs/getting-started.md, run as it is written, on an application that isn't the template's."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support.alertmanager import ALERTMANAGER
from tests.support.lab import require, unique
from tests.support.serving import serving
from warden.lab import toolbox
from warden.lab.progress import wait_until
from warden.lab.template import Checkout, Edit
from warden.setup.init.alertmanager import alertmanager

PAGE = Path(__file__).parents[2] / "docs/getting-started.md"
NOTES = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: notes, namespace: NAMESPACE}
spec:
  selector: {matchLabels: {app: notes}}
  template:
    metadata: {labels: {app: notes}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: notes
          image: lab.test/busybox:1
          command: [httpd, -f, -p, "8080"]
"""


def commands():
    """Each heading's blocks of shell."""
    parts = re.split(r"(?m)^#{2,} (.*)\n", PAGE.read_text())[1:]
    blocks = (re.findall(r"(?s)```sh\n(.*?)```", text) for text in parts[1::2])
    return {heading: found for heading, found in zip(parts[::2], blocks, strict=True) if found}


def test_the_page_leads_to_a_pull_request(lab, tmp_path, request):
    name, page = unique("notes"), commands()
    lab.kubectl("create", "namespace", name)
    request.addfinalizer(lambda: lab.kubectl("delete", "namespace", name, "--wait=false"))
    checkout = Checkout(tmp_path / "deploy")
    checkout.path.mkdir()
    checkout.git("init", "--initial-branch=main")
    checkout.commit("Deploy the notes", files={"k8s/notes.yaml": NOTES.replace("NAMESPACE", name)})
    lab.kubectl("apply", "-f", str(checkout.path / "k8s"))
    repository = lab.gitea.create_repository(name, checkout.path)
    request.addfinalizer(repository.delete)
    checkout.git("remote", "add", "origin", repository.clone_url)

    environment = os.environ | lab.node.environment(lab.kubeconfig) | {"HOME": str(tmp_path)}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    folder = tmp_path / "warden"
    _, names = page.pop("1. Install")  # Warden is installed already

    def run(script):
        script = (names + script).replace("shop/Deployment/web", f"{name}/Deployment/notes")
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script.replace("https://gitea.example.com", lab.gitea.url)],
            cwd=folder if folder.exists() else tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(*page.pop("2. Write the settings"))
    assert [
        each["namespaces"] for each in yaml.safe_load((folder / "warden.yaml").read_text())["estates"]
    ] == [[name]]

    lab.kubectl("rollout", "status", "deployment/notes", f"--namespace={name}")
    culprit = checkout.commit("Release 9", Edit("k8s/notes.yaml", "busybox:1", "busybox:9"))
    repository.push(checkout.path)
    lab.kubectl("apply", "-f", str(checkout.path / "k8s"))

    run(*page.pop("3. Create the reader"))
    reader = folder / "reader.kubeconfig"
    assert reader.stat().st_mode & 0o077 == 0
    assert [set(each["user"]) for each in yaml.safe_load(reader.read_text())["users"]] == [{"token"}]
    assert "Forbidden" in lab.kubectl("get", "pods", "-n", "default", kubeconfig=reader, check=False).stderr

    def is_failing():
        return re.search("ErrImage|ImagePull", lab.kubectl("get", "pods", f"--namespace={name}").stdout)

    wait_until("Waiting for the pull to fail", is_failing, seconds=120, remedy="look at the lab")
    assert culprit[:7] in run(*page.pop("4. Investigate"))

    (folder / "gitea-token").write_text(lab.gitea.bot.token)
    run(*page.pop("On Gitea"))
    assert f"{repository.web_url}/pulls/1" in run(*page.pop("On either"))
    assert repository.pull_request(1)["state"] == "open"

    serve, route = page.pop("6. Take alerts")
    assert f'namespace =~ "{name}"' in run(route)
    command = serve.split()
    with serving(tmp_path / "serve.log", *command, "--config", folder / "warden.yaml", "--port", 0) as (
        url,
        _,
    ):
        assert httpx.get(f"{url}/health").status_code == 200  # so the reader was accepted
    assert list(page) == ["On GitHub"]


THEIRS = [
    {"receiver": "audit", "matchers": ["audited=yes"], "continue": True},
    {"receiver": "team", "matchers": ["team=shop"]},
]


@pytest.mark.parametrize("routes", [[], THEIRS], ids=["only a default", "routes"])
def test_the_route_changes_nobodys_pages(tmp_path, routes):
    require(toolbox.why_not_installable(ALERTMANAGER))
    toolbox.install(ALERTMANAGER)
    printed = yaml.safe_load(alertmanager(["shop", "billing"], "http://127.0.0.1:8080"))
    ours, everything = printed["route"]["routes"]

    def receivers(children, labels):
        theirs = [{"name": name} for name in ("pager", "audit", "team")]
        whole = {
            "route": {"receiver": "pager", "routes": children},
            "receivers": theirs + printed["receivers"],
        }
        (file := tmp_path / "alertmanager.yml").write_text(yaml.safe_dump(whole))
        amtool = ALERTMANAGER.folder / "debian/usr/bin/amtool"
        command = [amtool, "config", "routes", "test", f"--config.file={file}", *labels.split()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
        return done.stdout.strip().split(",")

    for place, added in (("namespace=shop", ["warden"]), ("namespace=shop-2", [])):
        for labels in (place, f"{place} team=shop", f"{place} audited=yes"):
            merged = [ours, everything | {"routes": routes}]
            assert receivers(merged, labels) == added + receivers(routes, labels)
    assert receivers([ours, *routes], "namespace=shop") == ["warden"]  # the mistake that it avoids
