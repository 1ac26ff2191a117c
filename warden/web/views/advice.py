"""What a person should do about an incident: one sentence, and its button or command."""

from datetime import datetime

from pydantic import BaseModel

from warden.common.revert_command import revert_command_in
from warden.diagnosis.escalation import kubectl, target
from warden.diagnosis.health.recovery import State
from warden.domain.consequences import Ruling
from warden.domain.incidents import Category, Incident, Outcome, Stage
from warden.domain.pull_requests import PullRequest
from warden.investigation.alert_groups import OUTAGE
from warden.oversight.needs import is_known_only_by_alert
from warden.proposals.reports import next_command
from warden.proposals.restart_advice import restart_command

_ESCALATIONS = {
    Category.COMMIT: "Undo the change that broke {name} by hand, since Warden couldn't propose that.",
    Category.HYPOTHESIS: "Check the change that a model suspects, and undo it by hand if it broke {name}.",
    Category.OUTGROWN: "Give {name} more memory by hand, since Warden couldn't propose that.",
    Category.NEEDS_PERSON: "Decide how to mend {name}, since the fix is not one that Warden may make.",
    Category.AMBIGUOUS: "Check the suspected changes, since the evidence doesn't show what broke {name}.",
    Category.DRIFT: "Look at the edit by hand that broke {name}, and undo it unless it was meant.",
    Category.UNAPPLIED: "Deploy what is in git, which already holds the fix for {name}.",
    Category.OUTSIDE: "Check the dependency that {name} can't use, which is outside Warden's reach.",
    Category.NODE: "Check the node, since the fault lies there.",
    Category.SECRET: "Check the Secret or credential that {name} needs.",
    Category.LEAK: "Look for a memory leak in {name}, whose limit has been raised before.",
    Category.PERMISSIONS: "Look into {name} yourself, or give Warden the access that it was denied.",
    Category.STUCK: "Release what holds {name} up, since it won't move on by itself.",
    Category.LATE_FACT: "Read this correction, and review what the earlier incident changed.",
}
_UNEXPLAINED = "Look into {name} yourself, since Warden found no cause."
_ENDINGS: dict[Outcome | None, str] = {
    Outcome.RECOVERED: "Nothing to do: the change is merged, and {name} is healthy with it.",
    Outcome.REVERTED: "Nothing to do: the revert is merged, and {name} is healthy with it.",
    Outcome.NO_ACTION: "Nothing to do: Warden found nothing to fix.",
    Outcome.DISMISSED: "Nothing to do here: Warden dismissed the alert.",
    Outcome.WITHDRAWN: "Nothing to do here: Warden has withdrawn its pull request.",
    Outcome.OVERTAKEN: "Nothing to do here: another change has replaced Warden's.",
}


class Button(BaseModel):
    text: str
    url: str  # a pull request's. The local forge's is a `file:` address


class Advice(BaseModel):
    sentence: str
    needs_person: bool = True
    button: Button | None = None
    patch_file: str | None = None  # the name under which the commands expect the incident's `diff`
    commands: list[str] = []  # in the order in which to run them


def advice_of(incident: Incident, *, is_halted: bool = False, recovered: datetime | None = None) -> Advice:
    """`recovered` is when the workload was seen to be healthy after the incident had closed, if it was."""
    name = incident.workload.name if incident.workload else "what the alert is about"
    if incident.setback and incident.setback.is_reported and incident.stage is not Stage.CLOSED:
        sentence = "Find out what holds Warden up, since this incident can't go on until that is mended."
        return Advice(sentence=sentence, commands=["warden doctor"])
    pull_request = incident.followed
    is_offered = incident.outcome in (Outcome.PROPOSED, Outcome.REVERT_PROPOSED)
    if pull_request and pull_request.state == "open" and is_offered and not recovered:
        if incident.revert:
            return _review_revert(incident, pull_request)
        return _review_fix(incident, pull_request, name)
    if incident.stage is Stage.CLOSED:
        return _once_closed(incident, name, recovered)
    return _while_open(incident, name, is_halted)


def advice_once_ended(incident: Incident) -> Advice:
    """For a closed incident whose fault has ended in a way that no reading of its workload shows."""
    if incident.situation == OUTAGE:
        return _nothing("Nothing to do here: the cluster has answered since.")
    if is_known_only_by_alert(incident):
        return _nothing("Nothing to do here: the alert has been resolved since.")
    return _nothing("Nothing to do here: the fault has ended since.")


