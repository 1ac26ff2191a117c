"""Follows owner references from a workload up through an operator's custom resources.

The reader's role grants none of those by default. So an owner that can't be read is still returned, by name,
with the error.
"""

from typing import NamedTuple

from warden.cluster.protocol import Cluster
from warden.domain.errors import ClusterError
from warden.domain.objects import Object
from warden.domain.owners import custom_owner_of

_MAX_LINKS = 5


class Owners(NamedTuple):
    objects: list[Object]  # nearest first. The last has only its name, if it couldn't be read
    error: ClusterError | None = None


def owners_of(cluster: Cluster, obj: Object) -> Owners:
    found: list[Object] = []
    while len(found) < _MAX_LINKS and (owner := custom_owner_of(obj)):
        try:
            read = cluster.owner(owner)
        except ClusterError as error:
            return Owners([*found, owner.as_object()], error)
        obj = read or owner.as_object()
        found.append(obj)
    return Owners(found)
