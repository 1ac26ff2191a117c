"""The verifier reads the cluster, and may offer a revert. It applies nothing."""

from collections.abc import Callable

from warden.domain.errors import Declined
from warden.domain.incidents import Fix, Incident, Outcome, Verification
from warden.domain.patches import Patch
from warden.domain.pull_requests import Proposal, PullRequest
from warden.fleet.estate import Estate
from warden.fleet.runtime import Result, Task
from warden.fleet.second_faults import check_revert
from warden.forge.protocol import Forge
from warden.gitops.search import find_patch
from warden.policy.tools import ProposeRevert, ReadHealth


class Verifier:
    def __init__(
        self,
        look: Callable[[], tuple[Verification, Outcome | None]],
        estate: Estate,
        forge: Forge,
        incident: Incident,
        describe: Callable[[Verification, Patch], Proposal],
    ) -> None:
        self._describe = describe
        self._look, self._estate, self._forge, self._incident = look, estate, forge, incident
        self.patches: dict[str, Patch] = {}
        self.verification: Verification | None = None
        self.outcome: Outcome | None = None
        self.revert: PullRequest | None = None

    def task(self) -> Task:
        return Task(
            request={"workload": str(self._incident.workload)},
            opening=[("read_health", {"workload": str(self._incident.workload)})],
            handlers={"read_health": self._read_health, "propose_revert": self._propose_revert},
            is_done=lambda: bool(
                self.revert or (self.verification and self.outcome is not Outcome.REVERT_PROPOSED)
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
        self.revert = self._forge.propose(self._describe(self.verification, self.patches[call.patch]))
        return {"pull_request": self.revert.url}

    def _inverse(self) -> Patch:
        """Found by the same search as the fix, so it doesn't matter how that was merged."""
        diagnosis, workload = self._incident.diagnosis, self._incident.workload
        assert diagnosis and diagnosis.head and workload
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