def advice_once_replaced() -> Advice:
    return _nothing("Nothing to do here: a later incident has taken over.")


def patch_file(incident_id: str) -> str:
    return f"warden-{incident_id}.patch"


def _review_fix(incident: Incident, pull_request: PullRequest, name: str) -> Advice:
    called, button = f"pull request #{pull_request.number}", _button("pull request", pull_request)
    offer, fix = incident.offer, incident.diagnosis.fix if incident.diagnosis else None
    lull = offer.lull if offer else None
    if offer and offer.rehearsal and offer.rehearsal.verdict == "not_healed" and not incident.is_touched:
        return Advice(sentence=f"Don't merge {called}, which failed its rehearsal.", button=button)
    if lull and lull.ending:
        return Advice(sentence=f"Don't merge {called} for {name}, which no longer needs it.", button=button)
    if lull and lull.is_only_in_git:
        sentence = f"Review and merge {called}, or the next deploy will break {name} again."
        return Advice(sentence=sentence, button=button)
    if lull:
        sentence = f"Check whether {called} is still needed, since {name} shows no failure for now."
        return Advice(sentence=sentence, button=button)

    if incident.correction:
        purpose = "takes back an earlier fix"
    elif fix and fix.kind == "mitigation":
        purpose = "raises a memory limit"
    else:
        purpose = f"may mend {name}" if fix and fix.doubt else f"should mend {name}"
    sentence = f"Review and merge {called}, which {purpose}"
    if pull_request.draft:
        sentence = f"Decide whether to merge draft {called}, which {purpose}"
    if restart := _restart(incident):
        sentence += ", and run this once it is deployed"
    return Advice(sentence=f"{sentence}.", button=button, commands=restart)


def _review_revert(incident: Incident, revert: PullRequest) -> Advice:
    if incident.verification and incident.verification.ending:
        sentence = f"Don't merge revert #{revert.number}, which is no longer needed."
    elif revert.draft:
        sentence = f"Decide whether to merge draft revert #{revert.number}, which takes the fix back."
    else:
        sentence = f"Review and merge revert #{revert.number}, since the fix didn't end the failure."
    return Advice(sentence=sentence, button=_button("revert", revert))


def _while_open(incident: Incident, name: str, is_halted: bool) -> Advice:
    change = "revert" if incident.is_reverted or incident.correction else "fix"
    if incident.outcome is Outcome.NOT_APPLIED:
        if incident.verification and incident.verification.replacement:
            return Advice(sentence=f"See that the commit which replaced the merged {change} gets deployed.")
        merged = incident.revert if incident.is_reverted else incident.pull_request
        return Advice(
            sentence=f"Deploy the merged {change}, or find out why your pipeline hasn't.",
            button=_button("pull request", merged) if merged else None,
            commands=_commands(incident),
        )
    if incident.outcome is Outcome.AWAITING_RESTART:
        sentence = f"Restart the pods, since none has started with the merged {change}."
        return Advice(sentence=sentence, commands=_commands(incident))
    if is_halted:
        sentence = "Resume Warden once that is safe, since this incident can't go on while it is halted."
        return Advice(sentence=sentence, commands=["warden resume"])
    if incident.setback:
        return _nothing("Nothing to do yet: a step failed, and Warden will try it again.")
    if incident.verification and (incident.verification.reading or "").startswith(State.NOT_LIVE):
        return _nothing(f"Nothing to do yet: Warden is waiting for the merged {change} to be deployed.")
    if incident.stage is Stage.VERIFY:
        return _nothing(f"Nothing to do yet: Warden is checking {name} with the merged {change}.")
    return _nothing("Nothing to do yet: Warden is working on it.")


