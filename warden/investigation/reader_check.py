"""Refuses a cluster credential that can do more than read.

The gate keeps agents from changing the cluster, and RBAC is the second barrier. That one is missing if Warden
is started with an administrator's kubeconfig, so whatever runs unattended checks its own rights first.
"""

from collections.abc import Iterable

from warden.domain.errors import BadInput
from warden.investigation.estate import Estate


def namespaces_to_check(estate: Estate) -> tuple[str, ...]:
    # The empty namespace asks about rights that hold in all of them.
    return estate.namespaces or ("", "default")


def require_reader(estate: Estate, namespaces: Iterable[str], command: str) -> None:
    """Raises BadInput if the credential can write, exec or read Secrets in any of the namespaces."""
    for namespace in namespaces:
        if rights := estate.cluster.excess_rights(namespace):
            raise BadInput(
                f"The credential of estate {estate.name} can {', '.join(rights[:3])}, and `{command}` takes "
                "only a reader. Use the account that `warden init --print rbac` prints."
            )
