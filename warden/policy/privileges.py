"""Rules for a patch that would widen privilege, which Warden never proposes.

What a workload or a role may do is written out as a set of phrases, such as "run as root", before and after
the edit. Anything that the second set gains is a concern, and the phrase becomes its reason. This also
catches a removal that widens, such as dropping `runAsNonRoot`.
"""

import re
from collections.abc import Collection, Iterator
from itertools import product

from warden.domain.changes import shown
from warden.domain.consequences import Tier
from warden.domain.objects import Object, at, containers, leaves, list_at, mapping_at, pod_labels, pod_spec
from warden.policy.revisions import Concern, Revision

_MAX_RIGHTS = 10_000
_ROOT = "run as root"
_SECRET_NAMES = {
    ("secretKeyRef", "name"),
    ("secretRef", "name"),
    ("secret", "name"),
    ("secret", "secretName"),
}
_SHARED = {
    "hostNetwork": "use the node's network",
    "hostPID": "see the node's processes",
    "hostIPC": "use the node's shared memory",
    "shareProcessNamespace": "see one container's processes from another",
}
# The settings of a securityContext that are known to be tighter one way than the other.
_ORDERED = {
    *("privileged", "allowPrivilegeEscalation", "readOnlyRootFilesystem", "capabilities"),
    *("runAsNonRoot", "runAsUser", "seccompProfile"),
}


def pod_privileges(revision: Revision, used_images: Collection[str]) -> Iterator[Concern]:
    # A workload that comes back is measured against itself as it last was.
    old = revision.old or next(iter(revision.earlier), {"kind": revision.ref.kind})
    new, past = revision.new, [old, *revision.earlier]
    gained = _of_pod(new) - _of_pod(old)
    gained |= _secrets_and_host_ports(new).difference(*map(_secrets_and_host_ports, past))
    for name in containers(new):
        # A container that is added may do what one of its neighbours already could.
        peers = [name] if name in containers(old) else list(containers(old))
        held = set[str]().union(*(_of_container(old, peer) for peer in peers))
        gains = _of_container(new, name) - held
        gained |= {gain for gain in gains if not (_ROOT in held and gain.startswith("run as "))}
        if name in containers(old):
            gained |= _loosened(_context(old, name), _context(new, name))
        elif all(_loosened(_context(old, peer), _context(new, name)) for peer in peers):
            gained.add(f"run container {name} under another securityContext")
    known = {*used_images, *(image for each in past for image in _images(each))}
    repositories = set(map(repository_of, _images(new))) - set(map(repository_of, known))
    gained |= {f"run an image from {repository}, which it never used" for repository in repositories}
    yield from (_widens(f"{revision} could {gain}") for gain in sorted(gained))
    yield from _network_policies(revision, old)


def role_privileges(revision: Revision) -> Iterator[Concern]:
    if not any(map(revision.changes, ("rules", "subjects", "roleRef"))):
        return
    old, new = (_rights(side) for side in (revision.old, revision.new))
    if old is None or new is None or not all(_is_within(right, old) for right in new):
        yield _widens(f"{revision} would grant more")
    else:
        yield Concern(Tier.SHARED, f"{revision} would grant less, and others may rely on it.")


def access_lists(revision: Revision) -> Iterator[Concern]:
    """Some clusters and tools keep who may do what in a ConfigMap."""
    if re.search(r"^aws-auth$|(^|-)rbac(-|$)", revision.ref.name) and revision.changes("data"):
        yield _widens(f"{revision} decides who has access")


def exposure(revision: Revision) -> Iterator[Concern]:
    was, now = revision.values("spec", "type")
    if was != now and now in ("NodePort", "LoadBalancer") and was != "LoadBalancer":
        yield _widens(f"{revision} could be reached from outside the cluster")
    old, new = ({*map(str, list_at(side, "spec", "externalIPs"))} for side in (revision.old, revision.new))
    if new - old:
        yield _widens(f"{revision} would take the traffic for {min(new - old)}")


def repository_of(image: str) -> str:
    name = re.sub(r"(:[^/@]*)?(@.*)?$", "", image)
    return re.sub(r"^((index\.)?docker\.io/)?(library/)?", "", name)


def _widens(how: str) -> Concern:
    """Access that has been used can't be taken back."""
    return Concern(Tier.IRREVERSIBLE, f"It widens privilege: {how}.")


def _images(workload: Object) -> set[str]:
    return {str(image) for each in containers(workload).values() if (image := at(each, "image"))}


def _of_pod(workload: Object) -> set[str]:
    spec = pod_spec(workload)
    account = spec.get("serviceAccountName") or spec.get("serviceAccount") or "default"
    found = {f"act as service account {account}", *(text for key, text in _SHARED.items() if spec.get(key))}
    automount = spec.get("automountServiceAccountToken")
    if automount is not False:
        found.add("hold its service account's token")
    if automount:
        found.add("hold a token that its service account may withhold")
    if spec.get("hostUsers") is not False:
        found.add("share the node's users")
    if str(priority := spec.get("priorityClassName")).startswith("system-"):
        found.add(f"run with priority {priority}")
    for path, value in leaves(spec.get("volumes")):
        if path[1:] == ("hostPath", "path"):
            found.add(f"read {value} on the node")
        if "serviceAccountToken" in path:
            source = at(spec["volumes"], *path[: path.index("serviceAccountToken") + 1])
            found.add(f"hold a token for {at(source, 'audience') or 'the cluster'}")
    return found