def _once_closed(incident: Incident, name: str, recovered: datetime | None) -> Advice:
    if incident.outcome in _ENDINGS:
        if incident.diagnosis and incident.diagnosis.category is Category.ROLLING_OUT:
            sentence = f"Nothing to do yet: {name} is rolling out, and is within its deadline."
            return Advice(sentence=sentence, needs_person=False, commands=_commands(incident))
        return _nothing(_ENDINGS[incident.outcome].format(name=name))
    if incident.outcome is Outcome.PROPOSED and incident.diff and not incident.pull_request:
        return _apply_by_hand(incident, name, recovered)
    if incident.outcome is Outcome.PARTLY_RECOVERED and incident.verification:
        remaining = ", ".join(each.name for each in incident.verification.remaining) or name
        sentence = f"Look into {remaining}, which the fix didn't mend."
        return Advice(sentence=sentence, commands=_commands(incident))
    # These two are about what Warden did, so the workload's health doesn't settle them.
    if incident.signs and incident.outcome is Outcome.ESCALATED:
        sentence = "Check this incident's evidence and any change that it made: Warden may have been misled."
        return Advice(sentence=sentence)
    if incident.correction:
        return Advice(sentence=_ESCALATIONS[Category.LATE_FACT], commands=_commands(incident))
    if recovered:
        return _nothing(f"Nothing to do here: {name} has recovered since.")
    if incident.outcome is Outcome.EXPIRED:
        return _once_expired(incident, name)
    if incident.situation == OUTAGE:
        sentence = "Find out why Warden can't use the cluster, whose alerts wait until it can."
        return Advice(sentence=sentence, commands=["warden doctor"])
    if incident.outcome is Outcome.FAILED:
        sentence = f"Look into {name} yourself, and then find out why Warden couldn't finish."
        return Advice(sentence=sentence, commands=["warden doctor"])
    if incident.outcome is Outcome.REJECTED and incident.pull_request:
        sentence = f"Mend {name} another way, since Warden's fix was closed without a merge."
        return Advice(sentence=sentence, button=_button("pull request", incident.pull_request))
    commands, workload = _commands(incident), incident.workload
    if workload and not commands:
        commands = [kubectl(workload, f"describe {target(workload)}")]
    return Advice(sentence=_escalation(incident).format(name=name), commands=commands)


def _once_expired(incident: Incident, name: str) -> Advice:
    if incident.verification or (incident.offer and incident.offer.lull):
        return _nothing("Nothing to do here: Warden no longer follows this fix.")
    return Advice(
        sentence=f"Look into {name} yourself, since this incident expired with its fault unmended.",
        button=_button("pull request", incident.pull_request) if incident.pull_request else None,
    )


def _apply_by_hand(incident: Incident, name: str, recovered: datetime | None) -> Advice:
    file, restart = patch_file(incident.id), _restart(incident)
    is_draft = incident.consequence and incident.consequence.ruling is Ruling.GATE
    sentence = "Apply this patch to the repository and commit it"
    if is_draft:
        sentence = "Read why this patch is only a draft before you apply and commit it"
    if recovered:  # it may have been rolled back by hand
        sentence = f"Apply this patch only if git still holds the fault, since {name} has recovered"
    elif restart:
        sentence += ", and run the second command once it is deployed"
    elif not is_draft:
        sentence += ", since Warden opened no pull request"
    return Advice(
        sentence=f"{sentence}.",
        needs_person=not recovered,
        patch_file=file,
        commands=[f"git apply {file}", *restart],
    )


def _escalation(incident: Incident) -> str:
    if incident.verification:
        change = "the revert" if incident.is_reverted else "the fix"
        return f"Take over {{name}}, since Warden saw no recovery after {change} was merged."
    if incident.capped:
        return "Mend {name} by hand, since Warden has reached its cap on pull requests."
    if revert_command_in(incident.reason):
        return "Revert the commit that broke {name}, since no patch within Warden's limits undoes it."
    if incident.diagnosis is None:
        return "Look into {name} yourself, since Warden stopped before it had a diagnosis."
    return _ESCALATIONS.get(incident.diagnosis.category, _UNEXPLAINED)


def _nothing(sentence: str) -> Advice:
    return Advice(sentence=sentence, needs_person=False)


def _button(noun: str, pull_request: PullRequest) -> Button:
    return Button(text=f"Open {noun} #{pull_request.number}", url=pull_request.url)


def _commands(incident: Incident) -> list[str]:
    command = next_command(incident)
    return [command] if command else []


def _restart(incident: Incident) -> list[str]:
    command = restart_command(incident, incident.consequence.restarts) if incident.consequence else None
    return [command] if command else []
