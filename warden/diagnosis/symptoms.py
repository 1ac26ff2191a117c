"""The ways in which an object can fail, and the `Symptom` that records one with the lines that show it.

A symptom says what is wrong, never why. Its kind decides which rules of evidence apply.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

from warden.diagnosis.logs.events import Event
from warden.diagnosis.logs.streaks import Streak
from warden.domain.evidence import Citation
from warden.domain.objects import Ref


class Kind(Enum):
    IMAGE = auto()
    CONFIG = auto()  # a container can't be made, or a volume can't be mounted
    CRASH = auto()
    MEMORY = auto()
    PROBE = auto()
    INIT = auto()  # an init container that doesn't finish
    ERRORS = auto()  # ready, but its requests fail, its workers are killed, or it keeps logging errors
    JOB = auto()
    UNSCHEDULABLE = auto()
    REJECTED = auto()  # the API server refuses its pods
    EVICTED = auto()
    PENDING = auto()
    NO_REPLICAS = auto()
    SUSPENDED = auto()
    NODE = auto()
    STUCK = auto()
    CONDITION = auto()  # its controller reports a condition that no other kind covers
    RELEASE = auto()  # a deployer, a Rollout or an operator reports a failure that no pod shows
    REFERENCE = auto()  # something is named that doesn't exist


# In these kinds the application itself fails, so the status doesn't say why. The cause may be in its
# settings, its release or a dependency.
VAGUE = frozenset({Kind.CRASH, Kind.PROBE, Kind.INIT, Kind.ERRORS, Kind.JOB})

# In a diagnosis, for a rollback that shows only when the cluster is compared with git.
ROLLED_BACK = "rolled_back"


@dataclass(frozen=True, kw_only=True)
class Symptom:
    kind: Kind
    workload: Ref
    summary: str
    status: Citation  # Kubernetes' own word for it
    errors: tuple[Citation, ...] = ()  # the log lines or messages that may say why, likeliest first
    events: tuple[Event, ...] = field(default=(), compare=False)  # those of the errors that a log holds
    streak: Streak | None = field(default=None, compare=False)  # for ERRORS, in the first of its pods
    container: str | None = None
    detail: str = ""  # which probe, which reference, or the reason for an end
    pods: tuple[str, ...] = ()  # newest first
    is_latent: bool = False  # it may be harmless, so it counts only when a change explains it
    is_young: bool = False  # it may be a start that is still within its deadline

    @property
    def citations(self) -> tuple[Citation, ...]:
        return tuple(dict.fromkeys((*self.errors[:2], self.status)))

    @property
    def is_certain(self) -> bool:
        return not (self.is_latent or self.is_young)

    @property
    def error_messages(self) -> list[tuple[str, Citation]]:
        """Each error's message and citation. The message leaves out text that came from a request."""
        messages = {event.quote: event.message for event in self.events}
        return [(messages.get(each.quote, each.quote), each) for each in self.errors]

    @property
    def error_text(self) -> str:
        return "\n".join(words for words, _ in self.error_messages)

    @property
    def text(self) -> str:
        return f"{self.status.quote}\n{self.error_text}"

    @property
    def signatures(self) -> tuple[str, ...]:
        """The patterns of its errors, by which the same failure is recognised later."""
        worded = [event for event in self.events if event.status is None] or self.events
        return tuple(event.pattern for event in worded[:3])
