"""Compares Warden's renders with `flux build kustomization --dry-run` and with `helmfile template`.

    python -m benchmarks.renders REPOSITORY [--commit SHA] [--most N] [--replace OLD=NEW]...

Both sides read one scratch copy, from which helmfiles' hooks are removed. The other program runs with no
network, which takes Linux's `unshare`.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from warden.comparison.objects import compare
from warden.domain.errors import RenderError
from warden.domain.objects import SECRET_KINDS, Object, Ref, mapping_at, ref_of
from warden.gitops.git.repository import Repository
from warden.gitops.gitops import GitOps
from warden.gitops.render.manifests import read_manifests, without_generated_names
from warden.gitops.render.programs import Programs
from warden.gitops.render.rendering import Renderer
from warden.gitops.sources.catalog import Entry
from warden.lab.git import git
from warden.redaction import MASK, Redactor

_HOOKS = re.compile(r"(?m)^( *)hooks:.*\n(?:(?:\1[ -].*| *)\n)*")
_SAFE = {
    "HELMFILE_DISABLE_INSECURE_FEATURES": "true",
    "HELMFILE_DISABLE_HOOKS": "true",
    "HELMFILE_UPGRADE_NOTICE_DISABLED": "true",
    "HELMFILE_RENDER_YAML": "true",  # as before version 1
    "KUBECONFIG": "/dev/null",
    "PATH": "",
}


def copy_of(repository: Path, commit: str, replacements: Sequence[str], folder: Path) -> None:
    archive = subprocess.run(["git", "-C", repository, "archive", commit], capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    for path in folder.rglob("*"):
        if (
            "helmfile" in str(path.relative_to(folder))
            and path.suffix in (".yaml", ".yml", ".gotmpl")
            and path.is_file()
        ):
            text = _HOOKS.sub("", path.read_text(errors="replace"))
            for old, _, new in (each.partition("=") for each in replacements):
                text = text.replace(old, new)
            if not path.is_symlink():
                path.write_text(text)
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all", "--force")
    git(folder, "-c", "user.name=Warden", "-c", "user.email=warden@example.test", "commit", "--message=Copy")


def command_for(entry: Entry, scratch: Path) -> list[str] | None:
    assert entry.resolved and entry.folder
    root, declarations = entry.source.root, entry.resolved.declarations
    if root.environment and not entry.source.via:
        return [
            *(str(shutil.which("helmfile")), "--file", root.path, "--environment", root.environment),
            *("--helm-binary", str(shutil.which("helm")), "--selector", f"name={root.release}"),
            *("template", "--skip-deps", "--skip-tests"),
        ]
    if declarations and declarations[-1]["kind"] == "Kustomization":
        own = ref_of(declarations[-1])
        (file := scratch / "kustomization.json").write_text(json.dumps(declarations[-1]))
        return [
            *(str(shutil.which("flux")), "build", "kustomization", own.name, "--dry-run"),
            *(f"--namespace={own.namespace or 'flux-system'}", f"--path=./{entry.folder.path}"),
            f"--kustomization-file={file}",
        ]
    return None


def comparable(objects: Mapping[Ref, Object]) -> dict[Ref, Object]:
    """Without Secrets, which Flux masks, and without the labels that name their owner."""
    found = {}
    for ref, obj in objects.items():
        labels = {k: v for k, v in mapping_at(obj, "metadata", "labels").items() if "toolkit.fluxcd" not in k}
        if ref.kind not in SECRET_KINDS:
            found[ref] = obj | {"metadata": obj["metadata"] | {"labels": labels}}
    return found


def verdict(entry: Entry, command: list[str], gitops: GitOps, folder: Path) -> tuple[str, str]:
    assert entry.folder
    if entry.problem or entry.folder.unrendered:
        return "declined", str(entry.problem or entry.folder.unrendered)
    namespace = entry.folder.namespace or "default"
    done = subprocess.run(
        [str(shutil.which("unshare")), "--map-root-user", "--net", *command],
        cwd=folder,
        env=_SAFE | {"HOME": str(folder.parent)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    try:
        render = gitops.renderer.render(replace(entry.folder, namespace=namespace), gitops.head())
    except RenderError as error:
        return "both fail" if done.returncode else "only Warden fails", str(error)
    if done.returncode:
        return "only the other fails", " ".join(done.stderr.split())[-300:]
    manifests = read_manifests(without_generated_names(done.stdout), "Its output", namespace)
    theirs = {ref_of(each.obj): each.obj for each in manifests}
    # Warden masks what differs from one render to the next.
    deltas = [d for d in compare(comparable(render.objects), comparable(theirs)) if MASK not in str(d.old)]
    return ("differs", f"{deltas[0].ref} {deltas[0]}") if deltas else ("same", f"{len(theirs)} objects")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--commit", default="HEAD")
    parser.add_argument("--most", type=int, default=100, help="The size of the sample, which is seeded.")
    parser.add_argument("--replace", action="append", default=[], help="In helmfiles, for both sides.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name) / "copy").mkdir()
        copy_of(arguments.repository, arguments.commit, arguments.replace, folder)
        repository = Repository(str(folder), branch=None, mirrors=Path(name), redactor=Redactor())
        gitops = GitOps(repository, Renderer(Programs(), Redactor()), None)
        entries = [e for e in gitops.entries(gitops.head()) if e.folder and command_for(e, Path(name))]
        counts: Counter[str] = Counter()
        for entry in random.Random(0).sample(entries, min(arguments.most, len(entries))):
            result, detail = verdict(entry, command_for(entry, Path(name)) or [], gitops, folder)
            counts[result] += 1
            print(f"{result:22}{entry.source}: {detail}", flush=True)
        print(f"Of {len(entries)} sources: {dict(counts)}")


if __name__ == "__main__":
    main()
