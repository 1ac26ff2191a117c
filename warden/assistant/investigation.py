"""One investigation of a workload, in which the user's assistant takes the diagnostician's place.

It calls the diagnostician's own handlers, so it sees the same evidence and its choices get the same checks. A
patch is only shown, and only if the gate would have let Warden propose it.
"""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from warden.agents.diagnostician.agent import Diagnostician
from warden.agents.engines.rules import PLAYBOOKS
from warden.agents.task import Result
from warden.comparison.text_diffs import applicable_diff, readable_diff
from warden.domain.alerts import Alert
from warden.domain.consequences import Ruling
from warden.domain.errors import Declined, Rejected
from warden.domain.incidents import Diagnosis, Fix
from warden.domain.objects import Ref
from warden.domain.patches import Patch
from warden.gitops.patch.search import find_patch
from warden.investigation.alert_groups import AlertGroup, key_of, new_incident
from warden.investigation.estate import Estate
from warden.investigation.marked_bad import refuse_marked
from warden.investigation.timeline_rows import timestamp
from warden.ledger.actors import ASSISTANT
from warden.ledger.chain import Ledger
from warden.policy.consequences import consequence_of
from warden.policy.diffs import objections
from warden.policy.tools import TOOLS, Call, InspectWorkload


class WorkloadSession:
    def __init__(self, estate: Estate, ledger: Ledger, workload: Ref, alert: Alert, now: datetime) -> None:
        self.workload, self.alert, self.started = workload, alert, now
        self._estate, self._ledger = estate, ledger
        self._task = Diagnostician(estate.readers, workload, alert).task()
        self._about = {"investigation": str(workload), "as_of": timestamp(estate.cluster.now())}

    @property
    def deployers(self) -> Collection[str]:
        return self._task.deployers

    def inspect(self) -> Result:
        """The evidence pack, with what `rules` makes of it."""
        pack = self._task.handlers["inspect_workload"](InspectWorkload(workload=str(self.workload)))
        ((tool, choice),) = PLAYBOOKS["diagnostician"](self._task.request, {"inspect_workload": pack})
        diagnosis = self._conclude(TOOLS[tool].model_validate(choice))
        answer = _answer(diagnosis)
        if diagnosis.fix:
            answer["preview_fix_arguments"] = choice
        if diagnosis.fix and not choice["suspects"]:
            answer["note"] = "With no suspect named, the patch is the one that the summary describes."
        return self._about | {"wardens_answer": answer} | pack

    def read(self, tool: str, call: Call) -> Result:
        if tool not in self._task.handlers:
            raise Rejected(f"This estate's settings give {tool} nothing to read. Metrics need `prometheus`.")
        return self._about | self._task.handlers[tool](call)

    def preview(self, choice: Call) -> Result:
        diagnosis = self._conclude(choice)
        evidence = [f"{each.source}: {each.quote}" for each in diagnosis.evidence]
        result = self._about | _answer(diagnosis) | {"evidence": evidence}
        if diagnosis.fix is None or diagnosis.head is None:
            return result | {"patch": None, "why_no_patch": "This choice leads to no fix. See the summary."}
        try:
            patch = self._patch(diagnosis, diagnosis.fix, diagnosis.head)
        except Declined as refusal:
            return result | {"patch": None, "why_no_patch": str(refusal)}
        consequence = consequence_of(patch)
        diff, masked = applicable_diff(patch), readable_diff(patch)
        shown = {
            "base": patch.base_commit,
            "diff": diff,
            **({"readable_diff": masked} if masked != diff else {}),
            "rendered_change": [f"{delta.ref}: {delta}" for delta in patch.deltas],
            "is_mitigation": diagnosis.fix.kind == "mitigation",
            "is_draft": consequence.ruling is Ruling.GATE,
            "tier": consequence.tier,
            "reasons": list(consequence.reasons),
            "needs_restart": [
                str(each.workload) for each in consequence.restarts if each.held_by or not each.is_triggered
            ],
        }
        return result | {"patch": shown}

    def _conclude(self, choice: Call) -> Diagnosis:
        self._task.handlers["report_diagnosis"](choice)
        if (answer := self._task.answer()) is None:
            raise Rejected("That choice gave no diagnosis.")
        return answer.diagnosis

    def _patch(self, diagnosis: Diagnosis, fix: Fix, head: str) -> Patch:
        """Raises Declined for one that the gate would refuse to propose, since an assistant may apply it."""
        estate = self._estate
        environment = estate.gitops.environment(diagnosis.sources, self.workload.namespace)
        patch = find_patch(environment, estate.gitops.at(head), fix)
        if objection := next(objections(patch, estate.rules.limits), None):
            raise Declined(f"Warden wouldn't propose it: {objection}")
        if (consequence := consequence_of(patch)).ruling is Ruling.BLOCK:
            raise Declined(f"Warden wouldn't propose it. {' '.join(consequence.reasons)}")
        if not (patch.undo and patch.undo.is_proven):
            raise Declined("Warden wouldn't propose it, since it can't prove that the patch can be undone.")
        group = AlertGroup(key=key_of(estate, self.workload), workload=self.workload)
        unstored = new_incident(self.alert, estate, group, engine=ASSISTANT, now=self.started)
        refuse_marked(self._ledger, estate, replace(unstored, diagnosis=diagnosis), patch.deltas)
        return patch


def _answer(diagnosis: Diagnosis) -> Result:
    answer = {
        "category": diagnosis.category,
        "summary": diagnosis.summary,
        "commit": diagnosis.commit.sha if diagnosis.commit else None,
        "next_command": diagnosis.next_command,
        "warnings": list(diagnosis.warnings),
        "not_checked": list(diagnosis.not_checked),
    }
    return {key: value for key, value in answer.items() if value}
