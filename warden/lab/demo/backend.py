"""What the demo needs from the place where it runs, which is the lab or a recording of it."""

from typing import Protocol

from warden.lab.demo.installation import Installation
from warden.lab.demo.service import Json
from warden.lab.template import Checkout


class Backend(Protocol):
    namespace: str
    checkout: Checkout
    warden: Installation
    is_recorded: bool
    why_no_rehearsal: str | None
    introduction: str
    how_to_review: str

    def release_typo(self) -> None: ...

    def failing_pod(self) -> str:
        """Waits until there is one."""

    def rehearse(self, pull_request: Json) -> None:
        """As CI would, which posts the verdict on the pull request."""

    def merge(self, pull_request: Json) -> None:
        """As a person, unless one has already merged or closed it."""

    def apply(self) -> str:
        """Bring what was merged to the cluster, and say how that was done."""
