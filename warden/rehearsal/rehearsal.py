"""One rehearsal, from top to bottom: render, deploy both sides, watch, judge and clean up.

The head is called healed only if the way back also works, which is tried as a dry run against the API server.
"""

import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

from warden.cluster.sandbox import Refused, Sandbox
from warden.diagnosis.health.workloads import WorkloadState
from warden.domain.errors import ClusterError
from warden.domain.evidence import Citation
from warden.domain.objects import Ref, at
from warden.domain.sources import Folder
from warden.gitops.git.tree import Tree
from warden.gitops.render.rendering import Renderer
from warden.rehearsal.conditions import BATCH, conditions, runs_of
from warden.rehearsal.confinement import confine, known_gap, why_skipped
from warden.rehearsal.expected_failure import ExpectedFailure
from warden.rehearsal.gaps import base_gap, head_gap
from warden.rehearsal.history import History
from warden.rehearsal.judgement import Judgement, short, unreproducible
from warden.rehearsal.scratch import Shield, require_sandbox, scratch_namespaces, sweep
from warden.rehearsal.side import Side
from warden.rehearsal.sources import Change, Objects, find_change, workloads_in
from warden.rehearsal.verdicts import Concluded, Finding, Gap

_POLL_SECONDS = 2
_LAB_NOTE = "The lab doesn't enforce the NetworkPolicy that denies egress."
_SANDBOX_NOTE = "A NetworkPolicy denies egress, provided that the sandbox's network plugin enforces it."


@dataclass(frozen=True, kw_only=True)
class Request:
    base: Tree
    head: Tree
    given: tuple[Folder, ...]
    namespaces: tuple[str, ...]
    expected: ExpectedFailure
    is_lab: bool
    window: float
    timeout: float


@dataclass
class Rehearsal:
    request: Request
    renderer: Renderer
    sandbox: Sandbox
    shield: Shield = nullcontext
    notes: list[str] = field(default_factory=list)
    skipped: dict[Ref, str] = field(default_factory=dict)

    def run(self) -> Finding:
        request = self.request
        self.notes.append(_LAB_NOTE if request.is_lab else _SANDBOX_NOTE)
        if not request.is_lab:
            require_sandbox(self.sandbox)
        try:
            change = self._change()
            sweep(self.sandbox)
            if finding := self._verdict_from_renders(change):
                return finding
            with scratch_namespaces(self.sandbox, request.timeout, self.shield, self.notes) as names:
                base = Side(self.sandbox, change.base, change.namespace, names[0])
                head = Side(self.sandbox, change.head, change.namespace, names[1])
                return _with_real_namespace(
                    self._deploy_and_watch(change, base, head), names, change.namespace
                )
        except Concluded as concluded:
            return concluded.finding

    def _change(self) -> Change:
        request = self.request
        change = find_change(
            request.base,
            request.head,
            self.renderer,
            request.given,
            request.namespaces,
            request.expected.workload,
        )
        objects = {**change.base, **change.head}
        if not request.is_lab:
            require_sandbox(self.sandbox, workloads_in(objects, change.namespace))
        reasons = {ref: why_skipped(ref, obj, change.namespace) for ref, obj in objects.items()}
        self.skipped = {ref: reason for ref, reason in reasons.items() if reason}
        return change

    def _verdict_from_renders(self, change: Change) -> Finding | None:
        """Where the renders already show that nothing can be learned, nothing is deployed."""
        target = self.request.expected.workload
        for side, render in (("base", change.base), ("head", change.head)):
            workloads = workloads_in(render, change.namespace)
            if not workloads or (target and target not in workloads):
                what = target or f"workload in {change.namespace}"
                return Finding("inconclusive", "no_workload", f"The {side}'s render has no {what}.")
            for ref, gap in _known_gaps(render, change.namespace).items():
                if target in (None, ref):
                    return unreproducible(ref, gap)
        return None

    def _deploy_and_watch(self, change: Change, base: Side, head: Side) -> Finding:
        try:
            for name, side in (("base", base), ("head", head)):
                try:
                    side.deploy()
                except Refused as refusal:
                    is_wrong = side is head and refusal.is_invalid
                    summary = f"The {name}'s {refusal}"
                    return Finding("not_healed" if is_wrong else "inconclusive", "refused", summary)
            finding = self._watch(change, base, head)
            if finding.verdict == "healed":
                return _objection_to_healed(change, head) or finding
        except ClusterError as error:
            return Finding("inconclusive", "sandbox", str(error))
        unseen = [ref for ref in change.differing if ref in self.skipped]
        if finding.verdict == "not_healed" and unseen:
            summary = f"The head fails here, but its change to {short(unseen[0])} can't be rehearsed."
            return replace(finding, verdict="inconclusive", reason="skipped", summary=summary)
        return finding

    def _watch(self, change: Change, base: Side, head: Side) -> Finding:
        request, started = self.request, time.monotonic()
        before, after = History(request.window), History(request.window)
        base_gaps, head_gaps = (_known_gaps(each, change.namespace) for each in (change.base, change.head))
        find_base_gap = partial(base_gap, reported=request.expected.symptoms)
        while True:
            # The base is read last, so that it is never judged on older news than the head.
            new, old, now = head.examined(), base.examined(), time.monotonic() - started
            after.add(conditions(new, old, known=head_gaps, find_gap=head_gap), now)
            overdue = _overdue(after, now)
            before.add(conditions(old, new, known=base_gaps, find_gap=find_base_gap, overdue=overdue), now)
            judgement = Judgement(request.expected, before, after)
            if (finding := judgement.finding()) or now >= request.timeout:
                self.notes += [
                    f"{short(ref)} was not judged: it {gap.summary}."
                    for ref in judgement.unjudged
                    if (gap := after.condition(ref).gap)
                ]
                return finding or judgement.at_deadline()
            _run_jobs(base, old, before)
            _run_jobs(head, new, after)
            time.sleep(min(_POLL_SECONDS, request.window / 3))


