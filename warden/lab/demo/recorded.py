"""The demo's backend for a machine that can't run the lab.

The cluster is two snapshots, from before and after the fix, and kustomize's output is replayed. Warden and
git are real.
"""

import json
import shlex
import shutil
import sys
from datetime import datetime
from pathlib import Path

from warden.domain.errors import LabError
from warden.domain.objects import mapping_at
from warden.lab.demo import replay_kustomize, scenario
from warden.lab.demo.installation import Installation
from warden.lab.demo.service import Json
from warden.lab.git import as_person, git
from warden.lab.template import Checkout

RECORDING = Path(__file__).with_name("recording")
FAILING, RECOVERED, RENDERS = "failing.json", "recovered.json", "renders"
_PERSON = as_person("on-call")


class RecordedBackend:
    is_recorded = True
    why_no_rehearsal: str | None = "The recording has no rehearsal, which needs a cluster."
    how_to_review = "That page stands in for a forge's. The branch is real, in a local repository."

    def __init__(self, scratch: Path, recording: Path = RECORDING, *, kustomize: Path | None = None) -> None:
        """Given the real `kustomize`, it adds each render to the recording."""
        self._recording = recording
        self._failing = json.loads((recording / FAILING).read_bytes())
        self._taken = datetime.fromisoformat(self._failing["taken"])
        self._origin, self._cluster = scratch / "shop.git", scratch / "cluster.json"
        self._misses = scratch / "unrecorded-renders"
        self.namespace: str = self._failing["namespaces"][0]
        self.introduction = (
            f"A shop ran in namespace {self.namespace}. Its cluster and kustomize's output were recorded in "
            f"the lab on {self._taken:%d %b %Y}. Warden, its gate and git run for real."
        )
        self.checkout = Checkout.from_template(
            scratch / "shop", self.namespace, date=self._taken - scenario.SHOP_AGE
        )
        git(scratch, "clone", "--bare", str(self.checkout.path), str(self._origin))
        estate = {"namespaces": [self.namespace], "snapshot": str(self._cluster), "repo": str(self._origin)}
        settings = {
            "forge": {"kind": "local"},
            "verification": {"window_seconds": 2, "poll_seconds": 0.5},
            "estates": [estate],
        }
        mode = ("record", kustomize) if kustomize else ("replay", self._misses)
        command = (sys.executable, "-I", "-S", replay_kustomize.__file__, recording / RENDERS, *mode)
        variables = {"WARDEN_KUSTOMIZE": shlex.join(map(str, command))}
        self.warden = Installation.create(scratch / "warden", settings, variables)

    def release_typo(self) -> None:
        scenario.land_commits(self.checkout, self._taken)
        self.checkout.git("push", str(self._origin), "main")
        self._show(FAILING)

    def failing_pod(self) -> str:
        return next(
            str(obj["metadata"]["name"])
            for obj in self._failing["objects"]
            for status in mapping_at(obj, "status", "containerStatuses").values()
            if status["restartCount"] and not status["ready"]
        )

    def rehearse(self, pull_request: Json) -> None:
        raise LabError(self.why_no_rehearsal)

    def merge(self, pull_request: Json) -> None:
        origin, branch = str(self._origin), pull_request["branch"]
        if self.checkout.git("ls-remote", "--heads", origin, branch):
            self.checkout.git("pull", "--ff-only", origin, "main")
            git(
                self.checkout.path, "pull", "--no-rebase", "--no-ff", "--no-edit", origin, branch, env=_PERSON
            )
            self.checkout.git("push", origin, "main")

    def apply(self) -> str:
        self._show(RECOVERED)
        return "The recording moves on to the cluster as it was after scripts/apply.sh had applied this fix."

    def require_complete_recording(self) -> None:
        """Warden passes over a revision that doesn't render, which would hide a stale recording."""
        if self._misses.exists():
            raise LabError(replay_kustomize.NOT_RECORDED)

    def _show(self, snapshot: str) -> None:
        draft = self._cluster.with_suffix(".draft")
        shutil.copyfile(self._recording / snapshot, draft)
        draft.replace(self._cluster)
