"""An incident as the public JSON shows it.

`Incident` is internal, and changes with the code. `Report` is the documented shape that `--json`, webhooks
and receipts share, so a field here must keep its name and meaning.
"""

from typing import Literal

from pydantic import BaseModel, Field

from warden.common.revert_command import revert_command_in
from warden.domain.beliefs import Rank
from warden.domain.consequences import Consequence
from warden.domain.corrections import Correction
from warden.domain.errors import Failure
from warden.domain.evidence import Citation
from warden.domain.incidents import Category, Fallback, Incident, Outcome, Relation, Stage, Verification
from warden.domain.pull_requests import PullRequest, RehearsalCheck
from warden.investigation.timeline_rows import ChangeRow, rows_of, timestamp
from warden.proposals.restart_advice import restart_command


class Cause(BaseModel):
    summary: str
    commit: str | None
    category: Category | None
    model_explanation: str | None


class Evidence(BaseModel):
    source: str
    quote: str
    flagged: bool = Field(False, exclude_if=lambda flagged: not flagged)  # it reads like an instruction


class Suggested(BaseModel):
    commit: str
    change: str


class PathStep(BaseModel):
    object: str
    relation: Relation | None  # how the step before leads to it
    health: Literal["failing", "well", "unknown"]  # at the diagnosis
    detail: str


class Cost(BaseModel):
    tool_calls: int
    denials: int
    model_calls: int
    tokens: int  # input, output and thinking
    input_tokens: int
    cached_tokens: int  # a part of the input
    output_tokens: int
    thinking_tokens: int
    estimated: bool
    cost_usd: float | None  # None where a model's price is unknown, which is not zero
    seconds: float

    @property
    def spending(self) -> str:
        about = "about " if self.estimated else ""
        cost = "an unknown cost" if self.cost_usd is None else f"{about}${self.cost_usd:.4f}"
        return f"{about}{self.tokens} tokens, {cost}"


class Check(BaseModel):
    summary: str | None
    evidence: list[Citation]
    read_at: str | None
    remaining: list[str]


class Remembered(BaseModel):
    belief: str
    rank: Rank
    headline: str
    text: str


class Corrects(BaseModel):
    incident: str
    fact: str
    pull_request: PullRequest | None
    affected: list[str]
    after: list[str]


class Receipt(BaseModel):
    digest: str


class Report(BaseModel):
    id: str
    opened: str
    estate: str
    engine: str
    evidence_kind: str
    workload: str | None
    stage: Stage
    outcome: Outcome | None
    failure: Failure | None
    fallback: Fallback | None
    cause: Cause
    evidence: list[Evidence]
    suggestion: Suggested | None
    path: list[PathStep]
    what_changed: list[ChangeRow]
    last_good: str | None
    onset: str | None
    not_checked: list[str]
    ruled_out: list[str]
    rivals: list[str]
    warnings: list[str]
    remembered: list[Remembered]
    next_command: str | None
    mitigation: bool
    diff: str | None
    readable_diff: str | None
    rendered_change: list[str]
    consequence: Consequence | None
    undo: str | None
    pull_request: PullRequest | None
    rehearsal: RehearsalCheck | None
    verification: Check | None
    revert: PullRequest | None
    replanned: str | None
    setback: str | None
    refuted: PullRequest | None
    corrects: Corrects | None
    usage: Cost
    receipt: Receipt | None


