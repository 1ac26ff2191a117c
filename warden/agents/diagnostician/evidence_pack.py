"""The result of `inspect_workload`: all that code found, and the rules' answer, as compact JSON.

With this, a model can usually report without asking anything more. Every token is paid for, so each list is
capped, empty parts are dropped, and `left_out` says how much was cut.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice

from warden.agents.diagnostician.citations import CitationIndex
from warden.agents.diagnostician.graph_view import edges_of
from warden.agents.task import Result
from warden.diagnosis.evidence.facts import Evidence, EvidenceKind
from warden.diagnosis.findings import Findings, Suspect
from warden.diagnosis.hypotheses import Hypothesis
from warden.diagnosis.ranking import Assessment
from warden.diagnosis.review import MAX_SUSPECTS, Reviewable
from warden.domain.changes import Change
from warden.domain.errors import ApiMissing
from warden.domain.evidence import Citation
from warden.domain.incidents import Category, Diagnosis

_SYMPTOMS = 8
_OTHER_CHANGES = 20
_EDGES = 30
_LOG_LINES = 8
_COUPLED = 4


def evidence_pack(case: Reviewable, citation_index: CitationIndex) -> Result:
    findings = case.findings
    root = findings.subject
    symptoms = [each.symptom for each in findings.symptoms]
    edges = edges_of(findings)
    pack = {
        "state": root.readiness,
        "symptoms": [
            {"of": symptom.workload.name, "is": symptom.summary, **citation_index.show(symptom.citations)}
            for symptom in symptoms[:_SYMPTOMS]
        ],
        "suspects": [_suspect(findings, key, each, citation_index) for key, each in case.suspects.items()],
        "log": citation_index.show(_other_lines(findings), _LOG_LINES),
        "other_changes": {
            key: other_change(each, citation_index)
            for key, each in islice(case.hypotheses.items(), _OTHER_CHANGES)
        },
        "timeline": _timeline(case),
        "graph": [" ".join(map(str, edge)) for edge in edges[:_EDGES]],
        "rules": _answer(case),
        "unread": sorted(
            {kind for (_, kind), error in root.state.unread.items() if not isinstance(error, ApiMissing)}
        ),
        "left_out": {
            part: count
            for part, count in (
                ("symptoms", len(symptoms) - _SYMPTOMS),
                ("suspects", len(findings.suspects) - MAX_SUSPECTS),
                ("other_changes", len(case.hypotheses) - _OTHER_CHANGES),
                ("graph", len(edges) - _EDGES),
            )
            if count > 0
        },
    }
    return {
        key: part for key, part in pack.items() if key == "suspects" or (part and part != {"evidence": {}})
    }


def _suspect(findings: Findings, key: str, suspect: Suspect, citation_index: CitationIndex) -> Result:
    change, reason, symptom = suspect.change, suspect.assessment.reason, suspect.verdict.failure.symptom
    citation = reason.citation or symptom.citations[0]
    is_shown = citation in symptom.citations
    against = [each for each in suspect.assessment.evidence if each.kind is EvidenceKind.AGAINST]
    return {
        "id": key,
        "commit": findings.author_of(change).sha[:12] if change.commit else None,
        "evidence": [citation_index.id_of(citation)]
        if is_shown
        else citation_index.show([citation])["evidence"],
        "has_rival": suspect.has_rival,
        **_weighed(suspect.assessment, against, citation_index),
    }


def other_change(hypothesis: Hypothesis, citation_index: CitationIndex) -> Result:
    change = hypothesis.change
    row: Result = {"commit": change.commit.sha[:12] if change.commit else None}
    if against := hypothesis.ruled_out_by:
        return row | {"change": _described(change), "ruled_out": _fact(against, citation_index)}
    row |= _weighed(hypothesis.assessment, hypothesis.against, citation_index)
    if held_by := hypothesis.verdict.held_by:
        row["against"] = [*row.get("against", []), held_by]
    return row


def _weighed(assessment: Assessment, against: Iterable[Evidence], citation_index: CitationIndex) -> Result:
    change, evidence = assessment.change, assessment.evidence
    row = {
        "change": _described(change),
        "at": _time(change.commit.time) if change.commit else None,
        "undone_with": [_described(each) for each in assessment.candidate.coupled[:_COUPLED]],
        "for": _facts((each for each in evidence if each.kind is not EvidenceKind.AGAINST), citation_index),
        "against": _facts(against, citation_index),
    }
    return {key: part for key, part in row.items() if part}


def _facts(evidence: Iterable[Evidence], citation_index: CitationIndex) -> list[str]:
    return list(dict.fromkeys(_fact(each, citation_index) for each in evidence))


def _fact(evidence: Evidence, citation_index: CitationIndex) -> str:
    """One piece of evidence as a phrase. A line that many changes share is quoted once, and then named."""
    text = evidence.reason
    if evidence.kind is not EvidenceKind.AGAINST:
        text = f"{evidence.kind.name.lower()}: {text}"
    elif evidence.is_slight:
        text = f"{text}, though that doesn't rule it out"
    return f"{text} {citation_index.mention(evidence.citation)}" if evidence.citation else text


def _described(change: Change) -> str:
    text = f"{change.delta.ref.kind} {change.delta.ref.name}: {change.delta}"
    return text if change.commit else f"{text} (drift)"


def _timeline(case: Reviewable) -> Result:
    """The rollouts, and any change that isn't listed as a suspect or among the other changes."""
    answer = case.answer
    changes = [each.change for each in case.hypotheses.values()]
    for suspect in case.suspects.values():
        changes += [suspect.change, *suspect.assessment.candidate.coupled]
    listed = {(change.delta.ref, str(change.delta)) for change in changes}
    rows = []
    for entry in answer.what_changed:
        if (entry.target, entry.change) not in listed:
            what = f"commit {entry.commit[:12]}" if entry.commit else entry.kind
            when = _time(entry.time) or "at some time,"
            rows.append(f"{when} {what} {entry.target.name}: {entry.change} ({entry.standing})")
    timeline = {
        "last_good": _time(answer.last_good),
        "onset": _time(answer.onset),
        "now": _time(case.findings.subject.state.now),
        "events": rows,
    }
    return {key: part for key, part in timeline.items() if part}


def _time(time: datetime | None) -> str | None:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if time else None


def _answer(case: Reviewable) -> Result:
    answer = case.answer
    is_by_suspects = answer.category is Category.COMMIT and case.convicted
    found = {
        "answer": _action(answer),
        "category": answer.category.value,
        "suspects": case.convicted,
        # The suspects' own rows already say all that this summary would.
        "why": None if is_by_suspects else answer.summary,
        "doubt": answer.fix.doubt if answer.fix else None,
    }
    return {key: part for key, part in found.items() if part}


def _action(answer: Diagnosis) -> str:
    if answer.fix is None:
        return "all clear" if answer.category in (Category.HEALTHY, Category.ROLLING_OUT) else "escalation"
    if answer.fix.kind == "mitigation":
        return "mitigation"
    return "draft" if answer.fix.doubt else "pull request"


def _other_lines(findings: Findings) -> Iterator[Citation]:
    """The end of each failing container's log, newest first, with one event of each pattern."""
    seen = {event.pattern for each in findings.failures for event in each.symptom.events[:2]}
    for failure in findings.failures:
        workload, symptom = failure.workload, failure.symptom
        for pod in symptom.pods[:1]:
            for event in reversed(workload.logs.get((pod, symptom.container or ""), [])):
                if event.pattern not in seen:
                    seen.add(event.pattern)
                    yield Citation(f"log {workload.ref.namespace}/{pod} {symptom.container}", event.quote)
