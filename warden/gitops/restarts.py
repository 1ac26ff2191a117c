"""Which workloads an edit rolls. A checksum and a generated name's hash do so, and neither is a delta."""

from warden.domain.env_order import reordered
from warden.domain.objects import Ref, at, leaves
from warden.gitops.rendering import Render

_ROLLING = ("Deployment", "StatefulSet", "DaemonSet")
_CONFIG_MAP_NAMES = [(key, "name") for key in ("configMap", "configMapRef", "configMapKeyRef")]


def restarted(before: Render, after: Render) -> tuple[Ref, ...]:
    renamed = {ref.name for ref in before.generated if before.objects[ref] != after.objects.get(ref)}

    def rolls(ref: Ref) -> bool:
        old, new = (at(render.objects.get(ref), "spec", "template") for render in (before, after))
        used = (name for path, name in leaves(new) if path[-2:] in _CONFIG_MAP_NAMES)
        is_reordered = any(reordered(ref.kind, before.objects[ref], after.objects.get(ref)))
        return old != new or is_reordered or any(name in renamed for name in used)

    return tuple(ref for ref in before.objects if ref.kind in _ROLLING and rolls(ref))
