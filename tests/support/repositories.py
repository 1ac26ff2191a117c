"""Small repositories, written commit by commit, and the steps of an investigation that need no cluster."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from warden.comparison.text_diffs import applicable_diff
from warden.domain.changes import Delta
from warden.domain.errors import Declined
from warden.domain.incidents import Fix
from warden.domain.objects import Ref, at
from warden.domain.sources import Folder
from warden.gitops.git.repository import Repository
from warden.gitops.gitops import GitOps
from warden.gitops.history.timeline import Timeline
from warden.gitops.patch.search import find_patch
from warden.gitops.render.programs import Programs
from warden.gitops.render.rendering import Renderer
from warden.lab.git import git
from warden.redaction import Redactor

WEB = Ref("shop", "Deployment", "web")
CONTAINER = ("spec", "template", "spec", "containers", "web")
MEMORY = (*CONTAINER, "resources", "limits", "memory")
URL = (*CONTAINER, "env", "URL", "value")

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: example.test/web:1.9
          env:
            - name: URL
              value: "http://catalog:8080"  # in this namespace
            - name: MODE
              value: calm
          resources:
            limits:
              memory: 64Mi
"""
SERVICE = "apiVersion: v1\nkind: Service\nmetadata:\n  name: catalog\nspec:\n  ports:\n    - port: 8080\n"
JSON_PATCH = """\
patches:
  - target: {kind: Deployment}
    patch: |-
      - op: replace
        path: /spec/template/spec/containers/0/env/0/value
        value: http://stock:80
"""
VALUES = "url: http://catalog:8080\ntag: '1.9'\nresources:\n  limits:\n    memory: 64Mi\n"
TEMPLATE = (
    DEPLOYMENT.replace("name: web\nspec", "name: {{ .Release.Name }}\nspec")
    .replace("1.9", "{{ .Values.tag }}")
    .replace('"http://catalog:8080"', "{{ .Values.url | quote }}")
    .replace("\n            limits:\n              memory: 64Mi", " {{ toJson .Values.resources }}")
)


def chart(path="chart", template=TEMPLATE):
    return {
        f"{path}/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
        f"{path}/values.yaml": VALUES,
        f"{path}/templates/web.yaml": template,
    }


def overlays(prod="", base=DEPLOYMENT):
    """`prod` deploys to shop, and `staging` to trial."""
    return {
        "base/web.yaml": base,
        "base/kustomization.yaml": "resources:\n  - web.yaml\n",
        "prod/kustomization.yaml": f"namespace: shop\nresources:\n  - ../base\n{prod}",
        "staging/kustomization.yaml": "namespace: trial\nresources:\n  - ../base\n",
    }


def declaration(kind, name, spec, namespace=None):
    """A Flux or Argo CD object. `spec` is its YAML, not indented."""
    api, home = {
        "Kustomization": ("kustomize.toolkit.fluxcd.io/v1", "flux-system"),
        "HelmRelease": ("helm.toolkit.fluxcd.io/v2", "shop"),
        "Application": ("argoproj.io/v1alpha1", "argocd"),
        "ApplicationSet": ("argoproj.io/v1alpha1", "argocd"),
    }.get(kind, ("source.toolkit.fluxcd.io/v1", "flux-system"))
    body = "".join(f"  {row}\n" for row in spec.splitlines())
    metadata = f"metadata:\n  name: {name}\n  namespace: {namespace or home}\n"
    return f"---\napiVersion: {api}\nkind: {kind}\n{metadata}spec:\n{body}"


def flux(name, path, more=""):
    spec = f"path: ./{path}\nsourceRef: {{kind: GitRepository, name: flux-system}}\n{more}"
    return declaration("Kustomization", name, spec)


def application(name, path, more="", namespace="shop"):
    """`more` goes into its source."""
    rows = "".join(f"  {row}\n" for row in more.splitlines())
    source = f"source:\n  repoURL: https://git.example.test/shop.git\n  path: {path}\n{rows}"
    return declaration("Application", name, f"destination: {{namespace: {namespace}}}\n{source}")


def release(more="", chart_name="./chart", source="GitRepository"):
    origin = f"{{kind: {source}, name: charts, namespace: flux-system}}"
    spec = f"chart:\n  spec:\n    chart: {chart_name}\n    version: 1.0.0\n    sourceRef: {origin}\n{more}"
    return declaration("HelmRelease", "web", spec)


def live(ref=WEB, spec=None, **metadata):
    return {
        "kind": ref.kind,
        "metadata": {"name": ref.name, "namespace": ref.namespace, **metadata},
        "spec": spec,
    }


class Link(str):
    """As a file's content, makes it a symbolic link."""


