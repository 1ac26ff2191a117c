"""Reads from the cluster what one incident needs, and no more.

Start at `gather`. It lists the namespace's workloads and Services, follows the addresses in the subject's
settings to what it calls, and then reads pods, a few logs and events. Each `_with_` function returns a
`ClusterState` with one more part. Most reads that fail or reach a limit are noted in the state and not
raised, so that the diagnosis can say what wasn't checked.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from warden.cluster.deployers import deployers_of
from warden.cluster.owners import owners_of
from warden.cluster.protocol import Cluster
from warden.common.text import some
from warden.diagnosis.graph.addresses import addresses_of
from warden.diagnosis.graph.kinds import adapter_for
from warden.diagnosis.graph.walk import (
    MAX_WORKLOADS,
    callers,
    comparable_objects,
    dependents,
    downstream,
    peers,
    targets,
)
from warden.diagnosis.pod_status import is_crashing, is_ready, statuses
from warden.domain.deployers import GITOPS_KINDS, deploys, destinations, marked_deployer
from warden.domain.errors import ApiMissing, ClusterError, ReadDenied
from warden.domain.evidence import ClusterState, Log, LogLine
from warden.domain.objects import (
    BUILT_IN_WORKLOAD_KINDS,
    ROUTE_KINDS,
    WORKLOAD_KINDS,
    Object,
    Ref,
    at,
    mapping_at,
    owner_of,
    pod_labels,
    ref_of,
    selects,
)
from warden.domain.owners import custom_owner_of
from warden.redaction import Redactor, values_in, without_values

MAX_NAMESPACES = 6
_SURROUNDINGS = (
    *("Service", "EndpointSlice", "ConfigMap", "PersistentVolumeClaim", "LimitRange", "ResourceQuota"),
    "HorizontalPodAutoscaler",
)
_INDISPENSABLE = (*BUILT_IN_WORKLOAD_KINDS, "ReplicaSet", "Pod")
_FAILING_PODS_READ = 2
_NEIGHBOURS_READ = 3
_THREADS = 8


class Listing(NamedTuple):
    namespace: str
    kind: str
    labels: Mapping[str, str] | None = None


def survey(cluster: Cluster, namespace: str) -> ClusterState:
    """The namespace without its pods, events and logs."""
    empty = ClusterState(namespace=namespace, now=cluster.now(), objects={})
    kinds = (*BUILT_IN_WORKLOAD_KINDS, *_SURROUNDINGS, "Node")
    state = _with_objects(cluster, empty, [Listing(namespace, kind) for kind in kinds])
    if _may_have_rollouts(state, namespace):
        state = with_any_rollouts(cluster, state, namespace)
    # The time is taken before any pod is read. With a later time, a container that was seen running and has
    # since crashed would seem to have run for longer than it did.
    return replace(state, now=cluster.now())


def with_routes(cluster: Cluster, state: ClusterState) -> ClusterState:
    if state.has_routes:
        return state
    listings = [Listing(state.namespace, kind) for kind in ROUTE_KINDS]
    return replace(_with_objects(cluster, state, listings), has_routes=True)


def with_any_rollouts(cluster: Cluster, state: ClusterState, namespace: str) -> ClusterState:
    """Adds Argo Rollouts. A failure to list them counts as a gap only if the namespace may have some."""
    listed = _with_rollouts(cluster, state, namespace)
    if (error := listed.unread.get((namespace, "Rollout"))) is None:
        return listed
    if isinstance(error, ApiMissing):
        return state
    try:
        owners = map(owner_of, cluster.objects(namespace, "ReplicaSet"))
    except ReadDenied:
        return listed
    return listed if any(owner and owner.kind == "Rollout" for owner in owners) else state


def _with_rollouts(cluster: Cluster, state: ClusterState, namespace: str) -> ClusterState:
    if namespace in state.with_rollouts:
        return state
    state = _with_objects(cluster, state, [Listing(namespace, "Rollout")])
    return replace(state, with_rollouts=state.with_rollouts | {namespace})


def _may_have_rollouts(state: ClusterState, namespace: str) -> bool:
    """Whether a Service selects pods of no known workload, or a Deployment may only lend its template."""
    workloads = [each for each in state.workloads() if ref_of(each).namespace == namespace]
    selectors = (mapping_at(each, "spec", "selector") for each in state.of_kind("Service", namespace))
    labels = [pod_labels(each) for each in workloads]
    return any(at(each, "spec", "replicas") == 0 for each in workloads) or any(
        selector and not any(selects(selector, each) for each in labels) for selector in selectors
    )


def gather(
    cluster: Cluster,
    subject: Ref,
    also: Iterable[Ref] = (),
    *,
    changed: Collection[Ref] = (),
    within: Collection[str] | None = None,
) -> ClusterState:
    """Reads the subject, what it depends on, and whatever depends on the objects in `changed`.

    The state lacks the subject if that doesn't exist or can't be read. Addresses are followed into the
    namespaces `within`: an empty list allows any namespace, and None allows no other.
    """
    if subject.kind in GITOPS_KINDS:
        return _around_deployer(cluster, subject, changed, within)
    state = survey(cluster, subject.namespace)
    if any(ref.kind in ROUTE_KINDS for ref in (subject, *changed)):
        state = with_routes(cluster, state)
    if any(ref.kind == "Rollout" for ref in (subject, *changed)):
        state = _with_rollouts(cluster, state, subject.namespace)
    if subject.kind == "Pod" and (pod := cluster.get(subject)):
        state = replace(state, objects={**state.objects, subject: pod})
    if subject not in state.objects:
        return state
    state, reached = _following_addresses(cluster, state, subject, {ref.namespace for ref in changed}, within)
    others = (*also, *(dependents(state, changed) if changed else ()))
    workloads = {ref_of(each): each for each in reached} | {
        ref: state.objects[ref] for ref in others if ref in state.objects
    }
    state = _with_pods(cluster, state, workloads.values())
    state = _with_deployers(cluster, _with_owners(cluster, state, workloads.values()), subject)
    own = adapter_for(state.objects[subject]).current_pods(state, state.objects[subject])
    well = [pod for pod in own if _is_well(pod, state)]
    if well == own:
        state = with_routes(cluster, state)  # all pods are well, so the fault may be in a route
    # With no healthy pod beside a failing one, only a neighbour's log can show when it last worked.
    if own and (well == own or not well):
        state, near = _with_neighbours(cluster, state, subject, workloads)
        workloads |= {ref_of(each): each for each in near}
    # Events and logs come last: by now redaction knows the secrets that they might quote.
    state = _with_logs(
        cluster, state, [pod for each in workloads.values() for pod in _pods_worth_reading(state, each)]
    )
    return _with_objects(cluster, state, [Listing(namespace, "Event") for namespace in state.namespaces])


def _around_deployer(
    cluster: Cluster, subject: Ref, changed: Collection[Ref], within: Collection[str] | None
) -> ClusterState:
    """The state for a Flux or Argo CD object, which is that of the namespaces that it deploys to.

    The object's own namespace may be outside the estate, so nothing else is read there.
    """
    state = ClusterState(namespace="", now=cluster.now(), objects={})
    try:
        deployer = cluster.get(subject)
    except (ReadDenied, ApiMissing) as error:
        return replace(state, unread={(subject.namespace, subject.kind): error})
    if deployer is None:
        return state
    wanted = dict.fromkeys(
        [*destinations(deployer), *sorted(ref.namespace for ref in changed if ref.namespace)]
    )
    if destined := [each for each in wanted if within is not None and (not within or each in within)]:
        state = survey(cluster, destined[0])
        if any(ref.kind in ROUTE_KINDS for ref in changed):
            state = with_routes(cluster, state)
    for namespace in destined[1:]:
        state = _with_namespace(cluster, state, namespace, within or ())
    deployed = [each for each in state.workloads() if deploys(deployer, each)][:MAX_WORKLOADS]
    deployed += [state.objects[ref] for ref in dependents(state, changed)]
    state = _with_pods(cluster, replace(state, objects={**state.objects, subject: deployer}), deployed)
    state = _with_deployers(cluster, state, subject)
    return _with_objects(cluster, state, [Listing(namespace, "Event") for namespace in state.namespaces])


def _with_owners(cluster: Cluster, state: ClusterState, workloads: Iterable[Object]) -> ClusterState:
    for workload in filter(custom_owner_of, workloads):
        owners, error = owners_of(cluster, workload)
        state = replace(state, owners={**state.owners, ref_of(workload): tuple(owners)})
        if error:
            state = _with_gap(
                state, f"What its operator says of {ref_of(workload).name} wasn't read. {error}"
            )
    return state


def _with_deployers(cluster: Cluster, state: ClusterState, subject: Ref) -> ClusterState:
    """Adds the Flux or Argo CD objects that deploy the subject, going by its labels and annotations.

    A workload that an operator made has none of those, or copied ones, so its topmost owner is tried first.
    """
    marked = (*reversed(state.owners.get(subject, ())), state.objects[subject])
    found = deployers_of(cluster, next(filter(marked_deployer, marked), marked[-1]))
    deployers = {ref_of(each): each for each in found.objects if ref_of(each) != subject}
    objects, unread = {**state.objects, **deployers}, {**state.unread, **found.unread}
    return replace(state, objects=objects, unread=unread, deployers=tuple(deployers))


def without_known_secrets(state: ClusterState, redactor: Redactor) -> ClusterState:
    """Redacts the state again, since what was read early may quote a secret that was learned later."""
    known = redactor.known

    def cleared(lines: tuple[LogLine, ...]) -> tuple[LogLine, ...]:
        quoted = values_in([line.text for line in lines], known)
        return tuple(LogLine(e.time, without_values(e.text, quoted)) for e in lines) if quoted else lines

    objects = {ref: redactor.cleared(obj) for ref, obj in state.objects.items()}
    logs = {
        key: replace(log, lines=cleared(log.lines), opening=cleared(log.opening))
        for key, log in state.logs.items()
    }
    owners = {ref: tuple(map(redactor.cleared, chain)) for ref, chain in state.owners.items()}
    return replace(state, objects=objects, logs=logs, owners=owners)


def _with_neighbours(
    cluster: Cluster, state: ClusterState, subject: Ref, known: Collection[Ref]
) -> tuple[ClusterState, list[Object]]:
    obj, objects, near = state.objects[subject], comparable_objects(state), []
    for name, found in (("callers", callers(obj, objects)), ("peers", peers(obj, objects))):
        unread = [each for each in found if ref_of(each) not in known]
        near += unread[:_NEIGHBOURS_READ]
        if left := [ref_of(each).name for each in unread[_NEIGHBOURS_READ:]]:
            state = _with_gap(
                state, f"Only {_NEIGHBOURS_READ} of its {name} were read, and not {some(left)}."
            )
    return replace(_with_pods(cluster, state, near), has_neighbours=True), near


def _following_addresses(
    cluster: Cluster, state: ClusterState, subject: Ref, wanted: set[str], within: Collection[str] | None
) -> tuple[ClusterState, list[Object]]:
    """Surveys each namespace that the subject's requests lead into, and returns the workloads passed."""
    tried = {"", subject.namespace}
    while True:
        objects = comparable_objects(state)
        reached = downstream(state.objects[subject], objects, MAX_WORKLOADS + 1)
        for each in reached:
            wanted |= {a.unread_namespace for a in addresses_of(each, objects) if a.unread_namespace}
        wanted |= {ref.namespace for ref in targets(state.objects[subject], objects, "routes to")}
        if within is None or not wanted - tried:
            break
        for namespace in sorted(wanted - tried):
            state = _with_namespace(cluster, state, namespace, within)
        tried |= wanted
    if len(reached) > MAX_WORKLOADS:
        state = _with_gap(
            state, f"Only the nearest {MAX_WORKLOADS} workloads that its requests pass through were read."
        )
    return state, reached[:MAX_WORKLOADS]