def report(incident: Incident) -> Report:
    diagnosis, seen, usage = incident.diagnosis, incident.verification, incident.usage
    commit = diagnosis.commit if diagnosis else None
    idea = diagnosis.suggestion if diagnosis else None
    return Report(
        id=incident.id,
        opened=incident.opened.isoformat(timespec="seconds"),
        estate=incident.estate,
        engine=incident.engine,
        evidence_kind=incident.evidence_kind,
        workload=str(incident.workload) if incident.workload else None,
        stage=incident.stage,
        outcome=incident.outcome,
        failure=incident.failure,
        fallback=incident.fallback,
        cause=Cause(
            summary=incident.summary,
            commit=commit.sha if commit else None,
            category=diagnosis.category if diagnosis else None,
            model_explanation=diagnosis.explanation if diagnosis else None,
        ),
        evidence=_evidence(incident),
        suggestion=Suggested(commit=idea.commit.sha, change=idea.change) if idea else None,
        path=[
            PathStep(object=str(hop.ref), relation=hop.relation, health=hop.health, detail=hop.detail)
            for hop in (diagnosis.path if diagnosis else ())
        ],
        what_changed=rows_of(diagnosis),
        last_good=timestamp(diagnosis.last_good) if diagnosis else None,
        onset=timestamp(diagnosis.onset) if diagnosis else None,
        not_checked=list(diagnosis.not_checked) if diagnosis else [],
        ruled_out=list(diagnosis.ruled_out) if diagnosis else [],
        rivals=list(diagnosis.rivals) if diagnosis else [],
        warnings=list(incident.warnings),
        remembered=[
            Remembered(belief=each.id, rank=each.rank, headline=each.headline, text=each.text)
            for each in incident.remembered
        ],
        next_command=next_command(incident),
        mitigation=bool(incident.diff and diagnosis and diagnosis.fix and diagnosis.fix.kind == "mitigation"),
        diff=incident.diff,
        readable_diff=incident.readable_diff,
        rendered_change=[f"{delta.ref}: {delta}" for delta in incident.patched],
        consequence=incident.consequence,
        undo=incident.offer.undo if incident.offer else None,
        pull_request=incident.pull_request,
        rehearsal=incident.offer.rehearsal if incident.offer else None,
        verification=_check(seen) if seen else None,
        revert=incident.revert,
        replanned=incident.replanned,
        setback=incident.setback.reason if incident.setback else None,
        refuted=incident.refuted.pull_request if incident.refuted else None,
        corrects=_corrects(incident.correction) if incident.correction else None,
        receipt=Receipt(digest=incident.receipt) if incident.receipt else None,
        usage=Cost(
            tool_calls=usage.tool_calls,
            denials=usage.denials,
            model_calls=usage.model_calls,
            tokens=usage.tokens,
            input_tokens=usage.input_tokens,
            cached_tokens=usage.cached_tokens,
            output_tokens=usage.output_tokens,
            thinking_tokens=usage.thinking_tokens,
            estimated=bool(usage.estimated_calls),
            cost_usd=usage.cost_usd,
            seconds=round(usage.seconds, 2),
        ),
    )


def next_command(incident: Incident) -> str | None:
    diagnosis, seen = incident.diagnosis, incident.verification
    commit = diagnosis.commit if diagnosis else None
    command = diagnosis.next_command if diagnosis else None
    if seen:  # after a merge, the diagnosis's advice is out of date
        command = seen.next_command
    command = revert_command_in(incident.reason) or command
    if incident.outcome is Outcome.PROPOSED and incident.consequence and not seen:
        command = restart_command(incident, incident.consequence.restarts) or command
    if commit and not command and not seen and incident.outcome is Outcome.ESCALATED:
        command = f"git show {commit.short}"
    return command


def _evidence(incident: Incident) -> list[Evidence]:
    cited = incident.diagnosis.evidence if incident.diagnosis else ()
    hits = [each.quote for each in incident.flagged]
    others = [each for each in incident.flagged if not any(each.quote in c.quote for c in cited)]
    return [
        Evidence(source=each.source, quote=each.quote, flagged=any(hit in each.quote for hit in hits))
        for each in (*cited, *others)
    ]


def _corrects(correction: Correction) -> Corrects:
    return Corrects(
        incident=correction.incident,
        fact=correction.fact.id,
        pull_request=correction.pull_request,
        affected=list(map(str, correction.affected)),
        after=list(correction.after),
    )


def _check(seen: Verification) -> Check:
    return Check(
        summary=seen.summary,
        evidence=list(seen.evidence),
        read_at=seen.looked.isoformat(timespec="seconds") if seen.looked else None,
        remaining=list(map(str, seen.remaining)),
    )
