from typing import Protocol


class Dispatcher(Protocol):
    """Sees that stored work gets done. It never raises: what it fails to start, the sweep finds."""

    def start(self) -> None: ...

    def stop(self) -> None:
        """Lets each running step end, so that its result is stored."""

    def alerts_wait(self, estate: str) -> None: ...

    def incident_is_due(self, estate: str, incident_id: str) -> None: ...
