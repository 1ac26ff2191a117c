"""The lab's Kubernetes node. node.sh configures it; this module owns its process and the deadlines."""

import os
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from warden.common.go import BRIEF_GO_RUN, LONG_GO_RUN
from warden.domain.errors import LabError
from warden.lab import toolbox
from warden.lab.admin_api import AdminApi
from warden.lab.commands import Result, last_line, run
from warden.lab.daemon import Daemon
from warden.lab.loopback import RESTART
from warden.lab.progress import wait_until

_SCRIPT = Path(__file__).with_name("node.sh")
_REMEDY = "the lab needs a root that may create namespaces and cgroups, as on a virtual machine"


@dataclass(frozen=True)
class Node:
    folder: Path

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "admin.kubeconfig"

    @cached_property
    def api(self) -> AdminApi:
        return AdminApi(self.kubeconfig)

    @property
    def daemon(self) -> Daemon:
        return Daemon("the node", self.folder.with_suffix(".pid"))

    def start(self) -> None:
        self._script("prepare")
        pid = self.daemon.start(self._spawn)
        try:
            self._script("connect", str(pid))
        except LabError:
            self._require_running()  # if the node has ended, its own last words are the cause
            raise
        wait_until("Starting Kubernetes", self._is_ready, seconds=180, remedy=_REMEDY, interval=0.5)

    def stop(self) -> None:
        self.daemon.stop()
        if self.folder.exists():
            self._script("clean")

    def answers(self) -> bool:
        return self.daemon.pid() is not None and self.api.probe("/readyz") is not None

    def environment(self, kubeconfig: Path) -> dict[str, str]:
        """For kubectl and scripts: the lab's programs, and no way to find the user's own cluster."""
        programs = [toolbox.install(tools) for tools in (toolbox.RENDERERS, toolbox.NODE)]
        return {
            "PATH": os.pathsep.join([*map(str, programs), os.defpath]),
            "HOME": str(self.folder),
            "KUBECONFIG": str(kubeconfig),
            **BRIEF_GO_RUN,
        }

    def kubectl(
        self, *arguments: str, kubeconfig: Path | None = None, stdin: str = "", check: bool = True
    ) -> Result:
        return run(
            ["kubectl", *arguments],
            env=self.environment(kubeconfig or self.kubeconfig),
            stdin=stdin,
            check=check,
            seconds=120,
            remedy=RESTART,
        )

    def ctr(self, *arguments: str) -> str:
        """Run containerd's own client, inside the node."""
        command = ["bash", str(_SCRIPT), "images", str(self.folder), str(self.daemon.pid()), *arguments]
        return run(command, env=self._script_environment(), seconds=600, remedy=RESTART).stdout

    def _is_ready(self) -> bool:
        self._require_running()
        if (reply := self.api.probe("/api/v1/nodes/node-1")) is None:
            return False
        node = reply.json()
        conditions = {each["type"]: each["status"] for each in node["status"].get("conditions", ())}
        # A node is Ready a moment before its not-ready taint is lifted.
        return conditions.get("Ready") == "True" and not node["spec"].get("taints")

    def _require_running(self) -> None:
        if self.daemon.pid() is None:
            cause = last_line((self.folder / "log" / "node.log").read_text(errors="replace"))
            raise LabError(f"The lab's node stopped ({cause}): {_REMEDY}")

    def _script_environment(self) -> dict[str, str]:
        return {
            "PATH": os.defpath,
            "HOME": str(self.folder),
            "CONDA_BIN": str(toolbox.install(toolbox.NODE)),
            "DEBIAN_ROOT": str(toolbox.NODE.folder / "debian"),
            **LONG_GO_RUN,
        }

    def _script(self, verb: str, *arguments: str) -> None:
        run(["bash", _SCRIPT, verb, self.folder, *arguments], env=self._script_environment(), remedy=_REMEDY)

    def _spawn(self) -> subprocess.Popen[bytes]:
        private = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        with (self.folder / "log" / "node.log").open("wb") as log:
            return subprocess.Popen(
                [*private, "bash", str(_SCRIPT), "run", str(self.folder)],
                env=self._script_environment(),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                umask=0o022,
                start_new_session=True,
            )
