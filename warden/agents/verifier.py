"""The verifier's task: read the cluster after a merge, and propose a revert if the fix didn't help.

Code decides what the reading means and finds the revert, so an engine can't declare a recovery. A revert is a
pull request like any other, and the verifier applies nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from warden.agents.task import Result, Task
from warden.domain.errors import Declined, Rejected
from warden.domain.incidents import Fix, Incident, Outcome, Verification
from warden.domain.patches import Patch
from warden.gitops.patch.search import find_patch
from warden.investigation.estate import Estate
from warden.investigation.second_faults import check_revert
from warden.policy.tools import ProposeRevert, ReadHealth


@dataclass(frozen=True)
class HealthReport:
    seen: Verification
    outcome: Outcome | None  # that the readings have earned, if any
    with_revert: Incident | None = None  # once one has been opened


class Verifier:
    def __init__(
        self,
        estate: Estate,
        incident: Incident,
        look: Callable[[], tuple[Verification, Outcome | None]],
        open_revert: Callable[[Verification, Patch], Incident],
    ) -> None:
        self._estate, self._incident, self._look, self._open_revert = estate, incident, look, open_revert
        self._reverts: dict[str, Patch] = {}
        self._report: HealthReport | None = None

    def task(self) -> Task[HealthReport]:
        return Task(
            request={"workload": str(self._incident.workload)},
            opening=[("read_health", {"workload": str(self._incident.workload)})],
            handlers={"read_health": self._read_health, "propose_revert": self._propose_revert},
            answer=self._answer,
            patches=self._reverts,
        )

    def _answer(self) -> HealthReport | None:
        """A reading that calls for a revert is no answer until that revert is open."""
        report = self._report
        if report and report.outcome is Outcome.REVERT_PROPOSED and not report.with_revert:
            return None
        return report

    def _read_health(self, call: ReadHealth) -> Result:
        self._report = HealthReport(*self._look())
        result: Result = {"reading": self._report.seen.summary}
        if self._report.outcome is Outcome.REVERT_PROPOSED:
            patch = self._inverse()
            self._reverts[patch.id] = patch
            result["revert"] = patch.id
        return result

    def _propose_revert(self, call: ProposeRevert) -> Result:
        if self._report is None:
            raise Rejected("Call read_health first.")
        opened = self._open_revert(self._report.seen, self._reverts[call.patch])
        self._report = replace(self._report, with_revert=opened)
        return {"pull_request": opened.revert.url if opened.revert else None}

    def _inverse(self) -> Patch:
        """The patch that takes the fix back. Raises Declined where that is for a person to do.

        It is found by the same search as the fix, and not by `git revert`, so it works after a squash or a
        rebase.
        """
        if revert := self._incident.revert:
            if revert.state == "merged":
                raise Declined(f"That is with the revert, {revert.url}. Warden has nothing more to try.")
            raise Declined(f"The revert, {revert.url}, was closed without a merge, so the fix stays.")
        if self._incident.is_touched:
            raise Declined("A person added to the pull request, so taking it back is for a person too.")
        if correction := self._incident.correction:
            raise Declined(f"Warden won't take this revert back, since {correction.fact}")
        gitops, plan = self._estate.gitops, self._incident.plan
        deltas = tuple(delta.inverse() for delta in self._incident.patched)
        environment = gitops.environment(plan.diagnosis.sources, plan.workload.namespace)
        doubt = check_revert(self._estate, self._incident, environment)
        fix = Fix(deltas=deltas, kind="revert", doubt=doubt, earlier_revisions=(plan.head,))
        return find_patch(environment, gitops.head(), fix)
