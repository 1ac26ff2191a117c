"""Checks the applier: the account with which the user's pipeline applies merged changes.

Its rights bound the harm of a bad patch that gets merged. With its kubeconfig the API server is asked, and
otherwise the roles in the repository are read.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from warden.cluster import rbac
from warden.cluster.live import LiveCluster
from warden.cluster.rights import FORBIDDEN, Right
from warden.common.text import some
from warden.domain.errors import ReadDenied
from warden.domain.objects import Object, at
from warden.setup.doctor.checks import NO_NAMESPACE, Finding, failed, passed, unchecked

Answer = TypeVar("Answer")

_ROLES = "rbac.authorization.k8s.io"
_WRITING = ("create", "update", "patch")
_RUNNERS = ("pods", "deployments", "replicasets", "statefulsets", "daemonsets", "jobs", "cronjobs")
_APPLYING = [
    right
    for right in FORBIDDEN
    if right.verb in _WRITING
    and right.subresource in ("", "scale")
    and right.group != _ROLES
    and right.resource not in ("secrets", "nodes")
]
_RUNNING = [right for right in _APPLYING if right.resource in _RUNNERS and not right.subresource]
_RUNNING += [Right(verb, "replicationcontrollers") for verb in _WRITING]
_EXCESS = [
    *(right for right in FORBIDDEN if right not in _APPLYING),
    *(Right(verb, kind, _ROLES) for verb in ("bind", "escalate") for kind in ("roles", "clusterroles")),
    *(Right(verb, kind, _ROLES) for verb in _WRITING for kind in ("clusterroles", "clusterrolebindings")),
    *(Right(verb, "namespaces") for verb in ("patch", "update")),  # which would lift Pod Security
]
_EVERYTHING: Object = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
_READING_SECRETS = [
    right for right in FORBIDDEN if right.resource == "secrets" and right.verb in ("get", "list", "watch")
]
_ENFORCE = "pod-security.kubernetes.io/enforce"
_NARROW = "Bind it to the template's rbac/applier.yaml, in one namespace, and to nothing else."
_GIVE = "Give its credential as --applier-kubeconfig."


def live_rights(applier: LiveCluster, namespaces: Sequence[str]) -> Iterator[Finding]:
    if not namespaces:
        yield NO_NAMESPACE
        return
    places = dict.fromkeys([*namespaces, "default", "kube-system"])
    rules = {each: applier.own_rules(each) for each in places}
    writable = [each for each in places if _writes(rules[each]) or applier.allowed(each, _APPLYING)]
    if len(writable) > 1:
        yield failed(f"The applier may write in more than one namespace: {some(writable)}.", _NARROW)
    if not set(writable) & set(namespaces):
        yield failed(f"This credential can apply nothing in {some(namespaces)}.", _GIVE)
    for namespace in places:
        if excess := applier.allowed(namespace, _EXCESS) + _excess(rules[namespace]):
            yield failed(f"In {namespace} the applier may {some(excess)}.", _NARROW)
    for namespace in writable:
        yield passed(
            f"In {namespace} it may {_described(rules[namespace])}. It can't delete, or write in "
            f"{some(each for each in places if each != namespace)}. No other namespace was asked about."
        )


def written_rights(objects: Sequence[Object]) -> Iterator[Finding]:
    found = _appliers(objects)
    if not found:
        yield unchecked("The repository binds no account named like `applier` or `deployer`.", _GIVE)
    for grant in found:
        who = f"{grant.binding} lets {grant.subject.get('name')}"
        if grant.rules is None and grant.role in ("cluster-admin", "admin", "edit"):
            yield failed(f"{who} delete and read Secrets, as {grant.role}.", _NARROW)
        elif grant.rules is None:
            yield unchecked(f"{who} act as {grant.role}, whose rules aren't in the repository.", _GIVE)
        elif excess := _excess(grant.rules):
            yield failed(f"{who} {some(excess)}.", _NARROW)
        elif grant.namespace is None and _writes(grant.rules):
            yield failed(f"{who} write in every namespace.", _NARROW)
        else:
            what = f"{who} {_described(grant.rules)}. That is within bounds, but the cluster may grant more."
            yield unchecked(what, _GIVE)


def reach(
    applier: LiveCluster | None,
    reader: LiveCluster | None,
    namespaces: Sequence[str],
    written: Sequence[Object],
) -> Iterator[Finding]:
    """Checks what the applier could do through a pod that it deploys.

    Whoever writes a pod's template chooses its Secrets, its service account and its privileges.
    """
    if not namespaces:
        yield NO_NAMESPACE
        return
    if applier:
        places = [each for each in namespaces if applier.allowed(each, _RUNNING)]
        for namespace in (each for each in namespaces if each not in places):
            if custom := [each for each in _writes(applier.own_rules(namespace)) if _is_custom(each)]:
                yield unchecked(
                    f"In {namespace} the applier may {some(custom)}, whose controller may create pods.",
                    "Check which account that controller uses, and what it may do.",
                )
    else:
        runs_pods = any(_permitted(grant.rules or (), _RUNNING) for grant in _appliers(written))
        places = list(namespaces) if runs_pods else []
        yield unchecked("Whether the applier can create pods is known only from its credential.", _GIVE)
    clusters = [each for each in (reader, applier) if each]
    for namespace in places:
        yield from _node(clusters, namespace)
        yield from _accounts(clusters, namespace, written)
        yield passed(
            f"A pod that it deploys can read every Secret in {namespace}. Pod Security keeps it from the "
            "node, and no service account there may delete, exec, change RBAC or write elsewhere."
        )
    if not places:
        yield passed(f"It can't create or change pods in {some(namespaces)}.")


def _node(clusters: Sequence[LiveCluster], namespace: str) -> Iterator[Finding]:
    found = _first(partial(cluster.namespace, namespace) for cluster in clusters)
    if found is None:
        yield unchecked(
            f"A pod that it deploys can read every Secret in {namespace}, and can take over the node unless "
            "Pod Security forbids it. No credential here may read the namespace's labels.",
            f"`kubectl get namespace {namespace} --show-labels` must show {_ENFORCE}=baseline or restricted.",
        )
    elif at(found, "metadata", "labels", _ENFORCE) not in ("baseline", "restricted"):
        yield failed(
            f"No label enforces Pod Security in {namespace}, so a privileged pod can take over its node.",
            f"Run `kubectl label namespace {namespace} --overwrite {_ENFORCE}=baseline`.",
        )


def _accounts(
    clusters: Sequence[LiveCluster], namespace: str, written: Sequence[Object]
) -> Iterator[Finding]:
    live = _first(partial(_all_rbac, cluster) for cluster in clusters)
    if live is None:
        yield unchecked(
            f"A pod that it deploys can act as any service account in {namespace}. "
            "No credential here may list their roles.",
            f"For each, run `kubectl auth can-i --list -n {namespace} "
            f"--as system:serviceaccount:{namespace}:NAME`.",
        )
    for grant in rbac.grants(written if live is None else live):
        if not _is_for_pods_in(namespace, grant.subject):
            continue
        rules = grant.rules or ([_EVERYTHING] if grant.role == "cluster-admin" else [])
        is_local = grant.namespace == namespace
        # A pod reads its own namespace's Secrets anyway.
        gained = [each for each in _excess(rules) if not (is_local and each in _READING_SECRETS)]
        if not is_local:
            gained += _writes(rules)
        if gained:
            yield failed(
                f"A pod that it deploys in {namespace} can act as {grant.subject.get('name')}, which "
                f"{grant.binding} lets {some(gained)} in {grant.namespace or 'every namespace'}.",
                "Move that account to a namespace where the applier can't write, or narrow its role.",
            )


def _all_rbac(cluster: LiveCluster) -> list[Object]:
    return [each for kind in rbac.KINDS for each in cluster.rbac(kind)]


def _is_for_pods_in(namespace: str, subject: Object) -> bool:
    kind, name = subject.get("kind"), str(subject.get("name"))
    if kind == "Group":
        return name in (
            "system:authenticated",
            "system:serviceaccounts",
            f"system:serviceaccounts:{namespace}",
        )
    if kind == "User":
        return name.startswith(f"system:serviceaccount:{namespace}:")
    return subject.get("namespace") == namespace


def _first(reads: Iterable[Callable[[], Answer]]) -> Answer | None:
    for read in reads:
        with suppress(ReadDenied):
            return read()
    return None


def _appliers(objects: Sequence[Object]) -> list[rbac.Grant]:
    words = ("applier", "deployer")
    return [each for each in rbac.grants(objects) if any(w in str(each.subject.get("name")) for w in words)]


def _permitted(rules: Sequence[Object], rights: Sequence[Right]) -> list[Right]:
    return [right for right in rights if rbac.permits(rules, right)]


def _writes(rules: Sequence[Object]) -> list[Right]:
    """Every right to write that the rules grant, to any kind, custom resources included."""
    return [each for each in rbac.spelled_out(rules) if each.verb in (*_WRITING, "*")]


def _is_custom(right: Right) -> bool:
    return "." in right.group and not right.group.endswith(".k8s.io")


def _excess(rules: Sequence[Object]) -> list[Right]:
    deleting = [each for each in rbac.spelled_out(rules) if each.verb in ("delete", "deletecollection", "*")]
    return _permitted(rules, _EXCESS) + deleting


def _described(rules: Sequence[Object]) -> str:
    verbs, resources = defaultdict(list), defaultdict(list)
    for right in rbac.spelled_out(rules):
        verbs[str(right).partition(" ")[2]].append(right.verb)
    for resource, its_verbs in sorted(verbs.items()):
        resources["/".join(sorted(set(its_verbs)))].append(resource)
    described = "; ".join(f"{what} {some(names, 12)}" for what, names in resources.items())
    return described or "do what an authoriser other than RBAC allows"
