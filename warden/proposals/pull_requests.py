"""Writes the title, body and commit message of a fix, a revert or a correction.

The reader may be on a phone at night. So the cause, the changed lines, the proof and the undo come first, and
the details are folded away below. Code writes every word, and untrusted text appears only as code.
"""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from warden.comparison.text_diffs import readable_diff
from warden.diagnosis.mitigation import MITIGATION_MARK
from warden.diagnosis.remedies import REVERT_MARK
from warden.domain.changes import Delta, shown
from warden.domain.consequences import Consequence, Ruling
from warden.domain.corrections import Correction
from warden.domain.evidence import Citation
from warden.domain.incidents import Diagnosis, Incident, Verification
from warden.domain.objects import WORKLOAD_KINDS
from warden.domain.patches import Patch
from warden.domain.pull_requests import (
    BRANCH_PREFIX,
    SYMPTOM_TRAILER,
    WORKLOAD_TRAILER,
    Proposal,
    PullRequest,
    RehearsalCheck,
)
from warden.gitops.git.repository import Repository
from warden.investigation import timeline_rows
from warden.investigation.estate import Estate
from warden.proposals.markdown import block, code, paragraphs, plain, section
from warden.proposals.restart_advice import manual_restarts
from warden.proposals.update_bots import update_bot_advice

REHEARSAL_AWAITED = "**Rehearsal:** its verdict follows in a comment."
_SHORT_CHANGE = 40
_LINES_SHOWN = 6
_GAPS_SHOWN = 5
_WHAT_IT_DOES = {
    "restore": "restores the last good value",
    "correction": "points it at what the cluster has",
    "mitigation": "**a mitigation, not a cure.** It raises the limit by one bounded step",
}
_REHEARSED = {
    "healed": "failed before, healthy after.",
    "not_healed": "**it still failed.**",
    "inconclusive": "inconclusive.",
}


@dataclass(frozen=True, kw_only=True)
class Terms:
    """The estate's settings that shape a pull request. Unlike an `Estate`, they hold no cluster client."""

    repository: Repository
    approver: str | None
    rehearses: bool


def terms_of(estate: Estate) -> Terms:
    return Terms(repository=estate.gitops.repository, approver=estate.approver, rehearses=estate.rehearses)


def fix_proposal(
    incident: Incident, patch: Patch, consequence: Consequence, terms: Terms, branch: str
) -> Proposal:
    """The cause, the change, the proof and the undo come first, to fit one screen."""
    diagnosis, workload = incident.plan.diagnosis, incident.plan.workload
    fix, commit = incident.plan.fix, diagnosis.commit
    places = ", ".join(code(f"{file.path}:{file.line}") for file in patch.files)
    cause = code(diagnosis.summary)
    if commit:
        cause = f"{commit.sha[:10]} by {code(commit.author)}, {commit.time:%d %b %H:%M} UTC."
    quote = diagnosis.evidence[0].quote if diagnosis.evidence else ""
    refuted = incident.refuted
    undone = timeline_rows.undone_together(diagnosis)
    action = _WHAT_IT_DOES[fix.kind]
    if undone:  # no one commit is known to be the cause
        cause, action = f"one or more of {len(undone)} changes.", "goes back to the last good state"
    quoted = code(shown(quote, 120)) if quote else ""
    rehearsal = REHEARSAL_AWAITED if terms.rehearses else ""
    unchecked = "admission policies" if terms.rehearses else "admission policies, a rehearsal"
    body = paragraphs(
        *(f"**Warning:** {code(warning)}" for warning in incident.warnings),
        _why_a_draft(consequence, terms),
        f"**Cause:** {cause} {quoted}",
        _undone(undone),
        _changed_lines(patch),
        f"**Proof:** {_checked(patch)} {rehearsal}",
        f"**Undo:** revert this. {_undo(patch)}",
        f"**Failing:** {code(str(workload))}, at {incident.opened:%H:%M} UTC ({diagnosis.failing})."
        f"{recorded_mark(incident)}",
        f"**Fix:** {action}, in {places}.{_reach(consequence)}{_restarts(patch, incident)}",
        *_manual_restarts(patch, incident),
        *(f"**Also:** {code(reason)}" for reason in consequence.reasons[1:]),
        *update_bot_advice(patch),
        *(f"**Before:** {each.headline}: {code(shown(each.text, 200))}" for each in incident.remembered),
        f"**Second try:** #{refuted.pull_request.number} didn't heal its rehearsal." if refuted else "",
        f"**Not checked:** {unchecked}.{_gaps(diagnosis.not_checked)}",
        "**After the merge:** your pipeline applies it, and Warden reports back here.",
        section("Diagnosis", _wrapped(diagnosis.summary)),
        section("Evidence", _quoted(diagnosis.evidence)),
        section("What changed", _timeline(diagnosis)),
        section("Rendered change", [f"{delta.ref}: {delta}" for delta in patch.deltas]),
        section("The undo", _without_context(patch.undo.readable_diff) if patch.undo else [], "diff"),
        section("Ruled out", () if diagnosis.what_changed else diagnosis.ruled_out),
        f"Incident {code(incident.id)}, engine {code(incident.engine)}, tier {consequence.tier}, "
        f"{incident.usage.tokens} tokens.",
    )
    title = f"{MITIGATION_MARK if fix.kind == 'mitigation' else 'Fix'} {_headline(patch.deltas)}"
    trailers = {
        WORKLOAD_TRAILER: str(workload) if workload.kind in WORKLOAD_KINDS else "",
        SYMPTOM_TRAILER: ", ".join(diagnosis.symptoms),
        "Warden-Inspected": ", ".join(f"{e.ref}={e.version}" for e in diagnosis.inspected if e.version),
    }
    message = paragraphs(title, "\n".join(f"{key}: {plain(text)}" for key, text in trailers.items() if text))
    return replace(_proposal(branch, title, body, patch, consequence, terms), commit_message=message)


