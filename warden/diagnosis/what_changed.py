"""Builds the "what changed" table: the commits, rollouts and edits by hand around the start of a failure.

Each row is suspected, ruled out or not implicated, and says why. The table only reports the verdicts of
`ranking.py`, so that a person can check them and see what else was considered.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

from warden.comparison.objects import compare
from warden.diagnosis.declarations import Declared
from warden.diagnosis.drift import Drift
from warden.diagnosis.evidence.facts import Evidence, EvidenceKind
from warden.diagnosis.findings import Findings
from warden.diagnosis.graph.kinds.workload import revision_number
from warden.diagnosis.ranking import Assessment, Verdict
from warden.diagnosis.rollouts import rollouts_of
from warden.domain.changes import Change, shown
from warden.domain.evidence import Citation
from warden.domain.incidents import ChangeEvidence, Standing, TimelineEntry
from warden.domain.objects import Ref

MAX_ENTRIES = 20
_AROUND = timedelta(days=1)
_LEAST_COMMITS = 3
_MAX_ROLLOUTS = 3
MAX_EVIDENCE, LONGEST_EVIDENCE = 8, 300
# In the order in which they count, so that what is cut off matters least.
_STORED_KINDS: dict[EvidenceKind, Literal["against", "proof", "contrast", "hint"]] = {
    EvidenceKind.AGAINST: "against",
    EvidenceKind.PROOF: "proof",
    EvidenceKind.CONTRAST: "contrast",
    EvidenceKind.HINT: "hint",
}
_REFUTED = "undoing it didn't heal the rehearsal"


def what_changed(findings: Findings, suspected: list[Change], onset: datetime | None) -> list[TimelineEntry]:
    """Newest first."""
    if findings.since:
        return _every_change(findings, suspected, findings.since)
    since = (onset or findings.subject.state.now) - _AROUND
    nearby = [
        c
        for c in findings.changes
        if c in suspected or (_target(c) in findings.nearby and not _is_everyday(c))
    ]
    latest = list(dict.fromkeys(change.commit for change in nearby if change.commit))[:_LEAST_COMMITS]
    listed = [
        c for c in nearby if c in suspected or not c.commit or c.commit in latest or c.commit.time >= since
    ]
    entries = [_entry(findings, change, suspected) for change in listed[: 10 * MAX_ENTRIES]]
    entries += _rollouts(findings, suspected, since, _MAX_ROLLOUTS)
    kept = sorted(entries, key=lambda each: each.standing is not Standing.SUSPECTED)[:MAX_ENTRIES]
    return sorted(kept, key=lambda each: each.time or findings.subject.state.now, reverse=True)


def _every_change(findings: Findings, suspected: list[Change], since: datetime) -> list[TimelineEntry]:
    """Every change since a time, including those no longer in force.

    A suspect is listed however old it is.
    """
    entries = [
        _entry(findings, change, suspected)
        for change in findings.changes
        if change in suspected or (_target(change) in findings.nearby and not _is_everyday(change))
    ]
    in_force = {(change.commit, (change.origin or change.delta).place) for change in findings.changes}
    entries += [
        replace(_entry(findings, change, []), reason="it has been replaced since, or isn't applied")
        for change in (findings.history.changes if findings.history else ())
        if change.delta.ref in findings.nearby and (change.commit, change.delta.place) not in in_force
    ]
    entries += _rollouts(findings, suspected, since, None)
    now = findings.subject.state.now
    kept = [each for each in entries if each.standing is Standing.SUSPECTED or (each.time or now) >= since]
    return sorted(kept, key=lambda each: each.time or now, reverse=True)


def _target(change: Change) -> Ref:
    return change.workload if isinstance(change, Declared) else change.delta.ref


def _is_everyday(change: Change) -> bool:
    """An autoscaler's work, or a field that nothing shows a person to have set."""
    if not isinstance(change, Drift) or change.known_by == "manager":
        return False
    return change.known_by == "unknown" or change.delta.path == ("spec", "replicas")


def _entry(findings: Findings, change: Change, suspected: list[Change]) -> TimelineEntry:
    standing, reason = _standing(findings, change, suspected)
    entry = TimelineEntry(
        kind="edit",
        time=None,
        author=None,
        commit=None,
        target=change.delta.ref,
        change=str(change.delta),
        standing=standing,
        reason=reason,
        evidence=_evidence(findings, change, standing),
    )
    if isinstance(change, Drift):
        return replace(entry, time=change.time, author=change.client)
    if change.commit is None:
        return entry
    # Finding the author behind a merge takes more renders, so that is done only for suspects.
    commit = findings.author_of(change) if standing is Standing.SUSPECTED else change.commit
    return replace(entry, kind="commit", time=commit.time, author=commit.author, commit=commit.sha)