def _with_namespace(
    cluster: Cluster, state: ClusterState, namespace: str, within: Collection[str]
) -> ClusterState:
    if within and namespace not in within:
        return _with_gap(state, f"An address leads into namespace {namespace}, which is outside the estate.")
    if len(state.namespaces) >= MAX_NAMESPACES:
        return _with_gap(state, f"Only {MAX_NAMESPACES} namespaces were read, and not {namespace}.")
    try:
        services = cluster.objects(namespace, "Service")
    except ClusterError as error:
        return _with_gap(state, f"An address leads into namespace {namespace}, which wasn't read. {error}")
    if not (services or within):
        return state  # the end of a host's name was no namespace after all
    objects = {**state.objects, **{ref_of(each): each for each in services}}
    state = replace(state, objects=objects, other_namespaces=(*state.other_namespaces, namespace))
    kinds = (kind for kind in (*BUILT_IN_WORKLOAD_KINDS, *_SURROUNDINGS) if kind != "Service")
    state = _with_objects(cluster, state, [Listing(namespace, kind) for kind in kinds])
    return with_any_rollouts(cluster, state, namespace) if _may_have_rollouts(state, namespace) else state


def _with_gap(state: ClusterState, gap: str) -> ClusterState:
    return replace(state, gaps=(*state.gaps, gap))


