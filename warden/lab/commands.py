"""Runs a program to its end, with a deadline, and turns its failure into one line.

Each runs in a process group of its own, so that a timeout or Ctrl-C also ends whatever it started.
"""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from warden.domain.errors import LabError, MissingProgram

Result = subprocess.CompletedProcess[str]
CLEAN_UP_SECONDS = 60  # the grace of a program that has namespaces to remove


def last_line(text: str) -> str:
    return next((line.strip() for line in reversed(text.splitlines()) if line.strip()), "no output")


def run(
    command: Sequence[str | Path],
    *,
    env: Mapping[str, str],
    cwd: Path | None = None,
    stdin: str = "",
    seconds: float = 60,
    grace: float = 0,
    check: bool = True,
    remedy: str = "correct that and try again",
) -> Result:
    """`env` is the whole environment, so that nothing of the user's reaches the program by accident."""
    words = [str(word) for word in command]
    name = Path(words[0]).name
    try:
        process = subprocess.Popen(
            words,
            env=env,
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        )
    except FileNotFoundError as error:
        raise MissingProgram(f"{error.filename} was not found: install it and try again") from error
    with process:
        try:
            output, errors = process.communicate(stdin, timeout=seconds)
        except subprocess.TimeoutExpired as error:
            raise LabError(f"{name} took more than {seconds:g} s: {remedy}") from error
        finally:
            end(process, grace)
    if check and process.returncode:
        raise LabError(f"{name} failed ({last_line(errors or output)}): {remedy}")
    return Result(words, process.returncode, output, errors)


def end(process: subprocess.Popen[str] | subprocess.Popen[bytes], grace: float = 0) -> None:
    """Kill a child that leads its own process group, and whatever it started, unless it has ended.

    With `grace`, it is asked first, and has that many seconds to clean up.
    """
    if grace and process.poll() is None:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout=grace)
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait(timeout=30)
