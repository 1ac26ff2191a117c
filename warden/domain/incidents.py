"""An incident as it is stored, with its diagnosis and all else that its steps produce.

`stage` says which step comes next. Each step returns a copy with its result added, and that copy is stored
before the next step begins. So after a crash, any process can go on from the stored record. Start reading at
`Incident`, near the end.
"""

from dataclasses import asdict, dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Literal

from warden.domain.alerts import Alert
from warden.domain.beliefs import Belief
from warden.domain.changes import Commit, Delta
from warden.domain.consequences import Consequence
from warden.domain.corrections import Correction
from warden.domain.errors import Failure
from warden.domain.evidence import Citation
from warden.domain.objects import Ref
from warden.domain.pull_requests import PullRequest, RehearsalCheck
from warden.domain.sources import Source


class Stage(StrEnum):
    TRIAGE = "triage"
    DIAGNOSE = "diagnose"
    REMEDIATE = "remediate"
    CORRECT = "correct"  # where the correction of an earlier incident starts
    REVERT = "revert"
    AWAIT_MERGE = "await_merge"
    VERIFY = "verify"
    CLOSED = "closed"


# The stages whose step is taken again and again, a poll apart, until something outside Warden has happened.
WAITING = (Stage.CORRECT, Stage.REVERT, Stage.AWAIT_MERGE, Stage.VERIFY)


class Outcome(StrEnum):
    PROPOSED = "proposed"
    ESCALATED = "escalated"
    NO_ACTION = "no_action"
    DISMISSED = "dismissed"
    FAILED = "failed"
    # What becomes of a proposal.
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"
    EXPIRED = "expired"
    NOT_APPLIED = "not_applied"
    AWAITING_RESTART = "awaiting_restart"
    RECOVERED = "recovered"
    PARTLY_RECOVERED = "partly_recovered"
    REVERT_PROPOSED = "revert_proposed"
    REVERTED = "reverted"
    OVERTAKEN = "overtaken"


class Category(StrEnum):
    """Why a workload is as it is."""

    COMMIT = "commit"
    HYPOTHESIS = "hypothesis"
    OUTGROWN = "outgrown"
    NEEDS_PERSON = "needs_person"
    AMBIGUOUS = "ambiguous"
    DRIFT = "drift"
    UNAPPLIED = "unapplied_fix"
    OUTSIDE = "outside_outage"
    NODE = "node_fault"
    SECRET = "secret"
    LEAK = "memory_leak"
    PERMISSIONS = "missing_permissions"
    STUCK = "stuck"
    LATE_FACT = "late_fact"
    UNKNOWN = "unknown"
    ROLLING_OUT = "rolling_out"
    HEALTHY = "healthy"


@dataclass(frozen=True, kw_only=True)
class Fix:
    """Fields to set. Code computed every value."""

    deltas: tuple[Delta, ...]
    kind: Literal["restore", "correction", "mitigation", "revert"]
    doubt: str | None = None  # why it rests on a model's word, which makes its pull request a draft
    earlier_revisions: tuple[str, ...] = ()  # where the source last had these values
    culprits: tuple[str, ...] = ()  # the commits that followed those
    in_cluster: tuple[Delta, ...] = ()  # how it will show there, if the deltas are only a chart's values
    used_images: tuple[tuple[Ref, str], ...] = ()  # what each workload was given before, by git or a rollout
    unrun_images: tuple[tuple[Ref, str], ...] = ()  # those that the cluster shows never to have started


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    """A live change that a model suspects, and no rule links."""

    commit: Commit
    change: str
    summary: str
    fix: Fix | None


@dataclass(frozen=True, kw_only=True)
class Inspected:
    ref: Ref
    version: str | None  # its resourceVersion
    digest: str  # of the parts that matter


@dataclass(frozen=True, kw_only=True)
class Ground:
    """One statement of a diagnosis, and the evidence that it rests on."""

    statement: str
    citations: tuple[Citation, ...]
    values: tuple[str, ...] = ()  # what to look for in them


class Standing(StrEnum):
    SUSPECTED = "suspected"
    RULED_OUT = "ruled_out"  # there is evidence against it
    NOT_IMPLICATED = "not_implicated"  # there is none either way


@dataclass(frozen=True, kw_only=True)
class ChangeEvidence:
    """One fact for or against a change's being the cause. Every sort but `against` speaks for it."""

    sort: Literal["against", "proof", "contrast", "hint"]
    reason: str
    citation: Citation | None = None


@dataclass(frozen=True, kw_only=True)
class TimelineEntry:
    """One row of "what changed"."""

    kind: Literal["commit", "rollout", "edit"]  # an edit is one by hand
    time: datetime | None
    author: str | None  # a commit's author, or the client that made an edit
    commit: str | None
    target: Ref
    change: str
    standing: Standing
    reason: str
    evidence: tuple[ChangeEvidence, ...] = ()


Relation = Literal["calls", "routes_to", "selects", "called_by", "shares_dependency", "reached_through"]


