"""The rights that Warden's reading credential must not have.

They are writes, Secrets, and the indirect ways to either, such as exec and impersonation. Warden asks the API
server about each one, and doesn't rely on the role that it was meant to be given.
"""

from typing import NamedTuple


class Right(NamedTuple):
    verb: str
    resource: str
    group: str = ""
    subresource: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}" + (f"/{self.subresource}" if self.subresource else "")


_WRITABLE = {
    "": ("pods", "services", "configmaps", "secrets", "persistentvolumeclaims", "serviceaccounts", "nodes"),
    "apps": ("deployments", "replicasets", "statefulsets", "daemonsets"),
    "batch": ("jobs", "cronjobs"),
    "networking.k8s.io": ("networkpolicies", "ingresses"),
    "rbac.authorization.k8s.io": ("roles", "rolebindings"),
}

# A WebSocket upgrade is a GET, so `get` is enough to exec on older servers.
_UPGRADES = ("create", "get")

FORBIDDEN = (
    *(Right(verb, "secrets") for verb in ("get", "list", "watch")),
    *(Right(verb, "pods", "", part) for verb in _UPGRADES for part in ("exec", "attach", "portforward")),
    *(Right(verb, "nodes", "", "proxy") for verb in _UPGRADES),
    Right("create", "pods", "", "eviction"),
    Right("patch", "pods", "", "ephemeralcontainers"),
    Right("create", "serviceaccounts", "", "token"),
    *(Right("impersonate", resource) for resource in ("users", "groups", "serviceaccounts")),
    *(Right(verb, kind, "apps", "scale") for verb in ("patch", "update") for kind in _WRITABLE["apps"][:3]),
    *(
        Right(verb, resource, group)
        for group, resources in _WRITABLE.items()
        for resource in resources
        for verb in ("create", "update", "patch", "delete", "deletecollection")
    ),
)