def revert_proposal(
    incident: Incident,
    fix: PullRequest,
    seen: Verification,
    patch: Patch,
    consequence: Consequence,
    terms: Terms,
) -> Proposal:
    body = paragraphs(
        _why_a_draft(consequence, terms),
        f"The change from #{fix.number} is live, and didn't help.{recorded_mark(incident)}",
        f"**Now:** {code(str(seen.summary))}",
        "**This takes it back.** The fault is still there either way, so a person should look.",
        _changed_lines(patch),
        *_manual_restarts(patch, incident),
        section("Evidence", _quoted(seen.evidence)),
        f"Incident {code(incident.id)}.",
    )
    branch = f"{BRANCH_PREFIX}revert-{fix.branch.removeprefix(BRANCH_PREFIX)}"
    return _proposal(branch, f"{REVERT_MARK} {_headline(patch.deltas)}", body, patch, consequence, terms)


def correction_proposal(
    incident: Incident,
    correction: Correction,
    merged: PullRequest,
    grounds: str,
    patch: Patch,
    consequence: Consequence,
    terms: Terms,
) -> Proposal:
    body = paragraphs(
        _why_a_draft(consequence, terms),
        f"**This takes back #{merged.number}.** {code(str(correction.fact))}{recorded_mark(incident)}",
        _changed_lines(patch),
        f"**Why the fault should stay away:** {code(grounds)}",
        f"**Proof:** {_checked(patch)}{_reach(consequence)}{_restarts(patch, incident)}",
        *_manual_restarts(patch, incident),
        *(f"**Also:** {code(reason)}" for reason in consequence.reasons[1:]),
        "**After the merge:** your pipeline applies it, and Warden reports back here. "
        "Any revert that waits for this one is opened then.",
        section("What was disclosed", _wrapped(*correction.disclosure)),
        f"Incident {code(incident.id)}, which corrects {code(correction.incident)}.",
    )
    branch, title = f"{BRANCH_PREFIX}revert-{incident.id}", f"{REVERT_MARK} {_headline(patch.deltas)}"
    return _proposal(branch, title, body, patch, consequence, terms)


def rehearsal_comment(check: RehearsalCheck, commit: str) -> str:
    detail = "" if check.verdict == "healed" else f" {code(check.summary)}"
    return f"**Rehearsal** of {commit[:7]}: {_REHEARSED[check.verdict]}{detail}"


def recorded_mark(incident: Incident) -> str:
    return " (From a recorded snapshot.)" if incident.evidence_kind == "recorded" else ""


def _proposal(
    branch: str, title: str, body: str, patch: Patch, consequence: Consequence, terms: Terms
) -> Proposal:
    is_gated = consequence.ruling is not Ruling.ALLOW
    return Proposal(
        branch=branch,
        base_branch=terms.repository.branch(),
        base_commit=patch.base_commit,
        title=title,
        body=body,
        commit_message=title,
        files={file.path: file.after for file in patch.files},
        new_files={file.path: file.mode for file in patch.files if file.status == "added"},
        is_draft=is_gated,
        reviewer=terms.approver if is_gated else None,
    )


def _why_a_draft(consequence: Consequence, terms: Terms) -> str:
    if consequence.ruling is Ruling.ALLOW:
        return ""
    who = f"for {code(terms.approver)}" if terms.approver else "with no `approver` set"
    return f"**Draft ({consequence.tier}), {who}:** {code(consequence.reasons[0])}"


def _undone(rows: Sequence[timeline_rows.ChangeRow]) -> str:
    items = [f"- {code(timeline_rows.origin(row))} {code(timeline_rows.change(row))}" for row in rows]
    return "\n".join(["**This undoes each of them:**", *items]) if items else ""


