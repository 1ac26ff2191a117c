"""Finds the custom resource that owns a workload or a pod, such as the database cluster of an operator.

Anyone who can write an object chooses its `ownerReferences`, and Warden goes on to read what they name. So
only well-formed references to custom kinds are followed.
"""

import re
from dataclasses import dataclass

from warden.domain.objects import Object, Ref, list_at, ref_of

# Kubernetes' own groups have no dot, or end in k8s.io. So no reference can lead Warden to a Secret.
_CUSTOM_API = re.compile(r"(?!.*\.k8s\.io/)[a-z0-9-]+(\.[a-z0-9-]+)+/v[a-z0-9]+")
_KIND = re.compile(r"[A-Z][A-Za-z0-9]{0,62}")
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}")


@dataclass(frozen=True, order=True)
class Owner:
    api_version: str
    ref: Ref

    def as_object(self) -> Object:
        """All that is known of one that can't be read."""
        metadata = {"name": self.ref.name, "namespace": self.ref.namespace}
        return {"apiVersion": self.api_version, "kind": self.ref.kind, "metadata": metadata}


def custom_owner_of(obj: Object) -> Owner | None:
    """Its controller, if that is a custom resource. Some operators mark no owner as the controller."""
    references = [each for each in list_at(obj, "metadata", "ownerReferences") if isinstance(each, dict)]
    for each in [each for each in references if each.get("controller")] or references:
        api, kind, name = (str(each.get(key)) for key in ("apiVersion", "kind", "name"))
        is_rollout = kind == "Rollout" and api.startswith("argoproj.io/")  # a workload in its own right
        if _CUSTOM_API.fullmatch(api) and _KIND.fullmatch(kind) and _NAME.fullmatch(name) and not is_rollout:
            return Owner(api, Ref(ref_of(obj).namespace, kind, name))
    return None
