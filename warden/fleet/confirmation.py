"""The last look before a write. The gate asks for it, since the remediator has no cluster credential."""

from dataclasses import dataclass
from datetime import datetime

from warden.diagnosis.graph.walk import dependents
from warden.diagnosis.health.examination import examine
from warden.diagnosis.health.verdict import health_of
from warden.diagnosis.symptoms import ROLLED_BACK
from warden.domain.diffs import readable_diff
from warden.domain.errors import CapReached, Stale, Withheld
from warden.domain.evidence import ClusterState
from warden.domain.patches import Patch
from warden.fleet.estate import Estate
from warden.fleet.facts import refuse_marked
from warden.fleet.freshness import moved_in_cluster, moved_in_git
from warden.fleet.gathering import gather
from warden.fleet.offers import Offering
from warden.ledger import actors
from warden.ledger.chain import Ledger

_REMEDIATOR = actors.agent("remediator")


class AlreadyHealthy(Withheld):
    rule = "healthy"


@dataclass(kw_only=True)
class Confirmation:
    estate: Estate
    offering: Offering
    ledger: Ledger
    now: datetime

    def __call__(self, patch: Patch) -> None:
        offering, incident, estate = self.offering, self.offering.incident, self.estate
        diagnosis, workload = incident.diagnosis, incident.workload
        assert diagnosis and workload
        refuse_marked(self.ledger, estate, incident, patch.deltas, lambda: offering.cause(patch))
        if estate.forge is None:
            return  # the patch is only shown
        plan = {
            "key": offering.branch(patch),
            "commit": patch.base_commit,
            "objects": {str(each.ref): each.version for each in diagnosis.inspected},
            "patch": patch.id,
            "diff": readable_diff(patch),
        }
        self.ledger.append(incident.id, actor=_REMEDIATOR, kind="plan", body=plan)

        state = gather(
            estate.cluster, workload, changed={delta.ref for delta in patch.deltas}, within=estate.namespaces
        )
        self._check_still_needed(patch, state)

        if cap := offering.store.reserve_pull_request(incident, offering.cause(patch), self.now, estate.caps):
            raise CapReached(cap, getattr(estate.caps, cap))

    def _check_still_needed(self, patch: Patch, state: ClusterState) -> None:
        diagnosis, workload = self.offering.incident.diagnosis, self.offering.incident.workload
        assert diagnosis and workload
        if workload not in state.objects:
            raise state.unread.get((workload.namespace, workload.kind)) or Stale(f"{workload} has gone")
        examined = examine(state, workload, self.offering.incident.alert)
        users = dependents(state, {delta.ref for delta in patch.deltas})
        reached = (examined[0].of(state.objects[ref]) for ref in users)
        self.offering.unwell[:] = dict.fromkeys(each.ref for each in (*examined, *reached) if each.is_sick)
        is_well = health_of(examined, None, about_errors="errors" in diagnosis.symptoms).value == "well"
        # Pods are well after a rollback. It is git that holds the fault, which the next lines check.
        if is_well and not any(each.symptoms for each in examined) and ROLLED_BACK not in diagnosis.symptoms:
            raise AlreadyHealthy(f"{workload.name} was healthy again by the time that the patch was ready.")
        moved = moved_in_git(diagnosis, patch, self.estate.gitops, workload.namespace)
        if moved := moved or moved_in_cluster(diagnosis, examined[0]):
            raise Stale(moved)
