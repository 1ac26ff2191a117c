"""The diagnostician's read-only questions. Each answer is capped, and says what it left out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import chain, zip_longest
from typing import Any

from warden.cluster.protocol import Cluster
from warden.diagnosis.graph.kinds import adapter_for
from warden.diagnosis.graph.kinds.workload import revision_number
from warden.diagnosis.graph.walk import comparable_objects
from warden.diagnosis.logs.quoting import quotable
from warden.domain.changes import compare
from warden.domain.errors import ReadDenied, Rejected
from warden.domain.evidence import Citation, ClusterState, created, last_seen
from warden.domain.objects import Object, Ref, at, leaves, ref_of
from warden.domain.text import printable
from warden.fleet.agents.exhibits import Exhibits
from warden.fleet.gathering import gather
from warden.fleet.inquiry import Inquiry
from warden.fleet.runtime import Result
from warden.metrics.prometheus import MAX_SERIES, Prometheus
from warden.policy.tools import OnWorkload, ReadCommits, ReadLogs, ReadMetric, ReadObject, SearchLogs

_OBJECT_ROWS = 60


@dataclass(frozen=True, kw_only=True)
class FollowUps:
    cluster: Cluster
    prometheus: Prometheus | None
    exhibits: Exhibits
    inquiry: Callable[[], Inquiry]
    gaps: list[str] = field(default_factory=list)  # what people should know that the model went without

    def handlers(self) -> dict[str, Callable[[Any], Result]]:
        return {
            "read_events": self._events,
            "read_logs": self._logs,
            "search_logs": self._search,
            "read_object": self._object,
            "read_rollout_history": self._rollouts,
            "read_commits": self._commits,
            **({"read_metric": self._metric} if self.prometheus else {}),
        }

    def _events(self, call: OnWorkload) -> Result:
        state, workload = self._look_at(call.ref)
        objects = [
            workload,
            *adapter_for(workload).revisions(state, workload)[:2],
            *adapter_for(workload).pods(state, workload),
        ]
        events = sorted((e for obj in objects for e in state.events_of(obj)), key=last_seen, reverse=True)
        return self.exhibits.show(
            Citation(
                f"event {call.ref.namespace}/{at(e, 'involvedObject', 'name')}", str(e.get("message"))[:500]
            )
            for e in events
        )

    def _logs(self, call: ReadLogs) -> Result:
        lines, note = self._lines(call.ref)
        return self.exhibits.show(lines, call.lines) | note

    def _search(self, call: SearchLogs) -> Result:
        lines, note = self._lines(call.ref)
        found = (line for line in lines if call.text.casefold() in line.quote.casefold())
        return self.exhibits.show(found) | {"searched": len(lines)} | note

    def _lines(self, ref: Ref) -> tuple[list[Citation], Result]:
        """Newest first, and from each container in turn."""
        state, workload = self._look_at(ref)
        pods = {ref_of(pod) for pod in adapter_for(workload).pods(state, workload)}
        logs = {key: log for key, log in state.logs.items() if key[0] in pods}
        each = (
            [
                Citation(f"log {pod.namespace}/{pod.name} {container}", quotable(line.text.strip()))
                for line in reversed(log.lines)
            ]
            for (pod, container), log in logs.items()
        )
        notes = [log.note for log in logs.values()]
        if len(read := {pod for pod, _ in logs}) < len(pods):
            notes.append(
                str(
                    state.unread.get(
                        (ref.namespace, "log"), f"{len(read)} of {len(pods)} pods' logs were read"
                    )
                )
            )
        note = "; ".join(dict.fromkeys(filter(None, notes)))
        return list(filter(None, chain(*zip_longest(*each)))), {"note": note} if note else {}

    def _object(self, call: ReadObject) -> Result:
        try:
            obj = comparable_objects(self.inquiry().state).get(call.ref) or self.cluster.get(call.ref)
        except ReadDenied as denied:
            raise Rejected(str(denied)) from None
        if obj is None:
            raise Rejected(f"There is no {call.ref}.")
        rows = (row for row in _rows(obj) if call.field.casefold() in row.partition(": ")[0].casefold())
        return self.exhibits.show((Citation(f"spec {call.ref}", row) for row in rows), _OBJECT_ROWS)

    def _rollouts(self, call: OnWorkload) -> Result:
        state, workload = self._look_at(call.ref)
        revisions = adapter_for(workload).revisions(state, workload)
        specs = [
            {call.ref: {"spec": {"template": {"spec": at(r, "spec", "template", "spec")}}}} for r in revisions
        ]
        return self.exhibits.show(
            Citation(
                f"rollout {call.ref}", f"revision {revision_number(revision)} at {created(revision)}: {delta}"
            )
            for revision, after, before in zip(revisions, specs, specs[1:], strict=False)
            for delta in compare(before, after)
        )

    def _commits(self, call: ReadCommits) -> Result:
        inquiry = self.inquiry()
        history = inquiry.findings.history
        changes = [(c.commit, c.delta) for c in (history.changes if history else ()) if c.commit]
        if sha := call.commit:
            suspects = (each.change for each in inquiry.findings.suspects.values())
            merges = {change.commit for change in suspects if inquiry.is_made_by(change, sha)}
            changes = [(c, delta) for c, delta in changes if c.sha.startswith(sha) or c in merges]
            if not changes:
                raise Rejected(f"No commit {sha} changed this environment.")
        return self.exhibits.show(
            Citation(
                f"commit {commit.short}", f"{commit.sha[:12]} ({commit.subject}) {delta.ref.name}: {delta}"
            )
            for commit, delta in changes
        )

    def _metric(self, call: ReadMetric) -> Result:
        try:
            return self._from_prometheus(call)
        except Rejected as failure:
            self.gaps.append(str(failure))
            raise

    def _from_prometheus(self, call: ReadMetric) -> Result:
        assert self.prometheus
        now, span = self.cluster.now(), timedelta(minutes=call.minutes)
        if call.metric is None:
            names = self.prometheus.names(call.ref, now, span)
            shown = [name[:120] for name in names[:MAX_SERIES]]
            return {"metrics": shown, "left_out": len(names) - len(shown)}
        series = self.prometheus.series(call.ref, call.metric, now, span, as_rate=call.rate)
        source = f"metric {call.ref} {call.metric}"
        result = self.exhibits.show(Citation(source, row) for row in series)
        return result | ({"note": "There may be more series."} if len(series) > MAX_SERIES else {})

    def _look_at(self, ref: Ref) -> tuple[ClusterState, Object]:
        inquiry = self.inquiry()
        is_gathered = any(member.ref == ref for member in inquiry.findings.workloads)
        state = inquiry.state if is_gathered else gather(self.cluster, ref)
        if ref not in state.objects:
            raise Rejected(str(state.unread.get((ref.namespace, ref.kind), f"There is no {ref}.")))
        return state, state.objects[ref]


def _rows(obj: Object) -> Iterator[str]:
    """A row for each line of each field, with what was asked of the object before what became of it."""
    for part in sorted(obj.keys() - {"apiVersion", "kind"}, key=lambda key: key in ("status", "metadata")):
        for path, value in leaves(obj[part], (part,)):
            name = ".".join(path).replace("spec.template.spec.", "")
            yield from (printable(f"{name}: {line}") for line in str(value).splitlines() or [""])
