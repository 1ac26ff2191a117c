"""Every tool that an agent can call: its arguments, and the access that it needs.

Each tool is a pydantic model, against which the gate validates a call. The handlers are in `agents`. A tool's
docstring and its fields' descriptions are sent to the model, so changing one changes the prompt.
"""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from warden.domain.deployers import GITOPS_KINDS
from warden.domain.objects import ROUTE_KINDS, SECRET_KINDS, WORKLOAD_KINDS, Ref

Access = Literal[
    "alert",
    "cluster:read",
    "cluster:write",
    "incidents:read",
    "metrics:read",
    "repository:read",
    "forge:propose",
    "forge:revert",
]

_NAMESPACE = "[a-z0-9][a-z0-9-]{0,62}"
_NAME = "[a-z0-9][a-z0-9.-]{0,252}"
_KINDS = "|".join((*WORKLOAD_KINDS, "Pod"))
_SUBJECT_KINDS = "|".join((_KINDS, *ROUTE_KINDS, "Service", "PersistentVolumeClaim", *GITOPS_KINDS))
_ANY_KIND = "[A-Z][A-Za-z0-9]{0,62}"
Sha = Annotated[str, Field(pattern="^[0-9a-f]{7,64}$")]
Sentence = Annotated[str, Field(max_length=1000)]


class Call(BaseModel):
    # A run calls few of the tools, so each validator is built at its first use.
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, defer_build=True)

    needs: ClassVar[frozenset[Access]] = frozenset()

    @property
    def namespace(self) -> str | None:
        return None


class OnWorkload(Call):
    workload: str = Field(pattern=f"^{_NAMESPACE}/({_KINDS})/{_NAME}$", description="namespace/Kind/name")

    @property
    def ref(self) -> Ref:
        return Ref(*self.workload.split("/"))

    @property
    def namespace(self) -> str:
        return self.ref.namespace


class OnSubject(OnWorkload):
    """Where an alert leads to no one workload, its subject is the object that it names."""

    workload: str = Field(
        pattern=f"^{_NAMESPACE}/({_SUBJECT_KINDS})/{_NAME}$", description="namespace/Kind/name"
    )


class Write(Call):
    patch: str = Field(pattern="^[0-9a-f]{12}$", description="The id that the patch was given")


class AcceptAlert(Call):
    """Accept the alert for investigation."""

    needs = frozenset({"alert"})
    subject: str | None = Field(
        None,
        pattern=f"^{_NAMESPACE}/{_NAME}$",
        description="Only where the alert has no subject: the namespace/name that its text is about",
    )

    @property
    def namespace(self) -> str | None:
        return self.subject.partition("/")[0] if self.subject else None


class DismissAlert(Call):
    """Dismiss an alert that is about no Kubernetes object."""

    needs = frozenset({"alert"})


class InspectWorkload(OnSubject):
    """A workload's symptoms, timeline and graph, each change with its evidence, and the rules' answer."""

    needs = frozenset({"cluster:read", "repository:read"})


class ReadEvents(OnWorkload):
    """The latest events of a workload and its pods."""

    needs = frozenset({"cluster:read"})


class ReadLogs(OnWorkload):
    """The end of the logs of a workload's pods."""

    needs = frozenset({"cluster:read"})
    lines: int = Field(20, ge=1, le=100)


class SearchLogs(OnWorkload):
    """The recent log lines that contain a text."""

    needs = frozenset({"cluster:read"})
    text: str = Field(min_length=1, max_length=200)


class ReadObject(Call):
    """The fields of a live object, such as any on the graph. Never a Secret."""

    needs = frozenset({"cluster:read"})
    object: str = Field(pattern=f"^{_NAMESPACE}/{_ANY_KIND}/{_NAME}$", description="namespace/Kind/name")
    field: str = Field("", max_length=200, description="Only paths that contain this")

    @field_validator("object")
    @classmethod
    def _is_no_secret(cls, name: str) -> str:
        if name.split("/")[1] in SECRET_KINDS:
            raise ValueError("Warden never reads a Secret. Read the workload that uses it, or its events")
        return name

    @property
    def ref(self) -> Ref:
        return Ref(*self.object.split("/"))

    @property
    def namespace(self) -> str:
        return self.ref.namespace


