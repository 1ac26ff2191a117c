"""All of Warden's errors, in one tree.

Each message is one line that names the cause and the remedy, so a command can print it with no traceback. A
subclass exists where some caller treats that case differently.
"""

from enum import StrEnum
from typing import ClassVar


class WardenError(Exception):
    exit_status = 1


class BadInput(WardenError):
    """An argument, a setting or a file is wrong, so trying again won't help."""

    exit_status = 2


class BadAlert(BadInput):
    pass


class ClusterError(WardenError):
    pass


class ReadDenied(ClusterError):
    pass


class ApiMissing(ClusterError):
    """The cluster doesn't serve this kind, as where the Gateway API isn't installed."""


class NotRecorded(ReadDenied):
    """A snapshot doesn't hold this kind or this namespace."""


class RepositoryError(WardenError):
    pass


class RenderError(RepositoryError):
    """This revision of the source doesn't render."""


class Declined(RenderError):
    """The source uses something that Warden won't run or can't follow."""


class SeveralSources(Declined):
    """They define one object equally well, so the estate has to name its own."""


class NoSource(Declined):
    """Nothing in the repository defines the object."""


class OverLimit(RenderError):
    """The source is larger, or takes longer, than a stated limit allows."""


class MissingProgram(WardenError):
    pass


class ForgeError(WardenError):
    pass


class BranchTaken(ForgeError):
    """The branch has no pull request, and holds other work than the proposal."""


class Failure(StrEnum):
    """How a model failed."""

    SAFETY_STOP = "safety_stop"
    TRUNCATED = "truncated"
    MALFORMED_CALL = "malformed_call"
    EMPTY_REPLY = "empty_reply"
    BAD_REPLY = "bad_reply"
    NO_RESULT = "no_result"
    UNKNOWN_MODEL = "unknown_model"
    WRONG_LOCATION = "wrong_location"
    BAD_CREDENTIAL = "bad_credential"
    NO_CREDIT = "no_credit"
    BAD_REQUEST = "bad_request"
    RATE_LIMITED = "rate_limited"
    TIMEOUT = "timeout"
    UNAVAILABLE = "unavailable"


class ModelError(WardenError):
    def __init__(self, message: str, failure: Failure) -> None:
        super().__init__(message)
        self.failure = failure


class ModelUnavailable(ModelError):
    """It is down, overloaded or slow, which may pass."""

    def __init__(self, message: str, failure: Failure, retry_after: float | None = None) -> None:
        super().__init__(message, failure)
        self.retry_after = retry_after  # the seconds that the server asked for


class StorageError(WardenError):
    pass


class CommitTooLarge(StorageError):
    """Nothing was written, and a part of it might be."""


class DamagedMemory(StorageError):
    """A service's memory fails its checks, so none of it is used."""


class LeaseLost(StorageError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"The lease on {name} has expired, so its next holder goes on from the last stored step."
        )


class LabError(WardenError):
    pass


class Halted(WardenError):
    """The kill switch is on."""


class HaltUnseen(WardenError):
    """A resume didn't name the halt that is in force."""

    def __init__(self, message: str, halt_id: str) -> None:
        super().__init__(message)
        self.halt_id = halt_id


class BudgetExhausted(WardenError):
    pass


class Withheld(WardenError):
    """A call that the rules allow must not be made now. The gate denies it under this rule, and stops."""

    rule: ClassVar[str] = "withheld"


class Stale(Withheld):
    """What was inspected has moved since."""

    rule = "stale"


class CapReached(Withheld):
    """Warden has opened as many pull requests as it may."""

    rule = "cap"

    def __init__(self, cap: str, most: int) -> None:
        super().__init__(
            f"No pull request was opened: `pull_requests.{cap}` allows {most}. "
            "Warden tries again when there is room, and `warden investigate` shows the patch now."
        )
        self.cap = cap


class Rejected(WardenError):
    """Code checked an agent's claim and found it untrue. The agent is told, and may try again."""
