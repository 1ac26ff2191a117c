"""The diagnostician's task: inspect a workload, and report which change is to blame.

Code does the investigation, and gives each suspect and each line of evidence an id. The engine sees those
with the rules' own answer, and may agree, choose other ids, or veto. It reports only ids, which are checked
here, so a model can't invent a commit, a quote or a value.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from warden.agents.diagnostician.citations import CitationIndex
from warden.agents.diagnostician.evidence_pack import evidence_pack
from warden.agents.diagnostician.graph_view import gitops_objects_on
from warden.agents.diagnostician.read_tools import ReadTools
from warden.agents.task import Result, Task
from warden.common.text import printable
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.prompt_injection import flagged_in
from warden.diagnosis.review import Review, Reviewable
from warden.domain.alerts import Alert
from warden.domain.changes import Delta
from warden.domain.errors import Rejected
from warden.domain.evidence import Citation, ClusterState
from warden.domain.incidents import Diagnosis
from warden.domain.objects import Ref
from warden.investigation.estate import Readers
from warden.investigation.investigation import Investigation
from warden.memory.lessons import field_of
from warden.policy.tools import InspectWorkload, ReportDiagnosis
from warden.redaction import redact_text


@dataclass(frozen=True)
class Diagnosed:
    diagnosis: Diagnosis
    examined: Sequence[WorkloadState]  # the workloads as they were then, the subject first


class Diagnostician:
    def __init__(
        self,
        readers: Readers,
        workload: Ref,
        alert: Alert | None = None,
        refuted: Sequence[Delta] = (),
        break_tie: Callable[[Mapping[str, str]], str | None] = lambda _: None,
        cached_state: ClusterState | None = None,
    ) -> None:
        self._break_tie, self._cached_state = break_tie, cached_state
        self._readers, self._workload, self._alert, self._refuted = readers, workload, alert, refuted
        self._investigation: Investigation | None = None
        self._case: Reviewable | None = None
        self._citation_index = CitationIndex(readers.redactor)
        self._read_tools = ReadTools(
            cluster=readers.cluster,
            prometheus=readers.prometheus,
            citation_index=self._citation_index,
            redactor=readers.redactor,
            investigation=self._inspected,
            case=self._reviewable,
        )
        self._flagged: list[Citation] = []
        self._deployers: set[str] = set()
        self._answer: Diagnosed | None = None

    def task(self) -> Task[Diagnosed]:
        return Task(
            request={"workload": str(self._workload)},
            opening=[("inspect_workload", {"workload": str(self._workload)})],
            handlers={
                "inspect_workload": self._inspect,
                **self._read_tools.handlers(),
                "report_diagnosis": self._report,
            },
            answer=lambda: self._answer,
            flagged=self._flagged,
            deployers=self._deployers,
        )

    def _inspect(self, call: InspectWorkload) -> Result:
        if call.ref != self._workload:
            raise Rejected(f"This incident is about {self._workload}. Its dependencies are included.")
        self._investigation = self._investigation or Investigation(
            self._readers, self._workload, self._alert, self._refuted, self._cached_state
        )
        self._flagged += flagged_in(self._investigation.findings)
        self._deployers.update(map(str, gitops_objects_on(self._investigation.findings)))
        return evidence_pack(self._reviewable(), self._citation_index)

    def _report(self, call: ReportDiagnosis) -> Result:
        investigation, case = self._inspected(), self._reviewable()
        cited = [self._citation_index.cited(reference) for reference in call.evidence]
        review = Review(
            suspects=call.suspects,
            hypothesis=call.hypothesis,
            is_veto=call.veto,
            outside=call.outside,
            cited=cited,
        )
        diagnosis = investigation.with_sources(case.reviewed(review))
        named = [case.suspects[key].change for key in call.suspects]
        if call.hypothesis:
            named.append(case.hypotheses[call.hypothesis].change)
        if call.commit and not any(investigation.is_made_by(change, call.commit) for change in named):
            raise Rejected(f"{call.commit} is not the commit of a change that you named. Leave it out.")
        known = investigation.findings.suspects
        rivals = {key: field_of(each.change.delta) for key, each in known.items() if each.has_rival}
        if not (named or call.veto or call.outside) and (remembered := self._by_memory(rivals)):
            diagnosis = investigation.conclude(remembered)
        # A pull request quotes the evidence, and must show no commit message and no lines but those it
        # changes.
        quotable = [each for each in cited if not each.source.startswith("commit ")]
        diagnosis = replace(
            diagnosis,
            rivals=tuple(dict.fromkeys(rivals.values())),
            evidence=tuple(dict.fromkeys((*diagnosis.evidence, *quotable))),
            warnings=tuple(dict.fromkeys((*diagnosis.warnings, *self._read_tools.gaps))),
            explanation=redact_text(printable(call.explanation)) or None,
        )
        self._answer = Diagnosed(diagnosis, investigation.findings.workloads)
        return {"recorded": True}

    def _by_memory(self, rivals: Mapping[str, str]) -> list[str]:
        """The suspects to blame if memory breaks the tie between `rivals`, and otherwise none.

        Memory is asked only about commits that the evidence already links to one and the same symptom.
        """
        known = self._inspected().findings.suspects
        tied = [known[key] for key in rivals]
        if len({each.verdict.failure for each in tied}) != 1 or not all(
            each.change.commit and not each.is_guess for each in tied
        ):
            return []
        chosen = self._break_tie(rivals)
        return [chosen, *(key for key in known if key not in rivals)] if chosen else []

    def _inspected(self) -> Investigation:
        if self._investigation is None:
            raise Rejected("Call inspect_workload first.")
        return self._investigation

    def _reviewable(self) -> Reviewable:
        self._case = self._case or Reviewable(self._inspected().findings)
        return self._case
