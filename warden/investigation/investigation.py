"""Brings the cluster's evidence and the repository's history together for one subject.

Creating an `Investigation` does all the reading: it gathers the cluster's state, finds the subject's source
in git, and lists what each recent commit changed. The result is `findings`, from which `diagnosis` concludes.
Each commit costs a render, so the history starts short and grows only while an older commit could matter.
"""

from collections.abc import Sequence
from dataclasses import replace

from warden.diagnosis.conclusion import conclude
from warden.diagnosis.findings import Findings
from warden.diagnosis.health.examination import examine
from warden.diagnosis.health.verdict import health_of
from warden.diagnosis.release_history import rollback_of
from warden.diagnosis.releases import release_may_be_older
from warden.diagnosis.render_doubt import with_render_doubt
from warden.domain.alerts import Alert
from warden.domain.changes import Change, Delta
from warden.domain.errors import Declined, WardenError
from warden.domain.evidence import ClusterState
from warden.domain.incidents import Diagnosis
from warden.domain.objects import Ref
from warden.gitops.history.timeline import Timeline
from warden.gitops.sources.environments import Environment
from warden.investigation.estate import Readers
from warden.investigation.freshness import inspected
from warden.investigation.gathering import gather, without_known_secrets
from warden.investigation.locating import locate, synced_commits, why_not_built
from warden.investigation.trends import with_trends

# How many commits are read: further back only while an older one could change the answer.
DEPTHS = (16, 24, 36, 54, 80, 120, 200)


class Investigation:
    def __init__(
        self,
        readers: Readers,
        subject: Ref,
        alert: Alert | None,
        refuted: Sequence[Delta] = (),
        state: ClusterState | None = None,
    ) -> None:
        """Pass `state` only if it has just been gathered for this subject. Otherwise it is read here."""
        self._head = readers.gitops.head()
        state = state or gather(readers.cluster, subject, within=readers.namespaces)
        if subject not in state.objects:
            if denied := state.unread.get((subject.namespace, subject.kind)):
                raise denied
            raise WardenError(f"{subject} disappeared during the investigation. Check who deleted it.")
        state = with_trends(state, readers.prometheus, alert, subject)
        self._readers, self._subject, self._alert, self._refuted = readers, subject, alert, refuted
        known = readers.redactor.known
        self.findings, self._environment = self._examine(state)
        if readers.redactor.known != known:
            # The repository has shown a secret, which the cluster's evidence or a later commit may quote.
            self.findings, self._environment = self._examine(state)

    @property
    def state(self) -> ClusterState:
        return self.findings.subject.state

    def _examine(self, state: ClusterState) -> tuple[Findings, Environment | None]:
        alert = self._alert
        workloads = examine(without_known_secrets(state, self._readers.redactor), self._subject, alert)
        broken = why_not_built(self._readers.gitops, self._head, workloads[0])
        without_source = Findings(workloads=workloads, history=None, alert=alert, broken_build=broken)
        if broken and not broken.is_mended:
            return replace(
                without_source, no_source=f"Its source hasn't built since {broken.commit.short}."
            ), None
        try:
            environment = locate(self._readers.gitops, self._head, workloads)
        except Declined as error:
            return replace(without_source, no_source=str(error)), None
        synced = synced_commits(self._head, workloads[0])
        timeline, doubt = Timeline(environment, self._head), environment.doubt(self._head)
        is_well = not any(each.symptoms for each in workloads) and health_of(workloads, alert).value == "well"
        # A healthy workload needs no history, unless it was rolled back and git may still hold the fault.
        depths = (0,) if is_well and not rollback_of(workloads[0]) else DEPTHS
        for depth in depths:
            history = replace(timeline.history(depth), doubt=doubt)
            findings = replace(
                without_source,
                history=history,
                provenance=timeline,
                refuted=self._refuted,
                commits_after=synced,
            )
            if history.is_whole or not (findings.may_be_older or release_may_be_older(findings)):
                break
        return findings, environment

    def is_made_by(self, change: Change, sha: str) -> bool:
        """Whether `sha` names the commit that wrote the change, or the merge that brought it in."""
        commits = (change.commit, self.findings.author_of(change)) if change.commit else ()
        return any(commit.sha.startswith(sha) for commit in commits)

    def conclude(self, chosen: Sequence[str]) -> Diagnosis:
        return self.with_sources(conclude(self.findings, chosen))

    def with_sources(self, diagnosis: Diagnosis) -> Diagnosis:
        """The diagnosis with what a patch will need: its sources in git, and the objects it rested on."""
        if self._environment is None:
            return diagnosis
        diagnosis = with_render_doubt(diagnosis, self.findings, self._environment.sources)
        warnings = (*self._environment.warnings(self._head), *diagnosis.warnings)
        fix = diagnosis.fix
        versions = inspected(self.findings.workloads, fix.deltas) if fix else ()
        return replace(diagnosis, sources=self._environment.sources, warnings=warnings, inspected=versions)
