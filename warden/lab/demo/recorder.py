"""`warden demo --record`: makes the demo's recording afresh.

A live demo gives the two snapshots. Replaying those with the real kustomize then gives the renders.
"""

import json
import shutil
from pathlib import Path

from warden.domain.errors import LabError
from warden.lab import toolbox
from warden.lab.demo.live import LiveBackend, demo_shop
from warden.lab.demo.recorded import FAILING, RECORDING, RECOVERED, RecordedBackend
from warden.lab.demo.runs import workspace
from warden.lab.demo.service import Json
from warden.lab.demo.walkthrough import play
from warden.lab.lab import Lab
from warden.lab.shop import Shop
from warden.lab.signals import uninterrupted


class _RecordingBackend(LiveBackend):
    def __init__(self, shop: Shop, scratch: Path, recording: Path) -> None:
        super().__init__(shop, scratch)
        self._recording = recording

    def failing_pod(self) -> str:
        pod = super().failing_pod()
        self.snapshot(FAILING)
        return pod

    def snapshot(self, name: str) -> None:
        file = self._recording / name
        self.warden.run("snapshot", "--out", file)
        snapshot = json.loads(file.read_bytes())
        for node in (obj for obj in snapshot["objects"] if obj["kind"] == "Node"):
            del node["status"]["nodeInfo"]  # it identifies the machine
        file.write_text(json.dumps(snapshot, separators=(",", ":")) + "\n")


def record() -> Json:
    """The old recording stays unless the new one replays to a recovery."""
    with workspace() as (scratch, cleanup):
        draft, replay = scratch / "recording", scratch / "replay"
        draft.mkdir()
        replay.mkdir()
        shop = cleanup.enter_context(demo_shop(cleanup.enter_context(Lab.running())))
        backend = _RecordingBackend(shop, scratch / "live", draft)
        _require_recovery(play(backend, asks=False))
        backend.snapshot(RECOVERED)
        kustomize = toolbox.install(toolbox.RENDERERS) / "kustomize"
        incident = play(RecordedBackend(replay, draft, kustomize=kustomize), asks=False)
        _require_recovery(incident)
        with uninterrupted():
            if RECORDING.exists():
                shutil.rmtree(RECORDING)
            shutil.copytree(draft, RECORDING)
        return incident


def _require_recovery(incident: Json) -> None:
    if incident["outcome"] != "recovered":
        raise LabError(f"The demo ended as {incident['outcome']}, so nothing was recorded: mend it first")
