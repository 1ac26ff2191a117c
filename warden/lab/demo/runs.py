"""Starts the demo on one backend or the other, and makes sure that nothing outlives it.

The lab's modules need POSIX. They are imported late, so that the recorded demo works anywhere.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from warden.domain.errors import LabError, MissingProgram
from warden.lab.demo.recorded import RecordedBackend
from warden.lab.demo.service import Json
from warden.lab.demo.walkthrough import play
from warden.lab.progress import console
from warden.lab.signals import termination_as_interrupt, uninterrupted


@contextmanager
def workspace() -> Iterator[tuple[Path, ExitStack]]:
    """A scratch folder, and a clean-up that runs even on Ctrl-C or SIGTERM, and can't be interrupted."""
    with termination_as_interrupt():
        cleanup = ExitStack()
        try:
            with uninterrupted():
                scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="warden-demo-"))
            yield Path(scratch), cleanup
        finally:
            with uninterrupted():
                cleanup.close()


def run_live(*, asks: bool) -> Json:
    """Where the lab can't run, says why and replays."""
    with workspace() as (scratch, cleanup):
        try:
            from warden.lab.demo.live import LiveBackend, demo_shop
            from warden.lab.lab import Lab

            lab = cleanup.enter_context(Lab.running())
        except ImportError as error:
            reason = f"The lab can't run here, because it needs Linux ({error})"
        except (LabError, MissingProgram) as error:
            reason = str(error)
        else:
            return play(LiveBackend(cleanup.enter_context(demo_shop(lab)), scratch), asks=asks)
    console.print(f"{reason.rstrip('.')}. Replaying a recording instead.", style="yellow")
    return run_recorded(asks=asks)


def run_recorded(*, asks: bool) -> Json:
    with workspace() as (scratch, _):
        backend = RecordedBackend(scratch)
        incident = play(backend, asks=asks)
        backend.require_complete_recording()
        return incident
