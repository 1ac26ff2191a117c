"""A new repository, from the GitOps template."""

import re
import shutil
import tempfile
from pathlib import Path

from warden.common.bundled import bundled
from warden.domain.errors import BadInput
from warden.setup.init.git import git


def create_repository(folder: Path, namespace: str | None) -> None:
    """One commit on main, by the user. It is made aside, so a failure leaves nothing behind."""
    folder = folder.resolve()
    try:
        if folder.exists() and any(folder.iterdir()):
            raise BadInput(f"{folder} is not empty. Give --new a folder that is, or that doesn't exist.")
        with tempfile.TemporaryDirectory(prefix="warden-") as scratch:
            draft = Path(scratch) / "repository"
            shutil.copytree(bundled("gitops-repo-template"), draft, copy_function=shutil.copyfile)
            for path in (draft, *draft.rglob("*")):  # an installed package may be read-only
                path.chmod(0o755 if path.is_dir() or path.suffix == ".sh" else 0o644)
            for file in draft.glob("overlays/*/kustomization.yaml") if namespace else ():
                file.write_text(
                    re.sub(r"(?m)^namespace: shop(.*)", rf'namespace: "{namespace}\1"', file.read_text())
                )
            git(draft, "init", "--initial-branch=main")
            git(draft, "add", "--all", "--force")
            git(draft, "commit", "--message=Start from Warden's template")
            shutil.copytree(draft, folder, dirs_exist_ok=True)
    except OSError as error:
        raise BadInput(f"Can't create {folder}: {error.strerror or error}. Check --new.") from error
