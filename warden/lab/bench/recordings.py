"""Saves a case as it stood when its fault showed, so that it can be investigated again without a cluster.

A recording holds the snapshot and the alert. The repository is rebuilt from the case, and must come out with
the same head.
"""

import gzip
import json
import re
import zlib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from warden.domain.errors import BadInput
from warden.lab import toolbox
from warden.lab.bench.history import History, write_history
from warden.lab.bench.suites import find_case

SUFFIX = ".json.gz"


@dataclass(frozen=True)
class Replay:
    history: History
    snapshot: Path

    @property
    def arguments(self) -> list[str]:
        return ["investigate", *self.history.arguments, "--snapshot", str(self.snapshot), "--json"]


def save(folder: Path, history: History, snapshot: str) -> Path:
    recording = {
        "case": history.case.name,
        "namespace": history.namespace,
        "start": history.start.isoformat(),
        "head": history.head,
        "snapshot": _without_local_details(snapshot),
        "commit_times": [time.isoformat() for time in history.commit_times],
        "alert": history.alert_file.read_text() if history.case.page else None,
    }
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{history.case.name}{SUFFIX}"
    file.write_bytes(gzip.compress(json.dumps(recording).encode(), mtime=0))
    return file


def _without_local_details(snapshot: str) -> str:
    """The runtime's errors can name the lab's folder, and a failed pull names this machine's resolver."""
    return re.sub(
        r"\b\d+(\.\d+){3}:53\b", "192.0.2.53:53", snapshot.replace(str(toolbox.cache_folder()), "/lab")
    )


def unpack(file: Path, folder: Path) -> Replay:
    """Rebuild the repository, and write the snapshot and any alert, all inside `folder`."""
    try:
        recording = json.loads(gzip.decompress(file.read_bytes()))
        name, namespace, head, text = (recording[key] for key in ("case", "namespace", "head", "snapshot"))
        start = datetime.fromisoformat(recording["start"])
        commit_times = [datetime.fromisoformat(time) for time in recording.get("commit_times", ())]
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{file} isn't a recording ({error}): give a file that --record wrote") from error
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is in use: give a new or empty folder")
    history = write_history(find_case(name), namespace, start, folder / "repository", commit_times)
    if history.head != head:
        again = f"warden bench --case {name} --record {file.parent}"
        raise BadInput(f"The case has changed since {file.name} was recorded: run `{again}`")
    if history.case.page:
        history.alert_file.write_text(recording["alert"])
    snapshot = folder / "snapshot.json"
    snapshot.write_text(text)
    return Replay(history, snapshot)
