"""What the diagnostician starts from: all that code found, in few words."""

from collections.abc import Iterator
from itertools import islice

from warden.diagnosis.findings import Findings
from warden.diagnosis.hypotheses import MAX_CHANGES, unlinked_changes
from warden.domain.errors import ApiMissing
from warden.domain.evidence import Citation
from warden.fleet.agents.exhibits import Exhibits
from warden.fleet.runtime import Result

_SYMPTOMS = 8
_SUSPECTS = 20
_LOG_LINES = 8


def evidence_pack(findings: Findings, exhibits: Exhibits) -> Result:
    root = findings.subject
    symptoms = [each.symptom for each in findings.symptoms]
    # Other changes are only a distraction where a suspect is firm.
    is_open = all(each.is_lead for each in findings.suspects.values())
    changes = unlinked_changes(findings) if is_open else {}
    pack = {
        "state": root.readiness,
        "symptoms": [
            {"of": symptom.workload.name, "is": symptom.summary, **exhibits.show(symptom.citations)}
            for symptom in symptoms[:_SYMPTOMS]
        ],
        "suspects": list(islice(_suspects(findings, exhibits), _SUSPECTS)),
        "other_changes": {
            key: f"{change.delta.ref.kind} {change.delta.ref.name}: {change.delta}"
            for key, change in islice(changes.items(), MAX_CHANGES)
        },
        "log": exhibits.show(_other_lines(findings), _LOG_LINES),
        "unread": sorted(
            {kind for (_, kind), error in root.state.unread.items() if not isinstance(error, ApiMissing)}
        ),
        "left_out": {
            part: count
            for part, count in (
                ("symptoms", len(symptoms) - _SYMPTOMS),
                ("suspects", len(findings.suspects) - _SUSPECTS),
                ("other_changes", len(changes) - MAX_CHANGES),
            )
            if count > 0
        },
    }
    return {
        key: part for key, part in pack.items() if key == "suspects" or (part and part != {"evidence": {}})
    }


def _suspects(findings: Findings, exhibits: Exhibits) -> Iterator[Result]:
    for key, suspect in findings.suspects.items():
        change, reason, symptom = suspect.change, suspect.assessment.reason, suspect.verdict.failure.symptom
        citation = reason.citation or symptom.citations[0]
        is_shown = citation in symptom.citations
        yield {
            "id": key,
            "commit": findings.author_of(change).sha[:12] if change.commit else None,
            "change": f"{change.delta.ref.kind} {change.delta.ref.name}: {change.delta}"
            + " (drift)" * (not change.commit),
            "why": reason.reason,
            "evidence": [exhibits.id_of(citation)] if is_shown else exhibits.show([citation])["evidence"],
            "has_rival": suspect.has_rival,
        }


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
