"""The remediator's task: turn the diagnosed fix into a patch, and propose it.

Code finds the patch, and the engine sees only its id and its diff. So all that an engine can do is propose
that patch or not. The remediator holds the repository and a way to open a pull request, but no cluster
credential.
"""

from collections.abc import Callable

from warden.agents.task import Result, Task
from warden.comparison.text_diffs import readable_diff
from warden.domain.incidents import Incident
from warden.domain.patches import Patch
from warden.gitops.gitops import GitOps
from warden.gitops.patch.search import find_patch
from warden.policy.tools import LocateSource, PreviewPatch, ProposePullRequest

_SHOWN = 2000  # characters of a diff


class Remediator:
    def __init__(self, gitops: GitOps, incident: Incident, open_fix: Callable[[Patch], Incident]) -> None:
        self._gitops, self._incident, self._open = gitops, incident, open_fix
        self._found: Patch | None = None
        self._previewed: dict[str, Patch] = {}
        self._proposed: Incident | None = None  # with its patch, and its pull request if there is a forge

    def task(self) -> Task[Incident]:
        return Task(
            request={"workload": str(self._incident.workload), "diagnosis": self._incident.summary},
            opening=[("locate_source", {}), ("preview_patch", {})],
            handlers={
                "locate_source": self._locate,
                "preview_patch": self._preview,
                "propose_pull_request": self._propose,
            },
            answer=lambda: self._proposed,
            patches=self._previewed,
        )

    def _locate(self, call: LocateSource) -> Result:
        return {"places": [f"{file.path}:{file.line}" for file in self._patch().files]}

    def _preview(self, call: PreviewPatch) -> Result:
        patch = self._patch()
        self._previewed[patch.id] = patch
        diff = readable_diff(patch)
        left_out = {"left_out": len(diff) - _SHOWN} if len(diff) > _SHOWN else {}
        return {"patch": patch.id, "diff": diff[:_SHOWN], **left_out}

    def _propose(self, call: ProposePullRequest) -> Result:
        self._proposed = self._open(self._previewed[call.patch])
        pull_request = self._proposed.pull_request
        return {"pull_request": pull_request.url if pull_request else None}

    def _patch(self) -> Patch:
        if self._found is None:
            plan = self._incident.plan
            environment = self._gitops.environment(plan.diagnosis.sources, plan.workload.namespace)
            self._found = find_patch(environment, self._gitops.at(plan.head), plan.fix)
        return self._found
