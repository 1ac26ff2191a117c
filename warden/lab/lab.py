"""The lab: one node and one Gitea for the whole machine, shared by the processes that want them.

Starting and stopping happen under one lock. Each user also holds a shared lock, and the last to leave
stops the lab, unless `up` marked it as kept. So a lab that is neither kept nor in use was left by a
killed run, and is cleared away.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

from warden.common.bundled import bundled
from warden.domain.errors import LabError
from warden.lab import gitea_server, locks, toolbox
from warden.lab.commands import Result
from warden.lab.daemon import Daemon
from warden.lab.gitea import Account, Gitea
from warden.lab.namespace import Namespace
from warden.lab.node import Node
from warden.lab.progress import console
from warden.lab.signals import termination_as_interrupt, uninterrupted


@dataclass(frozen=True)
class Lab:
    node: Node
    gitea: Gitea

    @staticmethod
    @contextmanager
    def running() -> Iterator["Lab"]:
        """Join the running lab, or start one. On leaving, stop it unless it is kept or others use it."""
        if reason := toolbox.why_lab_cannot_run():
            raise LabError(f"The lab can't run here, because {reason}")
        with termination_as_interrupt():
            for tools in (toolbox.RENDERERS, toolbox.GITEA, toolbox.NODE):
                toolbox.install(tools)
            state = _State(toolbox.cache_folder())
            with ExitStack() as cleanup:
                with state.control(), ExitStack() as undo:
                    if (lab := state.join()) is None:
                        undo.callback(state.stop)
                        lab = state.start()
                    with uninterrupted():
                        cleanup.callback(state.leave, locks.share(state.users))
                        undo.pop_all()
                yield lab

    @staticmethod
    def up() -> "Lab":
        """Leave a lab running until `down`."""
        with Lab.running() as lab:
            _State(toolbox.cache_folder()).kept.touch()
        return lab

    @staticmethod
    def down() -> bool:
        """Stop the lab, whoever is using it. Returns whether there was one."""
        state = _State(toolbox.cache_folder())
        if not state.folder.exists():
            return False
        with state.control():
            state.stop()
        return True

    @property
    def kubeconfig(self) -> Path:
        """The administrator's."""
        return self.node.kubeconfig

    def kubectl(
        self, *arguments: str, kubeconfig: Path | None = None, stdin: str = "", check: bool = True
    ) -> Result:
        """As the administrator, unless given another kubeconfig."""
        return self.node.kubectl(*arguments, kubeconfig=kubeconfig, stdin=stdin, check=check)

    def create_namespace(self, name: str) -> Namespace:
        return Namespace.create(self.node, name)


class _State:
    """The lab's files. Whoever changes them holds `control`."""

    def __init__(self, cache: Path) -> None:
        self._control = cache / "control.lock"
        self.users = cache / "users.lock"
        self.folder = cache / "running"
        self.kept = self.folder / "kept"
        self._logins = self.folder / "gitea.json"
        self._node = Node(self.folder / "node")
        self._gitea = Daemon("Gitea", self.folder / "gitea.pid")

    def control(self) -> AbstractContextManager[IO[str]]:
        return locks.exclusive(self._control, label="Waiting for the lab to start or stop", seconds=600)

    def _wanted(self) -> bool:
        return self.kept.exists() or locks.is_held(self.users)

    def join(self) -> Lab | None:
        if not (self._wanted() and self._logins.exists() and self._gitea.pid() and self._node.daemon.pid()):
            return None
        saved = json.loads(self._logins.read_text())
        gitea = Gitea(saved.pop("url"), **{role: Account(**login) for role, login in saved.items()})
        if not (self._node.answers() and gitea_server.answers(gitea.url)):
            raise LabError("The lab is running but doesn't answer: run `warden lab down` and try again")
        return Lab(self._node, gitea)

    def start(self) -> Lab:
        if self.folder.exists():
            console.print("Clearing away a lab that an earlier run left behind")
            self.stop()
        self.folder.mkdir()
        self.folder.chmod(0o755)  # Gitea's user must be able to pass through
        self._node.start()
        self._node.kubectl("apply", "-f", str(bundled("manifests") / "kubernetes" / "reader.yaml"))
        gitea = Gitea.start(self.folder / "gitea", self._gitea)
        self._logins.touch(mode=0o600)
        self._logins.write_text(json.dumps(asdict(gitea)))
        return Lab(self._node, gitea)

    def leave(self, share: IO[str]) -> None:
        with uninterrupted(), self.control():
            share.close()
            if not self._wanted():
                self.stop()

    def stop(self) -> None:
        with uninterrupted():
            self._gitea.stop()
            self._node.stop()
            if self.folder.exists():
                shutil.rmtree(self.folder)
