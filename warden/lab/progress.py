"""Waiting that a person can watch: a spinner on a terminal, a plain line elsewhere, always a deadline."""

import time
from collections.abc import Callable
from contextlib import nullcontext

from rich.console import Console
from rich.text import Text

from warden.domain.errors import LabError

# Standard output is left to the command's result.
console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)


def wait_until(
    label: str, done: Callable[[], object], *, seconds: float, remedy: str, interval: float = 0.25
) -> None:
    """Poll until `done` returns something true. A wait leaves one line, or none if it is over at once."""
    started = time.monotonic()
    if done():
        return
    if not console.is_terminal:
        console.print(f"{label} ...")  # a log can't be rewritten, so it says what is going on
    with console.status(Text(label)) if console.is_terminal else nullcontext() as spinner:
        while not done():
            elapsed = time.monotonic() - started
            if elapsed >= seconds:
                raise LabError(f"{label} took more than {seconds:g} s: {remedy}")
            if spinner is not None:
                spinner.update(Text(f"{label} ({elapsed:.0f} s)"))
            time.sleep(interval)
    if console.is_terminal:
        console.print(f"{label}: done in {time.monotonic() - started:.1f} s")