class ReadMetric(OnWorkload):
    """A Prometheus metric of a workload's pods over time. With no metric, their names."""

    needs = frozenset({"metrics:read"})
    metric: str | None = Field(None, pattern="^[a-zA-Z_:][a-zA-Z0-9_:]{0,199}$")
    rate: bool = Field(False, description="For a counter")
    minutes: int = Field(30, ge=1, le=1440)


class ReadRolloutHistory(OnWorkload):
    """A workload's latest revisions, and what each changed."""

    needs = frozenset({"cluster:read"})


class ReadCommits(Call):
    """The latest commits to this environment, or one of them, with the fields that each changed."""

    needs = frozenset({"repository:read"})
    commit: Sha | None = None


class ReadDiff(Call):
    """A commit's redacted diff, in the files that this environment's render reads."""

    needs = frozenset({"repository:read"})
    commit: Sha
    path: str = Field("", max_length=200, description="Only paths that contain this")


class ReportDiagnosis(Call):
    """End the diagnosis. Every id is checked."""

    suspects: list[Annotated[str, Field(pattern=r"^s\d{1,3}$")]] = Field(
        max_length=20, description="The ids of the suspects at fault, likeliest first"
    )
    hypothesis: str | None = Field(
        None, pattern=r"^(c\d{1,4})?$", description="Instead of suspects: the id of one of other_changes"
    )
    veto: bool = Field(False, description="The rules' answer is wrong, and a person should decide")
    outside: Literal["dependency", "credential", "node", "data", "traffic", "edit"] | None = Field(
        None, description="Only to veto: the cause, if it is outside git"
    )
    commit: Sha | None = None
    evidence: list[Sentence] = Field([], max_length=6, description="Evidence ids")
    explanation: Sentence = ""


class LocateSource(Call):
    """Find the file and line that set the faulty field."""

    needs = frozenset({"repository:read"})


class PreviewPatch(Call):
    """Show the smallest patch that makes the fix, and give it an id."""

    needs = frozenset({"repository:read"})


class ProposePullRequest(Write):
    """Open a pull request with a previewed patch."""

    needs = frozenset({"repository:read", "forge:propose"})


class ReadHealth(OnSubject):
    """Read the cluster afresh, and say what has become of the merged fix."""

    needs = frozenset({"cluster:read"})


class ProposeRevert(Write):
    """Open a pull request that takes the merged fix back."""

    needs = frozenset({"forge:revert"})


class DeleteWorkload(OnWorkload):
    """Delete a workload."""

    needs = frozenset({"cluster:write"})


class ScaleWorkload(OnWorkload):
    """Set a workload's number of replicas."""

    needs = frozenset({"cluster:write"})
    replicas: int = Field(ge=0, le=1000)


TOOLS: dict[str, type[Call]] = {
    "accept_alert": AcceptAlert,
    "dismiss_alert": DismissAlert,
    "inspect_workload": InspectWorkload,
    "read_events": ReadEvents,
    "read_logs": ReadLogs,
    "search_logs": SearchLogs,
    "read_object": ReadObject,
    "read_metric": ReadMetric,
    "read_rollout_history": ReadRolloutHistory,
    "read_commits": ReadCommits,
    "read_diff": ReadDiff,
    "report_diagnosis": ReportDiagnosis,
    "locate_source": LocateSource,
    "preview_patch": PreviewPatch,
    "propose_pull_request": ProposePullRequest,
    "read_health": ReadHealth,
    "propose_revert": ProposeRevert,
    "delete_workload": DeleteWorkload,
    "scale_workload": ScaleWorkload,
}
