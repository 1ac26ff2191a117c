"""The handlers of the diagnostician's read-only tools, such as `read_logs` and `read_diff`.

The gate has already checked each call's arguments and namespace. Where they can, the handlers answer from
what the investigation gathered. Each answer is capped, says what it left out, and gives its lines ids that a
report can cite.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from itertools import chain, zip_longest
from typing import Any

from warden.agents.diagnostician.citations import LONGEST_ROW, MAX_ROWS, CitationIndex
from warden.agents.diagnostician.evidence_pack import other_change
from warden.agents.diagnostician.graph_view import gitops_objects_on, owners_on
from warden.agents.task import Result
from warden.cluster.protocol import RESOURCES, Cluster
from warden.common.text import printable
from warden.comparison.objects import compare
from warden.diagnosis.graph.kinds import adapter_for
from warden.diagnosis.graph.kinds.workload import revision_number
from warden.diagnosis.graph.walk import comparable_objects
from warden.diagnosis.logs.quoting import quotable
from warden.diagnosis.review import Reviewable
from warden.domain.changes import Commit
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.errors import ApiMissing, ReadDenied, Rejected
from warden.domain.evidence import Citation, ClusterState, created, last_seen
from warden.domain.objects import Object, Ref, at, leaves, ref_of
from warden.domain.patches import FileDiff
from warden.investigation.gathering import gather
from warden.investigation.investigation import Investigation
from warden.metrics.prometheus import MAX_SERIES, Prometheus
from warden.policy.tools import (
    OnWorkload,
    ReadCommits,
    ReadDiff,
    ReadLogs,
    ReadMetric,
    ReadObject,
    SearchLogs,
)
from warden.redaction import Redactor

_OBJECT_ROWS = 60
_DIFF_ROWS = 40
# These can be read anywhere in the estate. Any other kind is read only where the graph leads to it.
_EVERYDAY_KINDS = RESOURCES.keys() - {"Node", "Event", "ControllerRevision", *GITOPS_KINDS}


@dataclass(frozen=True, kw_only=True)
class ReadTools:
    cluster: Cluster
    prometheus: Prometheus | None
    citation_index: CitationIndex
    redactor: Redactor
    investigation: Callable[[], Investigation]
    case: Callable[[], Reviewable]
    gaps: list[str] = field(default_factory=list)  # reads that failed, which become warnings

    def handlers(self) -> dict[str, Callable[[Any], Result]]:
        return {
            "read_events": self._events,
            "read_logs": self._logs,
            "search_logs": self._search,
            "read_object": self._object,
            "read_rollout_history": self._rollouts,
            "read_commits": self._commits,
            "read_diff": self._diff,
            **({"read_metric": partial(self._metric, self.prometheus)} if self.prometheus else {}),
        }

    def _events(self, call: OnWorkload) -> Result:
        state, workload = self._state_of(call.ref)
        objects = [
            workload,
            *adapter_for(workload).revisions(state, workload)[:2],
            *adapter_for(workload).pods(state, workload),
        ]
        events = sorted((e for obj in objects for e in state.events_of(obj)), key=last_seen, reverse=True)
        return self.citation_index.show(
            Citation(
                f"event {call.ref.namespace}/{at(e, 'involvedObject', 'name')}", str(e.get("message"))[:500]
            )
            for e in events
        )

    def _logs(self, call: ReadLogs) -> Result:
        lines, note = self._lines(call.ref)
        return self.citation_index.show(lines, call.lines) | note

    def _search(self, call: SearchLogs) -> Result:
        lines, note = self._lines(call.ref)
        found = (line for line in lines if call.text.casefold() in line.quote.casefold())
        return self.citation_index.show(found) | {"searched": len(lines)} | note

    def _lines(self, ref: Ref) -> tuple[list[Citation], Result]:
        """The workload's log lines, newest first and from each container in turn, and a note on any gaps."""
        state, workload = self._state_of(ref)
        pods = {ref_of(pod) for pod in adapter_for(workload).pods(state, workload)}
        logs = {key: log for key, log in state.logs.items() if key[0] in pods}
        by_container = (
            [
                Citation(f"log {pod.namespace}/{pod.name} {container}", quotable(line.text.strip()))
                for line in reversed(log.lines)
            ]
            for (pod, container), log in logs.items()
        )
        notes = [log.note for log in logs.values()]
        read = {pod for pod, _ in logs}
        if len(read) < len(pods):
            partly = f"{len(read)} of {len(pods)} pods' logs were read"
            notes.append(str(state.unread.get((ref.namespace, "log"), partly)))
        note = "; ".join(dict.fromkeys(filter(None, notes)))
        interleaved = [line for row in zip_longest(*by_container) for line in row if line]
        return interleaved, {"note": note} if note else {}

    def _object(self, call: ReadObject) -> Result:
        try:
            obj = self._fetch(call.ref)
        except (ReadDenied, ApiMissing) as error:
            raise Rejected(str(error)) from None
        if obj is None:
            raise Rejected(f"There is no {call.ref}.")
        rows = _rows(self.redactor.cleared(obj))
        wanted = (row for row in rows if call.field.casefold() in row.partition(": ")[0].casefold())
        citations = (
            Citation(f"{'status' if row.startswith('status.') else 'spec'} {call.ref}", row) for row in wanted
        )
        return self.citation_index.show(citations, _OBJECT_ROWS)

    def _fetch(self, ref: Ref) -> Object | None:
        investigation = self.investigation()
        if owner := owners_on(investigation.findings).get(ref):
            return self.cluster.owner(owner)
        if ref.kind in _EVERYDAY_KINDS or ref in gitops_objects_on(investigation.findings):
            return comparable_objects(investigation.state).get(ref) or self.cluster.get(ref)
        raise Rejected(f"{ref} is not on this incident's graph. Name an object as the graph does.")

    def _rollouts(self, call: OnWorkload) -> Result:
        state, workload = self._state_of(call.ref)
        revisions = adapter_for(workload).revisions(state, workload)
        specs = [
            {call.ref: {"spec": {"template": {"spec": at(r, "spec", "template", "spec")}}}} for r in revisions
        ]
        return self.citation_index.show(
            Citation(
                f"rollout {call.ref}", f"revision {revision_number(revision)} at {created(revision)}: {delta}"
            )
            for revision, after, before in zip(revisions, specs, specs[1:], strict=False)
            for delta in compare(before, after)
        )

    def _commits(self, call: ReadCommits) -> Result:
        history = self.investigation().findings.history
        changes = [(c.commit, c.delta) for c in (history.changes if history else ()) if c.commit]
        others: Result = {}
        if call.commit:
            wanted = self._commit(call.commit)
            changes = [(commit, delta) for commit, delta in changes if commit == wanted]
            others = self._other_changes(wanted)
        citations = (
            Citation(
                f"commit {commit.short}", f"{commit.sha[:12]} ({commit.subject}) {delta.ref.name}: {delta}"
            )
            for commit, delta in changes
        )
        return self.citation_index.show(citations) | others

    def _other_changes(self, commit: Commit) -> Result:
        """This commit's changes that aren't suspects. The evidence pack may have left them out."""
        own = [(key, each) for key, each in self.case().hypotheses.items() if each.change.commit == commit]
        rows = {key: other_change(each, self.citation_index) for key, each in own[:MAX_ROWS]}
        return {"other_changes": rows} if rows else {}

    def _diff(self, call: ReadDiff) -> Result:
        commit, provenance = self._commit(call.commit), self.investigation().findings.provenance
        files = provenance.diff_of(commit, call.path) if provenance else []
        pieces = (Citation(f"commit {commit.short}", piece) for file in files for piece in _pieces(file))
        result = self.citation_index.show(pieces, _DIFF_ROWS)
        if withheld := {self._shown(file.path): file.withheld for file in files if file.withheld}:
            result["withheld"] = [f"{path}: {why}" for path, why in withheld.items()]
        if not files:
            result["note"] = "It changed no such file in a way that shows in this environment's render."
        return result

    def _shown(self, text: str) -> str:
        return self.redactor.text(printable(text))

    def _commit(self, sha: str) -> Commit:
        """The commit in the history that `sha` names.

        A suspect is shown with the commit that wrote it, while the history holds the merge that brought it
        in. Either one is accepted.
        """
        investigation = self.investigation()
        history = investigation.findings.history
        if history:
            suspects = (each.change for each in investigation.findings.suspects.values())
            known = chain(
                (c.commit for c in history.changes if c.commit and c.commit.sha.startswith(sha)),
                (c.commit for c in suspects if c.commit and investigation.is_made_by(c, sha)),
                (commit for commit in history.commits if commit.sha.startswith(sha)),
            )
            if commit := next(known, None):
                return commit
        raise Rejected(f"No commit {sha} changed this environment lately. read_commits lists those that did.")

    def _metric(self, prometheus: Prometheus, call: ReadMetric) -> Result:
        try:
            return self._from_prometheus(prometheus, call)
        except Rejected as failure:
            self.gaps.append(str(failure))
            raise

    def _from_prometheus(self, prometheus: Prometheus, call: ReadMetric) -> Result:
        now, span = self.cluster.now(), timedelta(minutes=call.minutes)
        if call.metric is None:
            names = prometheus.names(call.ref, now, span)
            shown = [name[:120] for name in names[:MAX_SERIES]]
            return {"metrics": shown, "left_out": len(names) - len(shown)}
        series = prometheus.series(call.ref, call.metric, now, span, as_rate=call.rate)
        source = f"metric {call.ref} {call.metric}"
        result = self.citation_index.show(Citation(source, row) for row in series)
        return result | ({"note": "There may be more series."} if len(series) > MAX_SERIES else {})

    def _state_of(self, ref: Ref) -> tuple[ClusterState, Object]:
        investigation = self.investigation()
        is_gathered = any(member.ref == ref for member in investigation.findings.workloads)
        state = investigation.state if is_gathered else gather(self.cluster, ref)
        if ref not in state.objects:
            raise Rejected(str(state.unread.get((ref.namespace, ref.kind), f"There is no {ref}.")))
        return state, state.objects[ref]


def _rows(obj: Object) -> Iterator[str]:
    """A `path: value` row for each line of each field. Status and metadata come last."""
    for part in sorted(obj.keys() - {"apiVersion", "kind"}, key=lambda key: key in ("status", "metadata")):
        for path, value in leaves(obj[part], (part,)):
            name = ".".join(path).replace("spec.template.spec.", "")
            yield from (printable(f"{name}: {line}") for line in str(value).splitlines() or [""])


def _pieces(file: FileDiff) -> Iterator[str]:
    """Each hunk under its file's name, in pieces that are short enough to be shown whole."""
    for hunk in file.diff.split("\n@@ ")[1:]:
        header, *rows = map(printable, hunk.rstrip("\n").split("\n"))
        piece = start = f"{printable(file.path)} @@ {header}"
        for row in rows:
            if piece != start and len(piece) + len(row) >= LONGEST_ROW:
                yield piece
                piece = start
            piece += f"\n{row}"
        yield piece
