"""The verifier reads the cluster, and may offer a revert. It applies nothing."""

from collections.abc import Callable
from dataclasses import replace

from warden.domain.errors import Declined
from warden.domain.incidents import Fix, Incident, Outcome, Verification
from warden.domain.patches import Patch
from warden.domain.pull_requests import Proposal
from warden.fleet.estate import Estate
from warden.fleet.forge_writer import ForgeWriter
from warden.fleet.runtime import Result, Task
from warden.fleet.second_faults import check_revert
from warden.gitops.search import find_patch
from warden.policy.tools import ProposeRevert, ReadHealth


class Verifier:
    def __init__(
        self,
        look: Callable[[], tuple[Verification, Outcome | None]],
        estate: Estate,
        writer: ForgeWriter,
        incident: Incident,
        describe: Callable[[Verification, Patch], Proposal],
    ) -> None:
        self._describe = describe
        self._look, self._estate, self._writer, self._incident = look, estate, writer, incident
        self.patches: dict[str, Patch] = {}
        self.verification: Verification | None = None
        self.outcome: Outcome | None = None
        self.with_revert: Incident | None = None

    def task(self) -> Task:
        return Task(
            request={"workload": str(self._incident.workload)},
            opening=[("read_health", {"workload": str(self._incident.workload)})],
            handlers={"read_health": self._read_health, "propose_revert": self._propose_revert},
            is_done=lambda: bool(
                self.with_revert or (self.verification and self.outcome is not Outcome.REVERT_PROPOSED)
            ),
        )

    def _read_health(self, call: ReadHealth) -> Result:
        self.verification, self.outcome = self._look()
        result: Result = {"reading": self.verification.summary}
        if self.outcome is Outcome.REVERT_PROPOSED:
            patch = self._inverse()
            self.patches[patch.id] = patch
            result["revert"] = patch.id
        return result

    def _propose_revert(self, call: ProposeRevert) -> Result:
        assert self.verification
        patch = self.patches[call.patch]
        then = replace(self._incident, verification=self.verification, outcome=Outcome.REVERT_PROPOSED)
        opened = self._writer.open("verifier", patch, self._describe(self.verification, patch), then)
        assert opened.revert
        self.with_revert = opened
        return {"pull_request": opened.revert.url}

    def _inverse(self) -> Patch:
        """Found by the same search as the fix, so it doesn't matter how that was merged."""
        diagnosis, workload = self._incident.diagnosis, self._incident.workload
        assert diagnosis and diagnosis.head and workload
        if revert := self._incident.revert:
            if revert.state == "merged":
                raise Declined(f"That is with the revert, {revert.url}. Warden has nothing more to try.")
            raise Declined(f"The revert, {revert.url}, was closed without a merge, so the fix stays.")
        if self._incident.is_touched:
            raise Declined("A person added to the pull request, so taking it back is for a person too.")
        if correction := self._incident.correction:
            raise Declined(f"Warden won't take this revert back, since {correction.fact}")
        gitops = self._estate.gitops
        deltas = tuple(delta.inverse() for delta in self._incident.patched)
        environment = gitops.environment(diagnosis.sources, workload.namespace)
        doubt = check_revert(self._estate, self._incident, environment)
        fix = Fix(deltas=deltas, kind="revert", doubt=doubt, earlier_revisions=(diagnosis.head,))
        return find_patch(environment, gitops.head(), fix)