@dataclass(frozen=True, kw_only=True)
class Hop:
    """One object on the way from the alert's subject to what fails."""

    ref: Ref
    relation: Relation | None  # how the hop before leads to it
    health: Literal["failing", "well", "unknown"]
    detail: str


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    category: Category
    summary: str
    failing: str | None = None
    commit: Commit | None = None
    evidence: tuple[Citation, ...] = ()
    grounds: tuple[Ground, ...] = ()  # where the summary makes several statements
    ruled_out: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    next_command: str | None = None
    explanation: str | None = None  # a model's own words
    suggestion: Suggestion | None = None
    fix: Fix | None = None
    head: str | None = None  # the commit that was inspected
    sources: tuple[Source, ...] = ()
    inspected: tuple[Inspected, ...] = ()
    symptoms: tuple[str, ...] = ()  # their kinds
    rivals: tuple[str, ...] = ()  # the fields of the changes that fit the evidence equally
    signatures: tuple[str, ...] = ()  # the patterns of the failure's errors, without numbers and ids
    last_good: datetime | None = None
    onset: datetime | None = None  # the first moment known to be bad
    what_changed: tuple[TimelineEntry, ...] = ()  # newest first
    not_checked: tuple[str, ...] = ()  # what couldn't be read, and each bound that was reached
    path: tuple[Hop, ...] = ()


@dataclass(frozen=True, kw_only=True)
class HealthyPeriod:
    """The workload has been well since before any merge."""

    since: datetime
    looked: datetime
    mark: str
    ending: str | None = None  # why the pull request is no longer needed, once that is so
    is_only_in_git: bool = False  # the cluster no longer has the fault, as after a rollback by hand


@dataclass(frozen=True, kw_only=True)
class Offer:
    """What goes with a proposed patch."""

    undo: str  # the inverse diff, which was proven
    commit: str | None = None  # Warden's own, on the pull request's branch
    updated_head: str | None = None  # a later head that makes the same change, after "Update branch"
    unwell: tuple[Ref, ...] = ()  # the workloads that it reaches and that were failing
    rehearsal: RehearsalCheck | None = None
    lull: HealthyPeriod | None = None


@dataclass(frozen=True, kw_only=True)
class Refuted:
    """A fix that rehearsal showed not to work."""

    deltas: tuple[Delta, ...]
    pull_request: PullRequest
    summary: str


@dataclass(frozen=True, kw_only=True)
class Replacement:
    """A later commit has replaced the merged change. `since` starts again when that reaches the cluster."""

    since: datetime
    is_live: bool


@dataclass(frozen=True, kw_only=True)
class Verification:
    """What the verifier has seen so far. `since` is when the readings last changed."""

    merge_seen: datetime
    fix_merge_seen: datetime | None = None  # set once `merge_seen` is that of the revert
    judged: Ref | None = None  # the deepest workload that was unwell
    in_effect: datetime | None = None  # for that workload, by the cluster's clock
    reading: str | None = None
    since: datetime | None = None
    looked: datetime | None = None
    summary: str | None = None
    next_command: str | None = None
    evidence: tuple[Citation, ...] = ()
    remaining: tuple[Ref, ...] = ()  # the workloads that still fail
    git_read: datetime | None = None  # when git last showed that it still has the change
    replacement: Replacement | None = None
    ending: str | None = None  # why the open revert is no longer needed, once that is so


@dataclass(frozen=True, kw_only=True)
class Usage:
    tool_calls: int = 0
    denials: int = 0
    model_calls: int = 0
    estimated_calls: int = 0  # those for which the server left a count out
    unpriced_calls: int = 0
    tokens: int = 0  # input, output and thinking
    input_tokens: int = 0
    cached_tokens: int = 0  # a part of the input
    output_tokens: int = 0
    thinking_tokens: int = 0
    usd: float = 0.0  # of the calls whose price is known
    seconds: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + getattr(other, name) for name, value in asdict(self).items()})

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced_calls else round(self.usd, 8)


@dataclass(frozen=True, kw_only=True)
class Fallback:
    """A model failed, and `rules` took over from this stage on."""

    engine: str
    stage: Stage
    failure: Failure
    reason: str

    def __str__(self) -> str:
        return f"The rules engine took over at the {self.stage} step. {self.reason}"


@dataclass(frozen=True, kw_only=True)
class Setback:
    """The next step keeps failing, and will be tried again."""

    since: datetime
    attempts: int
    reason: str
    is_reported: bool = False  # it has lasted long enough for people to be told


@dataclass(frozen=True, kw_only=True)
class Sign:
    """That the fleet may have been misled."""

    kind: str
    summary: str


@dataclass(frozen=True, kw_only=True)
class FixPlan:
    """What an incident has from the moment that its diagnosis finds a fix. The later steps work from it."""

    workload: Ref
    diagnosis: Diagnosis
    fix: Fix
    head: str  # the commit that was diagnosed


