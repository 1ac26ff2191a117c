"""A local git repository made from the GitOps template, as a team's own checkout."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from warden.common.bundled import bundled
from warden.domain.errors import LabError
from warden.lab.commands import Result, run
from warden.lab.git import as_person, git

if TYPE_CHECKING:  # the recorded demo uses this module where the node's can't be imported
    from warden.lab.namespace import Namespace


class Edit(NamedTuple):
    """Replace the one occurrence of `old` in a file."""

    path: str
    old: str
    new: str


URL_TYPO = Edit("overlays/prod/web.yaml", "http://catalog:8080", "http://catalg:8080")


@dataclass(frozen=True)
class Checkout:
    path: Path

    @classmethod
    def from_template(cls, path: Path, namespace: str, *, date: datetime | None = None) -> Self:
        """One commit on main, with prod in `namespace` and staging in `namespace`-staging. Needs only git."""
        # Modes are set here rather than copied, so the same date gives the same commit from any install.
        shutil.copytree(
            bundled("gitops-repo-template"), path, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        for script in (path / "scripts").iterdir():
            script.chmod(0o755)
        checkout = cls(path)
        checkout.git("init", "--initial-branch=main")
        rename = [
            Edit(f"overlays/{overlay}/kustomization.yaml", "namespace: shop", f"namespace: {namespace}")
            for overlay in ("prod", "staging")
        ]
        checkout.commit("Deploy the shop", *rename, date=date)
        return checkout

    def git(self, *arguments: str) -> str:
        return git(self.path, *arguments).stdout.strip()

    def commit(
        self,
        message: str,
        *edits: Edit,
        files: Mapping[str, str] | None = None,
        author: str = "developer",
        date: datetime | None = None,
    ) -> str:
        """Write `files`, make the edits, commit the whole tree, and return the commit's id."""
        texts = dict(files or {})
        for name, old, new in edits:
            text = texts[name] if name in texts else (self.path / name).read_text()
            if text.count(old) != 1:
                raise LabError(f"{name} holds {old!r} {text.count(old)} times: give text that occurs once")
            texts[name] = text.replace(old, new)
        for name, text in texts.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", "--all")
        git(self.path, "commit", "--message", message, env=as_person(author, date or datetime.now(UTC)))
        return self.git("rev-parse", "HEAD")

    def apply(self, namespace: "Namespace", overlay: str = "prod") -> Result:
        """Do what CI does after a merge: run the repository's own script, as the namespace's applier."""
        return run(
            ["bash", self.path / "scripts" / "apply.sh", overlay],
            env=namespace.node.environment(namespace.applier_kubeconfig),
            seconds=120,
            remedy=f"correct overlays/{overlay} and apply it again",
        )
