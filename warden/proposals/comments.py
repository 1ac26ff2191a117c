"""The comments that Warden writes on a pull request after it has opened it.

Whoever merged a fix looks there for the result, so each later outcome becomes a comment. The outbox delivers
them, on a channel of their own.
"""

from collections.abc import Sequence

from warden.domain.incidents import Incident, Outcome, Stage
from warden.domain.pull_requests import RehearsalCheck
from warden.proposals.markdown import code, paragraphs
from warden.proposals.pull_requests import recorded_mark
from warden.proposals.reports import report

FORGE_CHANNEL = "forge"


def is_for_the_pull_request(before: Incident, after: Incident) -> bool:
    """Whether a step has an outcome to comment on. The proposal isn't one, since the body says it."""
    return bool(after.pull_request) and after.news_since(before) not in (None, Outcome.PROPOSED)


def outcome_comment(incident: Incident, outcome: Outcome) -> str:
    """The comment for an incident's new outcome, with a summary of the receipt once there is one."""
    seen, is_new_revert = incident.verification, outcome is Outcome.REVERT_PROPOSED
    reading = code(seen.summary) if seen and seen.summary else code(str(incident.workload))
    return paragraphs(
        f"**{outcome.replace('_', ' ').capitalize()}.** {reading}{recorded_mark(incident)}",
        code(incident.reason) if incident.reason else "",
        f"**Warning:** {code(str(incident.fallback))}" if incident.fallback else "",
        f"Run {code(seen.next_command)}" if seen and seen.next_command else "",
        f"#{incident.revert.number} takes the change back." if incident.revert and is_new_revert else "",
        _receipt(incident) if incident.receipt else "",
    )


def correction_comment(before: Incident, after: Incident) -> str | None:
    """For the earlier pull request: the correction, and then what became of its revert."""
    correction = after.correction
    if not (correction and correction.pull_request) or before.stage is after.stage:
        return None
    if before.stage is Stage.CORRECT and correction.disclosure:
        # A withdrawal has said it all, in the note that closed the pull request.
        if after.outcome is Outcome.WITHDRAWN:
            return None
        return correction_note(after.id, correction.disclosure)
    if before.stage is Stage.REVERT and after.pull_request:
        return f"#{after.pull_request.number} takes this back."
    if before.stage is Stage.REVERT and after.reason:
        return f"**Not taken back by Warden.** {code(after.reason)}"
    return None


def correction_note(incident_id: str, disclosure: Sequence[str]) -> str:
    rows = "\n".join(f"- {code(sentence)}" for sentence in disclosure)
    return paragraphs("**Correction.**", rows, f"Incident {code(incident_id)}.")


def withdrawal_note(ending: str) -> str:
    return f"**No longer needed.** {code(ending)} If the fault comes back, Warden opens a new pull request."


def needless_revert_note(ending: str) -> str:
    return f"**No longer needed.** {code(ending)}"


def refutation_note(check: RehearsalCheck) -> str:
    return f"**The rehearsal didn't heal,** so Warden takes this back. {code(check.summary)}"


def _receipt(incident: Incident) -> str:
    shown, pull_request, seen = report(incident), incident.pull_request, incident.verification
    usage = shown.usage
    rows = [
        f"Alert: {code(incident.alert.name or incident.alert.key)}, at {incident.opened:%d %b %H:%M} UTC",
        pull_request and pull_request.merged_by and f"Merged by {code(pull_request.merged_by)}",
        seen and seen.looked and f"Last reading: {seen.looked:%d %b %H:%M} UTC",
        f"{usage.tool_calls} tool calls, {usage.denials} denied, {usage.spending}",
        f"SHA-256 of {code(f'warden receipt {incident.id}')}: {code(str(incident.receipt))}",
    ]
    return "**Receipt**\n" + "\n".join(f"- {row}" for row in rows if row)
