"""Asks Warden as a user would: in a process of its own, with only the reader's credential."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from warden.domain.errors import LabError
from warden.lab.bench.history import History
from warden.lab.commands import CLEAN_UP_SECONDS, end, last_line

_SECONDS = 600


@dataclass(frozen=True, kw_only=True)
class Answer:
    outcome: str
    summary: str
    commit: str | None = None
    diff: str | None = None
    is_draft: bool = False
    evidence: tuple[str, ...] = ()
    wall_seconds: float = 0
    seconds: float = 0
    tool_calls: int = 0
    tokens: int = 0


def read_answer(output: str, wall_seconds: float = 0) -> Answer:
    try:
        incidents = json.loads(output)["incidents"]
        # One workload should give one incident. If there are more, a patch is what must be judged.
        incident = max(incidents, key=lambda incident: bool(incident["diff"]))
        return Answer(
            outcome=incident["outcome"],
            summary=incident["cause"]["summary"],
            commit=incident["cause"]["commit"],
            diff=incident["diff"],
            is_draft=(incident["consequence"] or {}).get("ruling") == "GATE",
            evidence=tuple(f"{each['source']}: {each['quote']}" for each in incident["evidence"]),
            wall_seconds=wall_seconds,
            seconds=incident["usage"]["seconds"],
            tool_calls=incident["usage"]["tool_calls"],
            tokens=incident["usage"]["tokens"],
        )
    except (ValueError, KeyError, TypeError) as error:
        summary = f"its output isn't the documented JSON ({error!r})"
        return Answer(outcome="failed", summary=summary, wall_seconds=wall_seconds)


def reference_answer(history: History, snapshot: str = "") -> Answer:
    """The case's own answer, which checks the case itself.

    Its evidence is looked up in the snapshot, so it passes only if a reader could have seen the cause.
    """
    seen = re.search(history.case.says, snapshot, re.IGNORECASE) if history.case.says else None
    return Answer(
        outcome=history.case.expect,
        summary="the case's own answer",
        commit=next(iter(history.culprits), None),
        diff=history.diff(history.case.reference_fix) or None,
        evidence=(seen[0],) if seen else (),
    )


@dataclass(frozen=True)
class WardenProcess:
    scratch: Path
    programs: str
    stop: threading.Event

    def investigate(self, history: History, kubeconfig: Path, engine: Sequence[str]) -> Answer:
        started = time.monotonic()
        arguments = ["investigate", *history.arguments, "--kubeconfig", str(kubeconfig), *engine, "--json"]
        output, failure = self.run(arguments)
        seconds = time.monotonic() - started
        if not output.strip():
            return Answer(outcome="failed", summary=failure or "no output", wall_seconds=seconds)
        return read_answer(output, seconds)

    def snapshot(self, namespaces: Sequence[str], kubeconfig: Path) -> str:
        file = self.scratch / "snapshot.json"
        scope = [f"--namespace={namespace}" for namespace in namespaces]
        _, failure = self.run(["snapshot", *scope, "--kubeconfig", str(kubeconfig), "--out", str(file)])
        if failure:
            raise LabError(f"warden snapshot failed ({failure})")
        return file.read_text()

    def run(self, arguments: list[str]) -> tuple[str, str | None]:
        """Returns the output and, on failure, the last words. The environment may hold a model's key."""
        env = {
            **os.environ,
            "PATH": self.programs,
            "WARDEN_HOME": str(self.scratch / "home"),
            "KUBECONFIG": os.devnull,
        }
        deadline = time.monotonic() + _SECONDS
        with subprocess.Popen(
            [sys.executable, "-m", "warden", *arguments],
            env=env,
            cwd=self.scratch,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                while time.monotonic() < deadline:
                    try:
                        output, errors = process.communicate(timeout=0.5)
                    except subprocess.TimeoutExpired:
                        if self.stop.is_set():
                            raise KeyboardInterrupt from None
                    else:
                        return output, last_line(errors) if process.returncode else None
            finally:
                end(process, CLEAN_UP_SECONDS)
        return "", f"it took more than {_SECONDS} s"