def _with_pods(cluster: Cluster, state: ClusterState, workloads: Collection[Object]) -> ClusterState:
    listings = [
        Listing(ref_of(each).namespace, kind, mapping_at(each, "spec", "selector", "matchLabels"))
        for each in workloads
        if each["kind"] in WORKLOAD_KINDS
        for kind in ("Pod", adapter_for(each).revision_kind)
        if kind
    ]
    # An operator's pods have no selector that Warden knows.
    listings += [
        Listing(ref_of(each).namespace, "Pod")
        for each in workloads
        if each["kind"] == "Pod" and custom_owner_of(each)
    ]
    return _with_objects(cluster, state, listings)


def _with_objects(cluster: Cluster, state: ClusterState, listings: Sequence[Listing]) -> ClusterState:
    objects, unread = dict(state.objects), dict(state.unread)

    def read(listing: Listing) -> list[Object]:
        try:
            return cluster.objects(*listing)
        except ClusterError as error:
            # Without the workloads and their pods there is nothing to diagnose. The rest only adds to them.
            if not isinstance(error, ReadDenied) and listing.kind in _INDISPENSABLE:
                raise
            unread[listing.namespace, listing.kind] = error
            return []

    with ThreadPoolExecutor(_THREADS) as pool:
        for found in pool.map(read, listings):
            objects |= {ref_of(obj): obj for obj in found}
    return replace(state, objects=objects, unread=dict(sorted(unread.items())))


