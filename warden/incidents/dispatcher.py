"""The interface between stored work and whatever runs it. `dispatchers` has the three implementations.

Intake and the sweep store their work first, and then tell a dispatcher that there is some. That call is only
a prompt: if it is lost, the work is still in the store for the next sweep.
"""

from typing import Protocol


class Dispatcher(Protocol):
    """Sees that stored work gets done. It never raises: what it fails to start, the sweep finds."""

    def start(self) -> None: ...

    def stop(self) -> None:
        """Lets each running step end, so that its result is stored."""

    def alerts_wait(self, estate: str) -> None: ...

    def incident_is_due(self, estate: str, incident_id: str) -> None: ...
