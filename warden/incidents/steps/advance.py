"""Takes one step of an incident, and deals with all that steps have in common.

A step only has to return the next incident, or raise. Here its errors become an escalation, a hand-over to
the fallback engine or an interruption, what it used is added up, and a new outcome goes into the ledger.
"""

import time
from collections.abc import Callable
from dataclasses import asdict, replace

from warden.domain.alerts import Alert, Subject
from warden.domain.corrections import Correction
from warden.domain.errors import (
    BudgetExhausted,
    ClusterError,
    Declined,
    ForgeError,
    LeaseLost,
    ModelError,
    ModelUnavailable,
    ReadDenied,
    RenderError,
    RepositoryError,
    WardenError,
)
from warden.domain.incidents import (
    WAITING,
    Diagnosis,
    Fallback,
    Incident,
    Offer,
    Outcome,
    Stage,
    Verification,
)
from warden.domain.objects import Ref
from warden.domain.pull_requests import PullRequest
from warden.incidents.fleet import Fleet
from warden.incidents.pull_requests.openings import OPENINGS
from warden.incidents.steps.await_merge import await_fix, await_revert
from warden.incidents.steps.context import StepContext
from warden.incidents.steps.correct import correct
from warden.incidents.steps.diagnose import diagnose
from warden.incidents.steps.remediate import remediate
from warden.incidents.steps.revert import revert
from warden.incidents.steps.triage import triage
from warden.incidents.steps.verify import verify
from warden.ledger import actors


class Interrupted(WardenError):
    """A step didn't finish. The incident is where it was, with what the step had used."""

    def __init__(self, cause: WardenError, incident: Incident) -> None:
        super().__init__(*cause.args)
        self.cause, self.incident = cause, incident

    @property
    def may_pass(self) -> bool:
        """Whether an outside system is down, so that trying again can help."""
        is_outside = isinstance(self.cause, ClusterError | ForgeError | RepositoryError | ModelUnavailable)
        return is_outside and not isinstance(self.cause, ReadDenied | RenderError)


def advance(fleet: Fleet, incident: Incident, renew_lease: Callable[[], None] = lambda: None) -> Incident:
    """Takes one step, which the caller stores. `renew_lease` raises if the caller has lost the incident."""
    engine = fleet.fallback if incident.fallback and fleet.fallback else fleet.engine
    # `engine` names what made the diagnosis, since the later steps only carry that out.
    if incident.stage in (Stage.TRIAGE, Stage.DIAGNOSE):
        incident = replace(incident, engine=engine.name)
    incident = replace(incident, failure=None)
    context = StepContext(fleet, fleet.estates[incident.estate], engine, incident, renew_lease)
    started = time.monotonic()
    try:
        after = _settle_opening(context) or _take_step(context)
    except (BudgetExhausted, Declined) as error:
        after = incident.closed(Outcome.ESCALATED, str(error))
    except LeaseLost:
        raise
    except ModelError as error:
        spent = context.with_usage(incident, time.monotonic() - started)
        if context.may_fall_back:
            return advance(fleet, _handed_to_fallback(fleet, spent, error), renew_lease)
        raise Interrupted(error, replace(spent, failure=error.failure)) from error
    except WardenError as error:
        raise Interrupted(error, context.with_usage(incident)) from error
    # An incident's time is that of its work, and polling for a merge or a recovery is none.
    seconds = 0 if incident.stage in WAITING else time.monotonic() - started
    after = fleet.watch.after_step(fleet, context.with_usage(after, seconds), renew_lease)
    if not after.news_since(incident) and after.stage is not Stage.CLOSED:
        return after
    renew_lease()
    return fleet.record_outcome(after)


def _take_step(context: StepContext) -> Incident:
    match context.incident:
        case Incident(stage=Stage.TRIAGE):
            return triage(context)
        case Incident(stage=Stage.DIAGNOSE, alert=Alert(subject=Subject() as subject)):
            return diagnose(context, subject)
        case Incident(stage=Stage.REMEDIATE):
            return remediate(context)
        case Incident(stage=Stage.AWAIT_MERGE, pull_request=PullRequest() as fix, offer=Offer() as offer):
            return await_fix(context, fix, offer)
        case Incident(
            stage=Stage.VERIFY,
            revert=PullRequest(state="open") as opened,
            verification=Verification() as seen,
        ):
            return await_revert(context, opened, seen)
        case Incident(
            stage=Stage.VERIFY, pull_request=PullRequest() as fix, verification=Verification() as seen
        ):
            return verify(context, fix, seen)
        # A correction starts with these two instead, and its revert then awaits a merge like any fix.
        case Incident(stage=Stage.CORRECT, correction=Correction() as late, diagnosis=Diagnosis() as found):
            return correct(context, late, found)
        case Incident(
            stage=Stage.REVERT,
            correction=Correction(pull_request=PullRequest() as merged) as late,
            diagnosis=Diagnosis() as found,
            workload=Ref() as workload,
        ):
            return revert(context, late, merged, found, workload)
    raise ValueError(f"{context.incident.id} lacks what the {context.incident.stage} step needs")


def _settle_opening(context: StepContext) -> Incident | None:
    """The result of a step that opened a pull request, and was cut short before that was stored."""
    store, incident = context.fleet.store, context.incident
    opening = OPENINGS.get(store, incident.id)
    if opening is None:
        return None
    if opening.is_known_to(incident):
        OPENINGS.remove(store, incident.id)
        return None
    return context.writer.settle(opening)


def _handed_to_fallback(fleet: Fleet, incident: Incident, error: ModelError) -> Incident:
    fallback = Fallback(
        engine=fleet.engine.name, stage=incident.stage, failure=error.failure, reason=str(error)
    )
    fleet.ledger.append(incident.id, actor=actors.FLEET, kind="fallback", body=asdict(fallback))
    return replace(incident, fallback=fallback)