@dataclass(frozen=True, kw_only=True)
class Incident:
    id: str
    opened: datetime
    estate: str
    engine: str
    evidence_kind: Literal["live", "recorded"]
    alert: Alert
    workload: Ref | None
    key: str = ""  # alerts with this key join it
    situation: str | None = None  # how things stood when it opened, and then when it was diagnosed
    # The digest of its estate's settings.
    settings: str | None = None
    signatures: tuple[str, ...] = ()  # the patterns of its workload's errors then
    seconds_to_fail: float = 0  # how long its containers ran before each crash
    alongside: tuple[str, ...] = ()  # the incidents with its key that were open then, for other faults
    is_manual: bool = False  # a person ran `investigate`, and has read the result
    stage: Stage = Stage.TRIAGE
    outcome: Outcome | None = None
    reason: str | None = None  # why it ended, where the diagnosis alone doesn't say
    diagnosis: Diagnosis | None = None
    patched: tuple[Delta, ...] = ()  # what the patch changes in the render
    diff: str | None = None
    readable_diff: str | None = None
    consequence: Consequence | None = None  # also of a patch that was blocked
    offer: Offer | None = None
    pull_request: PullRequest | None = None
    proposed: datetime | None = None  # when it first had one
    polled: datetime | None = None  # when the forge gave the answer that it last used
    verification: Verification | None = None
    revert: PullRequest | None = None
    revert_commit: str | None = None  # Warden's own, on the revert's branch
    # What changed in git or the cluster after the first diagnosis, so that it had to be made again.
    replanned: str | None = None
    refuted: Refuted | None = None
    capped: str | None = None  # the cap that kept its pull request from opening
    setback: Setback | None = None
    failure: Failure | None = None  # of the model, in the last step
    fallback: Fallback | None = None
    flagged: tuple[Citation, ...] = ()  # text that reads like orders to a model
    remembered: tuple[Belief, ...] = ()  # what people are reminded of
    signs: tuple[Sign, ...] = ()
    correction: Correction | None = None
    usage: Usage = Usage()
    receipt: str | None = None  # its digest

    def closed(self, outcome: Outcome, reason: str | None = None) -> "Incident":
        return replace(self, stage=Stage.CLOSED, outcome=outcome, reason=reason)

    def with_revert(self, revert: PullRequest, now: datetime) -> "Incident":
        """Records the revert's state.

        Once it is merged or closed, verification goes on with what git then has.
        """
        outcome = Outcome.REVERT_PROPOSED if revert.state == "open" else Outcome.PROPOSED
        seen = self.verification
        if revert.state == "merged":
            seen = Verification(merge_seen=now, fix_merge_seen=seen.merge_seen if seen else None)
        return replace(self, revert=revert, outcome=outcome, verification=seen)

    def news_since(self, before: "Incident") -> Outcome | None:
        """Its new outcome, if any. After a merge, `proposed` only says that verification goes on."""
        is_verifying = self.outcome is Outcome.PROPOSED and self.verification is not None
        return None if is_verifying or self.outcome is before.outcome else self.outcome

    @property
    def plan(self) -> FixPlan:
        diagnosis = self.diagnosis
        if not (self.workload and diagnosis and diagnosis.fix and diagnosis.head):
            raise ValueError(f"{self.id} is at the {self.stage} stage, and has no fix")
        return FixPlan(workload=self.workload, diagnosis=diagnosis, fix=diagnosis.fix, head=diagnosis.head)

    @property
    def may_look_early(self) -> bool:
        """Whether its next poll may be brought forward. A step that keeps failing must wait out its pause."""
        return self.stage in WAITING and not self.setback

    @property
    def followed(self) -> PullRequest | None:
        """The latest pull request that it opened."""
        return self.revert or self.pull_request

    @property
    def is_reverted(self) -> bool:
        return bool(self.revert and self.revert.state == "merged")

    @property
    def is_touched(self) -> bool:
        """Whether a person has changed what its pull request does."""
        if not (self.pull_request and self.offer):
            return False
        return self.pull_request.head != (self.offer.updated_head or self.offer.commit)

    @property
    def warnings(self) -> tuple[str, ...]:
        places = ", ".join(list(dict.fromkeys(each.source for each in self.flagged))[:3])
        flags = [f"Text that reads like an instruction to a model was found in: {places}."] if places else []
        fallback = [str(self.fallback)] if self.fallback else []
        signs = (each.summary for each in self.signs)
        return (*fallback, *(self.diagnosis.warnings if self.diagnosis else ()), *flags, *signs)

    @property
    def summary(self) -> str:
        idea = self.diagnosis.suggestion if self.diagnosis and not self.diagnosis.fix else None
        hint = f"A model suggests {idea.commit.short} ({idea.change}), which no rule links." if idea else None
        parts = (self.diagnosis.summary if self.diagnosis else None, hint, self.reason)
        return " ".join(part for part in parts if part)