def _assessments(findings: Findings, change: Change) -> list[tuple[Verdict, Assessment]]:
    """One for each failure that the change could have caused, the deepest failures first."""
    verdicts = [findings.verdicts[each] for each in (*findings.deepest, *findings.symptoms)]
    return [(verdict, each) for verdict in verdicts for each in verdict.assessments if each.change is change]


def _evidence(findings: Findings, change: Change, standing: Standing) -> tuple[ChangeEvidence, ...]:
    """The evidence about the one failure that decided the change's standing.

    That a suspect didn't cause some other failure is no defence, so that evidence is left out.
    """
    if findings.is_refuted(change.origin or change.delta):
        return (ChangeEvidence(sort="against", reason=_REFUTED),)
    own = [assessment for _, assessment in _assessments(findings, change)]
    if standing is Standing.SUSPECTED:
        own = [each for each in own if each.evidence and not each.first(EvidenceKind.AGAINST)] or own
    if not own:
        return ()
    facts = sorted(own[0].evidence, key=lambda each: (list(_STORED_KINDS).index(each.kind), -each.weight))
    return tuple(dict.fromkeys(map(_stored, facts)))[:MAX_EVIDENCE]


def _stored(fact: Evidence) -> ChangeEvidence:
    cited = fact.citation
    return ChangeEvidence(
        sort=_STORED_KINDS[fact.kind],
        reason=shown(fact.reason, LONGEST_EVIDENCE),
        citation=Citation(cited.source, shown(cited.quote, LONGEST_EVIDENCE)) if cited else None,
    )


def _standing(findings: Findings, change: Change, suspected: list[Change]) -> tuple[Standing, str]:
    if findings.is_refuted(change.origin or change.delta):
        return Standing.RULED_OUT, _REFUTED
    own = _assessments(findings, change)
    if change in suspected:
        reasons = (
            each.reason.reason for _, each in own if each.evidence and not each.first(EvidenceKind.AGAINST)
        )
        return Standing.SUSPECTED, next(reasons, "it only works together with a change that is suspected")
    if not own:
        return (
            Standing.NOT_IMPLICATED,
            "it has no way to cause this failure" if findings.failures else "no failure shows",
        )
    verdict, assessment = own[0]
    if against := assessment.first(EvidenceKind.AGAINST):
        return Standing.NOT_IMPLICATED if against.is_slight else Standing.RULED_OUT, against.reason
    if verdict.convicted:
        return Standing.NOT_IMPLICATED, "another change explains the failure better"
    if verdict.held_by:
        return Standing.NOT_IMPLICATED, verdict.held_by
    return (
        Standing.NOT_IMPLICATED,
        "nothing ties it to the failure"
        if verdict.failure.timeline.good
        else "no good state was seen to compare it with",
    )


def _rollouts(
    findings: Findings, suspected: list[Change], since: datetime, most: int | None
) -> Iterator[TimelineEntry]:
    for workload in findings.around:
        rollouts = rollouts_of(workload) if workload.ref.kind != "CronJob" else []
        good = [run for each in findings.failures if each.workload is workload for run in each.timeline.good]
        for rollout, before in list(pairwise(rollouts))[:most]:
            if rollout.since < since:
                break
            old, new = ({workload.ref: {"spec": {"template": each.template}}} for each in (before, rollout))
            deltas = [each for each in compare(old, new) if not each.path[-1].endswith("pod-template-hash")]
            fields = ", ".join(dict.fromkeys(delta.field.rpartition("/")[2] for delta in deltas[:3]))
            standing, reason = Standing.NOT_IMPLICATED, "it brought no change that is suspected"
            names = {c.delta.ref.name for c in suspected if c.delta.ref.kind == "ConfigMap"}
            places = {(c.delta.ref, c.delta.path) for c in suspected}
            if any((d.ref, d.path) in places or str(d.new).rpartition("-")[0] in names for d in deltas):
                standing, reason = Standing.SUSPECTED, "it brought a change that is suspected"
            elif run := next(
                (run for run in good if run.template == rollout.template and run.is_observed), None
            ):
                standing, reason = Standing.RULED_OUT, f"a container of it {run.fact}"
            yield TimelineEntry(
                kind="rollout",
                time=rollout.since,
                author=None,
                commit=None,
                target=workload.ref,
                change=f"revision {revision_number(rollout.revision)}" + (f": {fields}" if fields else ""),
                standing=standing,
                reason=reason,
            )
