"""Turns one reading of a side into a condition for each workload: well, starting or failing.

It uses the same symptoms as a diagnosis, but is slower to call something a failure, since here every pod has
only just started. `twin` is the same workload on the other side.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from warden.diagnosis.graph.kinds.job import has_succeeded
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.logs.wording import NETWORK
from warden.diagnosis.pod_status import is_ready, last_end, statuses
from warden.diagnosis.symptoms import VAGUE, Kind, Symptom
from warden.domain.objects import Object, Ref, at
from warden.rehearsal.gaps import names_broken_address
from warden.rehearsal.probes import probe_patience
from warden.rehearsal.verdicts import Gap

BATCH = ("Job", "CronJob")

GapFinder = Callable[[WorkloadState, Symptom, WorkloadState | None], Gap | None]


@dataclass(frozen=True, kw_only=True)
class Condition:
    state: Literal["well", "starting", "failing"]
    symptoms: tuple[Symptom, ...] = ()
    kinds: frozenset[Kind] = frozenset()  # of the latent symptoms too, which an incident may name
    gap: Gap | None = None
    dependencies: frozenset[Ref] = frozenset()
    setbacks: Mapping[str, int] = field(default_factory=dict)  # by pod: restarts, plus 1 if it failed
    keeps_ending: bool = False  # its container exits or is killed, so a restart may go better
    may_be_early: bool = False  # it can't reach something, though nothing that it names is broken
    probe_patience: float = 0  # seconds in which a probe that the change touches could fail unseen


def conditions(
    examined: Mapping[Ref, WorkloadState],
    twins: Mapping[Ref, WorkloadState],
    *,
    known: Mapping[Ref, Gap],
    find_gap: GapFinder,
    overdue: frozenset[Ref] = frozenset(),
) -> dict[Ref, Condition]:
    """A workload that is `overdue` has had time to start, so running without being ready is a failure."""
    found = {ref: Condition(state="failing", gap=gap) for ref, gap in known.items()}
    for ref, workload in examined.items():
        near = workload.dependencies
        own = found.get(ref) or _condition(workload, twins.get(ref), find_gap, ref in overdue)
        refs = frozenset(replace(each.ref, namespace=ref.namespace) for each in near)
        timeouts = probe_patience(workload, twins.get(ref))
        found[ref] = replace(own, dependencies=refs & examined.keys(), probe_patience=timeouts)
    return {ref: _with_inherited_gap(each, examined.get(ref), found) for ref, each in found.items()}


def runs_of(workload: WorkloadState) -> list[Object]:
    """Newest first."""
    return [workload.obj] if workload.ref.kind == "Job" else workload.state.owned_by(workload.ref, "Job")


def _condition(
    workload: WorkloadState, twin: WorkloadState | None, find_gap: GapFinder, is_overdue: bool
) -> Condition:
    present = [symptom for symptom in workload.symptoms if not symptom.is_latent]
    faults = tuple(symptom for symptom in present if _is_fault(workload, symptom, is_overdue))
    setbacks = {str(at(pod, "metadata", "uid")): _setbacks(pod) for pod in workload.pods.values()}
    if not faults:
        if workload.ref.kind in BATCH:
            is_well = any(map(has_succeeded, runs_of(workload)))
        else:
            is_well = not present and any(map(is_ready, workload.pods.values()))
        # What couldn't be read never counts as healthy.
        is_well = is_well and all(kind == "Node" for _, kind in workload.state.unread)
        return Condition(state="well" if is_well else "starting", setbacks=setbacks)
    endings = [
        s for s in faults if s.kind in (Kind.CRASH, Kind.MEMORY, Kind.PROBE) and s.detail != "readinessProbe"
    ]
    return Condition(
        state="failing",
        symptoms=faults,
        kinds=frozenset(s.kind for s in workload.symptoms if s.is_latent or s in faults),
        gap=next(filter(None, (find_gap(workload, symptom, twin) for symptom in faults)), None),
        setbacks=setbacks,
        keeps_ending=any(_has_ended(workload, symptom) for symptom in endings),
        may_be_early=all(_may_be_early(workload, symptom) for symptom in faults),
    )


def _is_fault(workload: WorkloadState, symptom: Symptom, is_overdue: bool) -> bool:
    if symptom.kind is Kind.PENDING:  # a busy sandbox is slow to make pods, whatever the workload's deadline
        return False
    # A 404 shows that the server is up, so the probe isn't failing because of a slow start.
    is_answered = symptom.kind is Kind.PROBE and "statuscode: 404" in symptom.status.quote
    # A failing startup probe is normal, until the kubelet gives up and restarts the container.
    is_warming = symptom.detail == "startupProbe" and not _has_ended(workload, symptom)
    return not (symptom.is_young or is_warming) or is_answered or (is_overdue and symptom.kind in VAGUE)


def _has_ended(workload: WorkloadState, symptom: Symptom) -> bool:
    pods = (workload.pods[name] for name in symptom.pods)
    return any(last_end(statuses(pod).get(symptom.container or "", {})) for pod in pods)


def _may_be_early(workload: WorkloadState, symptom: Symptom) -> bool:
    """Whether it may only have called a Service too soon. Routes can lag many seconds behind pods."""
    calls = [reference for reference in workload.references if reference.service]
    is_sound = any(each.address for each in calls) and all(each.is_sound for each in calls)
    said = "\n".join(citation.quote for citation in symptom.errors)
    return symptom.kind in VAGUE and is_sound and (not said or bool(NETWORK.search(said)))


def _setbacks(pod: Object) -> int:
    restarts = sum(int(status.get("restartCount", 0)) for status in statuses(pod).values())
    return restarts + int(at(pod, "status", "phase") == "Failed")


def _with_inherited_gap(
    own: Condition, workload: WorkloadState | None, others: Mapping[Ref, Condition]
) -> Condition:
    """Passes a gap on to callers, whose failure proves nothing while what they call can't run here."""
    if own.gap or not workload:
        return own
    if any(s.kind in VAGUE and not names_broken_address(workload, s) for s in own.symptoms):
        for ref in sorted(own.dependencies):
            if gap := others[ref].gap:
                return replace(own, gap=Gap(gap.reason, f"calls {ref.name}, which {gap.summary}"))
    return own