def _secrets_and_host_ports(workload: Object) -> set[str]:
    """The Secrets and host ports that it uses. To get back one that it once had is no gain."""
    found = set()
    for path, value in leaves(pod_spec(workload)):
        if path[-1:] == ("hostPort",) and value:
            found.add(f"listen on the node's port {value}")
        if path[-2:] in _SECRET_NAMES:
            found.add(f"read Secret {value}")
    return found


def _context(workload: Object, name: str) -> Object:
    inherited = mapping_at(pod_spec(workload), "securityContext")
    return inherited | mapping_at(containers(workload), name, "securityContext")


def _of_container(workload: Object, name: str) -> set[str]:
    context = _context(workload, name)
    user, profile = context.get("runAsUser"), context.get("seccompProfile")
    is_root = str(user) == "0" or (user is None and context.get("runAsNonRoot") is not True)
    rights = {
        _ROOT: is_root,
        f"run as user {user}": not is_root and user is not None,
        "run as its image's user": not is_root and user is None,
        "run privileged": context.get("privileged"),
        "escalate its privileges": context.get("allowPrivilegeEscalation") is not False,
        "write to its root filesystem": context.get("readOnlyRootFilesystem") is not True,
        "make any system call": at(profile, "type") in (None, "Unconfined"),
        "switch seccomp off": at(profile, "type") == "Unconfined",
        "keep the default capabilities": "ALL" not in _capabilities(context, "drop"),
    }
    found = {right for right, is_held in rights.items() if is_held}
    found |= {f"use capability {capability}" for capability in _capabilities(context, "add")}
    for mount in mapping_at(containers(workload), name, "volumeMounts").values():
        if top := at(pod_spec(workload), "volumes", str(at(mount, "name")), "hostPath", "path"):
            place = "/".join(str(p) for p in (top, at(mount, "subPath"), at(mount, "subPathExpr")) if p)
            found.add(f"read {place} on the node")
            if at(mount, "readOnly") is not True:
                found.add(f"write to {place} on the node")
        if at(mount, "mountPropagation") == "Bidirectional":
            found.add("mount things on the node")
    return found


def _capabilities(context: Object, verb: str) -> set[str]:
    return {str(name).upper().removeprefix("CAP_") for name in list_at(context, "capabilities", verb)}


def _loosened(old: Object, new: Object) -> set[str]:
    """Gains that show only by comparing two securityContexts.

    Where neither value of a setting is known to be the tighter, any change to it counts.
    """
    unordered = {key for key in (old.keys() | new.keys()) - _ORDERED if old.get(key) != new.get(key)}
    if old.get("seccompProfile") != new.get("seccompProfile") and "Localhost" in (
        at(side, "seccompProfile", "type") for side in (old, new)
    ):
        unordered.add("seccompProfile")
    found = {f"run with {key} {shown(new.get(key), 40)}" for key in unordered}
    if "ALL" not in (dropped := _capabilities(new, "drop")):
        found |= {f"use capability {name}" for name in _capabilities(old, "drop") - dropped - {"ALL"}}
    return found


def _network_policies(revision: Revision, old: Object) -> Iterator[Concern]:
    """A pod that gains or loses a label may come under other network policies."""
    was, now = pod_labels(old).items(), pod_labels(revision.new).items()
    changed = [label for label in now if label not in was] + [label for label in was if label not in now]
    if not changed:
        return
    for ref, policy in revision.effect.after.items():
        if ref.kind.endswith("NetworkPolicy") and any(_uses_label(policy, *label) for label in changed):
            yield _widens(f"{ref.kind} {ref.name} goes by a label that changes on {revision}")


def _uses_label(policy: Object, key: str, value: object) -> bool:
    """Whether a selector has `key: value` in its matchLabels, or the key in its matchExpressions."""
    return any(
        (path[-1:] == (key,) and found == value) or (path[-1:] == ("key",) and found == key)
        for path, found in leaves(policy.get("spec"))
    )


def _rights(obj: Object) -> set[tuple[str, ...]] | None:
    """Each subject that a binding names, or each single right that a role grants. None if too many."""
    role = tuple(str(at(obj, "roleRef", key)) for key in ("kind", "name"))
    found = {
        ("subject", repr((role, sorted(leaves(subject), key=str)))) for subject in list_at(obj, "subjects")
    }
    rights: set[tuple[str, ...]] = set(found)
    for rule in list_at(obj, "rules"):
        parts = [list_at(rule, key) or [""] for key in ("verbs", "apiGroups", "resources", "nonResourceURLs")]
        names = [f"={name}" for name in list_at(rule, "resourceNames")] or ["*"]
        for count, right in enumerate(product(*parts, names), start=len(rights)):
            if count >= _MAX_RIGHTS:
                return None
            rights.add(tuple(map(str, right)))
    return rights


def _is_within(right: tuple[str, ...], held: set[tuple[str, ...]]) -> bool:
    return not held.isdisjoint(product(*((part, "*") for part in right)))