class Repo:
    """A bare repository, built with `git fast-import`."""

    def __init__(self, folder, files):
        self.folder = Path(folder) / "repo.git"
        for part in ("objects", "refs"):
            (self.folder / part).mkdir(parents=True)
        (self.folder / "HEAD").write_text("ref: refs/heads/main\n")
        (self.folder / "config").write_text("[core]\nrepositoryformatversion = 0\nbare = true\n")
        self._tips, self._files, self.time = {}, {}, 1773100000
        self.first = self.commit(files)

    def commit(self, files, *, branch="main", merge=None):
        """None deletes a file."""
        self.time += 60
        parent = self._tips.get(branch) or self._tips.get("main")
        self._files[branch] = (self._files.get(branch) or self._files.get("main", {})) | files
        stream = (
            f"commit refs/heads/{branch}\nmark :1\ncommitter Test <test@example.test> {self.time} +0000\n"
        )
        stream += "data 7\nChange\n" + f"from {parent}\n" * bool(parent)
        data = (stream + (f"merge {self._tips[merge]}\n" if merge else "")).encode()
        for path, content in files.items():
            name = json.dumps(path, ensure_ascii=False).encode()
            if content is None:
                data += b"D %s\n" % name
                continue
            mode, body = (120000 if isinstance(content, Link) else 100644), as_bytes(content)
            data += b"M %d inline %s\ndata %d\n%s\n" % (mode, name, len(body), body)
        command = ["git", "-C", self.folder, "fast-import", "--quiet"]
        done = subprocess.run(command, input=data + b"\nget-mark :1\n", capture_output=True, check=True)
        self._tips[branch] = done.stdout.decode().strip()
        return self._tips[branch]

    def text(self, path, branch="main"):
        return (self._files.get(branch) or self._files["main"])[path]

    def change(self, path, old, new, *, branch="main"):
        assert old in self.text(path, branch)
        return self.commit({path: self.text(path, branch).replace(old, new)}, branch=branch)

    def move(self, old, new, also=None):
        """Renames every path that starts so."""
        moved = [path for path, text in self._files["main"].items() if path.startswith(old) and text]
        files = {new + path.removeprefix(old): self.text(path) for path in moved} | dict.fromkeys(moved)
        return self.commit(files | (also or {}))

    def gitops(self, path=None, *, location=None, fetch_charts=False, **given):
        repository = Repository(
            str(location or self.folder),
            branch=None,
            mirrors=self.folder.parent / "mirrors",
            redactor=Redactor(),
        )
        renderer = Renderer(Programs(may_fetch_charts=fetch_charts), Redactor())
        return GitOps(repository, renderer, None if path is None else [Folder(path=path, **given)])

    def case(self, path=None, workload=None, related=(), **given):
        return Case(self.gitops(path, **given), workload or live(), related)


class Case:
    def __init__(self, gitops, workload, related=(), deployers=()):
        self.head = gitops.head()
        self.environment = gitops.locate(self.head, workload, related, deployers)
        self.timeline = Timeline(self.environment, self.head)
        self.source = str(self.environment.sources[0])

    def value(self, path, ref=WEB):
        return at(self.environment.render(self.head).objects[ref], *path)

    def changes(self, depth=16):
        return [(change.commit.sha, str(change.delta)) for change in self.timeline.history(depth).changes]

    def change(self, text):
        """The newest change that mentions a text."""
        changes = self.timeline.history(16).changes
        return next(c for c in changes if text in f"{c.delta.field} {c.delta.old} {c.delta.new}")

    def undo(self, *texts):
        changes = [self.change(text) for text in texts]
        earlier = tuple(dict.fromkeys(self.timeline.revision_before(change.commit) for change in changes))
        deltas = tuple(change.delta.inverse() for change in changes)
        return self.patch(Fix(deltas=deltas, kind="restore", earlier_revisions=earlier))

    def set(self, path, value, kind="mitigation", ref=WEB):
        return self.patch(
            Fix(deltas=(Delta(ref=ref, path=path, old=self.value(path, ref), new=value),), kind=kind)
        )

    def patch(self, fix):
        return find_patch(self.environment, self.head, fix)


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def applied(diff, files):
    """The files after the real `git apply`."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(as_bytes(content))
        (folder / "fix.diff").write_bytes(diff.encode())
        git(folder, "apply", "fix.diff")
        return {path: (folder / path).read_bytes().decode(errors="surrogateescape") for path in files}


def result(patch):
    """Each changed file's text, as git makes it from the patch's diff."""
    files = applied(applicable_diff(patch), {file.path: file.before for file in patch.files})
    assert files == {file.path: file.after.decode(errors="surrogateescape") for file in patch.files}
    return files


def reason(action, error=Declined):
    with pytest.raises(error) as caught:
        action()
    return str(caught.value)
