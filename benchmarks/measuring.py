"""Times a command from outside, as a user would."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_LAUNCHER = Path(__file__).with_name("launcher.py")


@dataclass(frozen=True)
class Measure:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak resident size of the command, or of its largest child
    output: str

    @property
    def incident(self) -> Any:
        return json.loads(self.output)["incidents"][0]


def once(module: str, *arguments: object, home: Path | str, tree: Path | None = None) -> Measure:
    """`tree` is the folder to run in. Python looks for the module there first."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(
        [sys.executable, "-I", "-S", _LAUNCHER, *command],
        cwd=tree,
        env=os.environ | {"WARDEN_HOME": str(home)},
        stdout=subprocess.PIPE,
        text=True,
    )
    output, _, figures = done.stdout.rpartition("\n")
    if done.returncode:
        sys.exit(f"{' '.join(command[2:4])} exited with {done.returncode}: {output}")
    seconds, cpu_seconds, kilobytes = map(float, figures.split())
    return Measure(seconds, cpu_seconds, kilobytes / 1024, output)


def summarised(runs: Sequence[Measure]) -> Measure:
    """The median times, the largest size and the last output."""
    return Measure(
        statistics.median(run.seconds for run in runs),
        statistics.median(run.cpu_seconds for run in runs),
        max(run.megabytes for run in runs),
        runs[-1].output,
    )


def cold(*arguments: object, runs: int = 5) -> Measure:
    """Each run is a new process with an empty WARDEN_HOME."""
    measures = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as home:
            measures.append(once("warden", *arguments, home=home))
    return summarised(measures)


def proposes(measure: Measure, commit: str) -> Measure:
    """A fast wrong answer is no result."""
    if (measure.incident["outcome"], measure.incident["cause"]["commit"]) != ("proposed", commit):
        sys.exit(f"Warden didn't find {commit[:7]}: {measure.incident['cause']['summary']}")
    return measure