def _is_well(pod: Object, state: ClusterState) -> bool:
    is_up = (
        is_ready(pod) or at(pod, "status", "phase") == "Succeeded" or at(pod, "metadata", "deletionTimestamp")
    )
    return bool(is_up) and not any(is_crashing(pod, name, state.now) for name in statuses(pod))


def _pods_worth_reading(state: ClusterState, workload: Object) -> list[Object]:
    """A few failing pods, and a healthy one to compare with. Where all are ready, the newest and oldest."""
    every = adapter_for(workload).pods(state, workload)
    pods = [pod for pod in every if not at(pod, "metadata", "deletionTimestamp")]
    well = [pod for pod in pods if _is_well(pod, state)]
    failing = [pod for pod in pods if not _is_well(pod, state)]
    # A run that has ended has said more than one that has just begun.
    failing.sort(key=lambda pod: not any(is_crashing(pod, name, state.now) for name in statuses(pod)))
    if failing:
        return failing[:_FAILING_PODS_READ] + well[:1]
    return [well[0], well[-1]] if len(well) > 1 else well


def _with_logs(cluster: Cluster, state: ClusterState, pods: Sequence[Object]) -> ClusterState:
    unread = dict(state.unread)

    def read(pod: Object, container: str) -> Log | None:
        ref = ref_of(pod)
        runs = [False]  # the values of `previous` to try, in order
        if is_crashing(pod, container, state.now):
            # The run that failed is the previous one, unless it is the one that has just ended.
            runs = [False, True] if at(statuses(pod)[container], "state", "terminated") else [True, False]
        try:
            logs = (cluster.log(ref.namespace, ref.name, container, previous=previous) for previous in runs)
            return next((log for log in logs if log and log.lines), None)
        except ReadDenied as error:
            unread[ref.namespace, "log"] = error
            return None

    wanted = [(pod, container) for pod in pods for container in statuses(pod)]
    with ThreadPoolExecutor(_THREADS) as pool:
        logs = pool.map(lambda pair: read(*pair), wanted)
        found = {(ref_of(pod), name): log for (pod, name), log in zip(wanted, logs, strict=True) if log}
    return replace(state, logs=found, unread=unread)
