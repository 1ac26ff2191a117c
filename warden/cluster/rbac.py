"""Works out what RBAC's roles and bindings grant, for `warden doctor`.

It follows the API server's rules, except that it ignores `resourceNames`. So it may overstate a right, which
is the safe way to be wrong when looking for excess.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from warden.cluster.rights import Right
from warden.domain.objects import Object, at, list_at

KINDS = ("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding")

_BUILD_STRATEGIES = ("docker", "optimizeddocker", "source", "jenkinspipeline")
# OpenShift grants these to every account. Each does nothing without another right or secret. It also
# lists its older resources under the core group.
_INERT = {
    # Admission asks about these once an account has been allowed to create a build or a pod.
    *(Right("create", "builds", g, kind) for g in ("", "build.openshift.io") for kind in _BUILD_STRATEGIES),
    *(Right("use", "securitycontextconstraints", group) for group in ("", "security.openshift.io")),
    # These take the webhook's own secret, or the token's name.
    *(Right("create", "buildconfigs", group, "webhooks") for group in ("", "build.openshift.io")),
    *(
        Right("delete", resource, group)
        for group in ("", "oauth.openshift.io")
        for resource in ("oauthaccesstokens", "oauthauthorizetokens")
    ),
    # This only narrows an impersonation.
    Right("impersonate", "userextras", "authentication.k8s.io", "scopes.authorization.openshift.io"),
}


class Grant(NamedTuple):
    binding: str
    subject: Object  # a service account's namespace is filled in from the binding
    namespace: str | None  # None is the whole cluster, and empty is wherever the file is applied
    role: str
    rules: list[Object] | None  # None where the role isn't among the objects, or is aggregated


def grants(objects: Sequence[Object]) -> Iterator[Grant]:
    for binding in (each for each in objects if each["kind"].endswith("Binding")):
        home = str(at(binding, "metadata", "namespace") or "")
        kind, name = at(binding, "roleRef", "kind"), str(at(binding, "roleRef", "name"))
        roles = [
            role
            for role in objects
            if (role["kind"], at(role, "metadata", "name")) == (kind, name)
            and (kind == "ClusterRole" or (at(role, "metadata", "namespace") or home) == home)
        ]
        rules = [rule for role in roles for rule in list_at(role, "rules")]
        is_known = roles and (rules or not any("aggregationRule" in role for role in roles))
        for subject in (each for each in list_at(binding, "subjects") if isinstance(each, dict)):
            yield Grant(
                binding=f"{binding['kind']} {at(binding, 'metadata', 'name')}",
                subject={"namespace": home} | subject,
                namespace=None if binding["kind"] == "ClusterRoleBinding" else home,
                role=name,
                rules=rules if is_known else None,
            )


def permits(rules: Iterable[Object], right: Right) -> bool:
    names = ["*", right.resource]
    if right.subresource:
        names = ["*", f"*/{right.subresource}", f"{right.resource}/{right.subresource}"]
    wanted = {"verbs": ["*", right.verb], "apiGroups": ["*", right.group], "resources": names}
    return any(
        all(any(each in list_at(rule, field) for each in either) for field, either in wanted.items())
        for rule in rules
    )


def spelled_out(rules: Iterable[Object]) -> list[Right]:
    """Each right that the rules grant, less the `selfsubject` reviews and those that do nothing alone."""
    rights = (
        Right(str(verb), str(resource).partition("/")[0], str(group), str(resource).partition("/")[2])
        for rule in rules
        for group in list_at(rule, "apiGroups")
        for resource in list_at(rule, "resources")
        for verb in list_at(rule, "verbs")
    )
    return [
        right
        for right in dict.fromkeys(rights)
        if not right.resource.startswith("selfsubject") and right not in _INERT
    ]