def _timeline(diagnosis: Diagnosis) -> list[str]:
    """Three short lines for each change, since a code block doesn't wrap on a phone."""
    ends = timeline_rows.timestamp(diagnosis.last_good), timeline_rows.timestamp(diagnosis.onset)
    lines = [window] if (window := timeline_rows.window(*ends)) else []
    for row in timeline_rows.rows_of(diagnosis):
        lines += [
            timeline_rows.origin(row),
            f"  {timeline_rows.change(row)}",
            f"  {timeline_rows.verdict(row)}",
        ]
    return lines


def _gaps(gaps: Sequence[str]) -> str:
    text = "".join(f" {code(shown(gap, 200))}" for gap in gaps[:_GAPS_SHOWN])
    return f"{text} And {len(gaps) - _GAPS_SHOWN} more." if len(gaps) > _GAPS_SHOWN else text


def _headline(deltas: Sequence[Delta]) -> str:
    # A rename is a removal and an addition. The title names what is added, since that is the fix.
    delta = next((each for each in deltas if each.new is not None), deltas[0])
    more = f", and {len(deltas) - 1} more" if len(deltas) > 1 else ""
    delta = _narrowed(delta) if len(str(delta)) > _SHORT_CHANGE else delta
    change = str(delta) if len(str(delta)) <= 100 else f"{delta.field} → {shown(delta.new, 50)}"
    if not delta.path:
        change = f"{delta.ref.kind} {'removed' if delta.new is None else 'restored'}"
    return plain(f"{delta.ref.namespace}/{delta.ref.name}: {change}{more}")[:200]


def _narrowed(delta: Delta) -> Delta:
    """Only the words that differ, so that a typo in a long address stands out."""
    if not (isinstance(delta.old, str) and isinstance(delta.new, str)):
        return delta
    old, new = (re.findall(r"[\w.-]+|.", value, re.DOTALL) for value in (delta.old, delta.new))
    for end in (0, -1):
        while min(len(old), len(new)) > 1 and old[end] == new[end]:
            del old[end], new[end]
    return replace(delta, old="".join(old), new="".join(new))


def _changed_lines(patch: Patch) -> str:
    """The diff's added and removed lines, dedented so that they fit a phone's screen."""
    rows = [
        row
        for row in readable_diff(patch).splitlines()
        if re.match(r'[-+](?!(--|\+\+) ("?[ab]/|/dev/null))', row)
    ]
    texts = textwrap.dedent("\n".join(row[1:] for row in rows)).split("\n")
    lines = [f"{row[0]} {text}" for row, text in zip(rows, texts, strict=False)]
    more = [f"  … and {len(lines) - _LINES_SHOWN} more"] if len(lines) > _LINES_SHOWN else []
    return block("diff", lines[:_LINES_SHOWN] + more)


def _without_context(diff: str) -> list[str]:
    """Only the changed lines. Those beside them may hold a secret that redaction doesn't recognise."""
    return [row for row in diff.splitlines() if row.startswith(("-", "+"))]


def _reach(consequence: Consequence) -> str:
    others = consequence.environments
    more = f" and {len(others) - 5} more" if len(others) > 5 else ""
    return f" **It also changes** {', '.join(map(code, others[:5]))}{more}." if others else ""


def _restarts(patch: Patch, incident: Incident) -> str:
    manual = {each.workload for each in manual_restarts(incident, patch.restarts)}
    names = ", ".join(code(each.workload.name) for each in patch.restarts if each.workload not in manual)
    return f" Restarts the pods of {names}." if names else ""


def _manual_restarts(patch: Patch, incident: Incident) -> list[str]:
    manual = manual_restarts(incident, patch.restarts)
    if not manual:
        return []
    reasons = " ".join(f"{code(each.workload.name)} {each.reason}." for each in manual[:_LINES_SHOWN])
    more = f" There are {len(manual) - _LINES_SHOWN} more." if len(manual) > _LINES_SHOWN else ""
    return [
        f"**Needs a restart by hand:** {reasons}{more} Once the merge is applied, run:",
        block("sh", [each.command for each in manual]),
    ]


def _checked(patch: Patch) -> str:
    if patch.is_unrendered:
        return "only the declaration was checked. With no render, privilege and deletions weren't."
    return "the render changes this and nothing else."


def _undo(patch: Patch) -> str:
    return f"Proven to restore the {'declaration' if patch.is_unrendered else 'render'}."


def _wrapped(*texts: str) -> list[str]:
    return [
        r for text in texts for r in textwrap.wrap(text, 72, break_long_words=False, break_on_hyphens=False)
    ]


def _quoted(citations: Sequence[Citation]) -> list[str]:
    return [f"{citation.source}\n  {citation.quote}" for citation in citations]
