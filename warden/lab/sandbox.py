"""Runs a rehearsal in the lab as CI would, with the template's own account and script."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from warden.common.bundled import bundled
from warden.domain.errors import LabError
from warden.domain.pull_requests import REHEARSAL_CHECK
from warden.lab import toolbox
from warden.lab.commands import CLEAN_UP_SECONDS, last_line, run
from warden.lab.git import git
from warden.lab.gitea import Repository
from warden.lab.namespace import Namespace
from warden.lab.node import Node

_INHERITED = ("LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH")
_SECONDS = 400


def sandbox_kubeconfig(node: Node, folder: Path) -> Path:
    """Creates the rehearser's account. The lab isn't labelled a sandbox, so it still needs --lab."""
    manifest = str(bundled("gitops-repo-template") / "rbac" / "sandbox.yaml")
    node.kubectl("apply", "--server-side", "--force-conflicts", "-f", manifest)
    path = folder / "sandbox.kubeconfig"
    Namespace(node, "warden-sandbox").write_kubeconfig("rehearser", path)
    return path


def rehearse_pull_request(node: Node, repository: Repository, number: int, flags: Sequence[str]) -> str:
    """Does what the template's workflow does, and returns the description of the status that it posted."""
    gitea, head = repository.gitea, repository.pull_request(number)["head"]["sha"]
    with tempfile.TemporaryDirectory(prefix="warden-ci-") as scratch, repository.as_ci() as ci:
        folder = Path(scratch)
        git(folder, "clone", "--branch=main", repository.clone_url, "clone")
        # This very Warden, whether or not it is on PATH.
        (folder / "warden").write_text('#!/bin/sh\nexec "$WARDEN_PYTHON" -m warden "$@"\n')
        (folder / "warden").chmod(0o755)
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "PATH": os.pathsep.join([scratch, toolbox.path_with_renderers()]),
            "HOME": scratch,
            "WARDEN_PYTHON": sys.executable,
            "SANDBOX_KUBECONFIG": str(sandbox_kubeconfig(node, folder)),
            "STATUS_API": f"{gitea.url}/api/v1{repository.path}",
            "STATUS_TOKEN": ci.token,
        }
        script = folder / "clone" / "scripts" / "rehearse.sh"
        done = run(
            ["bash", script, "HEAD", head, "--lab", *flags],
            env=env,
            seconds=_SECONDS,
            grace=CLEAN_UP_SECONDS,
            check=False,
        )
    if done.returncode not in (0, 1) or not done.stdout:
        raise LabError(f"scripts/rehearse.sh failed ({last_line(done.stderr)}): correct that and try again")
    statuses = gitea.api(gitea.human, "GET", f"{repository.path}/commits/{head}/status")["statuses"]
    return next(str(each["description"]) for each in statuses if each["context"] == REHEARSAL_CHECK)
