"""A StatefulSet, whose earlier templates are kept in ControllerRevisions."""

from warden.diagnosis.graph.kinds.adapter import Completed
from warden.diagnosis.graph.kinds.workload import Workload
from warden.domain.evidence import ClusterState
from warden.domain.objects import Object, at, ref_of


class StatefulSet(Workload):
    revision_kind = "ControllerRevision"

    def completed(self, state: ClusterState, obj: Object) -> Completed | None:
        """`currentRevision` advances once every pod is ready.

        A first revision is current even if it never was.
        """
        revisions, name = self.revisions(state, obj), at(obj, "status", "currentRevision")
        current = next((each for each in revisions if ref_of(each).name == name), None)
        return Completed(current, None) if current and len(revisions) > 1 else None
