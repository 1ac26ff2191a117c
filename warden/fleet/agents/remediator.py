"""The remediator finds the line and offers the patch. It holds no cluster credential."""

from collections.abc import Callable

from warden.domain.diffs import readable_diff
from warden.domain.errors import Declined
from warden.domain.incidents import Incident
from warden.domain.patches import Patch
from warden.fleet.runtime import Result, Task
from warden.gitops.gitops import GitOps
from warden.gitops.search import find_patch
from warden.policy.tools import LocateSource, PreviewPatch, ProposePullRequest

_SHOWN = 2000  # characters of a diff


class Remediator:
    def __init__(self, gitops: GitOps, incident: Incident, offer: Callable[[Patch], Incident]) -> None:
        self._gitops, self._incident, self._offer = gitops, incident, offer
        self._found: Patch | None = None
        self.patches: dict[str, Patch] = {}  # those that were previewed, which alone the gate can judge
        self.proposed: Incident | None = None  # with its patch, and its pull request if there is a forge

    def task(self) -> Task:
        return Task(
            request={"workload": str(self._incident.workload), "diagnosis": self._incident.summary},
            opening=[("locate_source", {}), ("preview_patch", {})],
            handlers={
                "locate_source": self._locate,
                "preview_patch": self._preview,
                "propose_pull_request": self._propose,
            },
            is_done=lambda: self.proposed is not None,
        )

    def _locate(self, call: LocateSource) -> Result:
        return {"places": [f"{file.path}:{file.line}" for file in self._patch().files]}

    def _preview(self, call: PreviewPatch) -> Result:
        patch = self._patch()
        self.patches[patch.id] = patch
        diff = readable_diff(patch)
        left_out = {"left_out": len(diff) - _SHOWN} if len(diff) > _SHOWN else {}
        return {"patch": patch.id, "diff": diff[:_SHOWN], **left_out}

    def _propose(self, call: ProposePullRequest) -> Result:
        self.proposed = self._offer(self.patches[call.patch])
        pull_request = self.proposed.pull_request
        return {"pull_request": pull_request.url if pull_request else None}

    def _patch(self) -> Patch:
        diagnosis, workload = self._incident.diagnosis, self._incident.workload
        if not (diagnosis and diagnosis.fix and diagnosis.head and workload):
            raise Declined("The diagnosis has no fix.")
        if self._found is None:
            environment = self._gitops.environment(diagnosis.sources, workload.namespace)
            self._found = find_patch(environment, self._gitops.at(diagnosis.head), diagnosis.fix)
        return self._found
