"""The timeline of any workload, failing or not, for `warden changes` and the assistant's `what_changed`.

It runs an ordinary investigation, so each change is judged as a diagnosis would judge it. It then reads
further back in git if the caller asks about a longer period.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from pydantic import BaseModel

from warden.common.text import some
from warden.diagnosis.findings import Findings
from warden.diagnosis.review import Reviewable
from warden.domain.alerts import Alert
from warden.domain.changes import History
from warden.domain.errors import BadInput
from warden.domain.objects import Ref, ref_of
from warden.gitops.history.timeline import Timeline
from warden.investigation.estate import Estate
from warden.investigation.gathering import survey
from warden.investigation.investigation import DEPTHS, Investigation
from warden.investigation.subjects import find_workload
from warden.investigation.timeline_rows import ChangeRow, rows_of, timestamp

_USUAL_PERIOD = timedelta(days=1)


class Changes(BaseModel):
    workload: str
    state: str
    since: str | None
    last_good: str | None
    onset: str | None
    what_changed: list[ChangeRow]
    not_checked: list[str]


def required_workload(estate: Estate, alert: Alert) -> Ref:
    """The workload that the alert's subject leads to. Where there is none, the error lists some."""
    subject = alert.subject
    if not (subject and subject.namespace):
        raise BadInput("Name a workload, a pod, a Service or a route, as NAMESPACE/KIND/NAME.")
    if workload := find_workload(estate, alert):
        return workload
    others = map(ref_of, survey(estate.cluster, subject.namespace).workloads())
    names = some((f"{each.kind}/{each.name}" for each in others), 20) or "no workloads"
    raise BadInput(
        f"There is no workload for {subject.namespace}/{subject.kind}/{subject.name}. "
        f"That namespace has {names}."
    )


def changes_of(estate: Estate, workload: Ref, since: datetime | None, alert: Alert | None = None) -> Changes:
    """Without `since`, the rows are those that an investigation shows."""
    findings = Investigation(estate.readers, workload, alert).findings
    if since or not findings.symptoms:
        findings = _read_back_to(findings, since or findings.subject.state.now - _USUAL_PERIOD)
    diagnosis = Reviewable(replace(findings, since=since)).answer

    gaps = list(diagnosis.not_checked)
    if findings.no_source:
        gaps.append(f"No commit was read. {findings.no_source}")
    if history := findings.history:
        gaps += history.notes
        if since and not _reaches(history, since):
            gaps.append(f"Only the last {len(history.commits)} commits to this source were read.")
    changes = Changes(
        workload=str(workload),
        state=findings.subject.readiness,
        since=timestamp(since),
        last_good=timestamp(diagnosis.last_good),
        onset=timestamp(diagnosis.onset),
        what_changed=rows_of(diagnosis),
        not_checked=list(dict.fromkeys(gaps)),
    )
    # An older commit may have shown a secret that a row from the cluster repeats.
    return Changes.model_validate(estate.redactor.cleared(changes.model_dump(mode="json")))


def _read_back_to(findings: Findings, since: datetime) -> Findings:
    """The findings with history back to `since`. An investigation reads only what a fault needs."""
    timeline = findings.provenance
    if isinstance(timeline, Timeline):
        for depth in DEPTHS:
            if findings.history is None or _reaches(findings.history, since):
                break
            if depth > len(findings.history.commits):
                longer = replace(timeline.history(depth), doubt=findings.history.doubt)
                findings = replace(findings, history=longer)
    return findings


def _reaches(history: History, since: datetime) -> bool:
    return history.is_whole or (bool(history.commits) and history.commits[-1].time < since)