def _known_gaps(render: Objects, namespace: str) -> dict[Ref, Gap]:
    gaps = {ref: known_gap(ref, render) for ref in workloads_in(render, namespace)}
    return {ref: gap for ref, gap in gaps.items() if gap}


def _overdue(head: History, now: float) -> frozenset[Ref]:
    """Workloads that the base has had twice as long to start as the head needed."""
    well = [ref for ref in head.workloads if head.condition(ref).state == "well"]
    return frozenset(ref for ref in well if now > 2 * (head.first_well(ref) or 0))


def _run_jobs(side: Side, examined: Mapping[Ref, WorkloadState], history: History) -> None:
    """Starts CronJobs without waiting for their schedule, and repeats a run that may have come too early."""
    for ref, workload in examined.items():
        condition = history.condition(ref)
        if ref.kind not in BATCH or condition.state == "well" or at(workload.obj, "spec", "suspend"):
            continue
        is_idle = all(
            at(job, "status", "conditions", "Failed", "status") == "True" for job in runs_of(workload)
        )
        is_pointless = condition.gap and not condition.symptoms
        if is_idle and not (is_pointless or history.has_failed(ref) or history.awaits_dependency(ref)):
            side.run(ref)


def _objection_to_healed(change: Change, head: Side) -> Finding | None:
    if confine(change.base, change.namespace, head.namespace) == head.objects:
        summary = "The base and the head deploy the same objects, yet only the base failed."
        return Finding("inconclusive", "unsteady", summary)
    try:
        head.try_applying(change.base)
    except Refused as refusal:
        # A pipeline may make a Job anew, and whether a claim can change depends on its storage class.
        is_certain = refusal.is_invalid and refusal.ref.kind not in ("Job", "PersistentVolumeClaim")
        summary = f"The head is healthy, but can't be undone. {refusal}"
        return Finding("not_healed" if is_certain else "inconclusive", "no_undo", summary)
    return None


def _with_real_namespace(finding: Finding, scratch: tuple[str, str], namespace: str) -> Finding:
    """Names the real namespace, since the scratch ones are gone by the time anyone reads this."""

    def restored(text: str) -> str:
        return text.replace(scratch[0], namespace).replace(scratch[1], namespace)

    def side(citation: Citation) -> str:
        return "base" if scratch[0] in citation.source else "head"

    evidence = (Citation(f"{side(c)}: {restored(c.source)}", restored(c.quote)) for c in finding.evidence)
    return replace(finding, summary=restored(finding.summary), evidence=tuple(evidence))
