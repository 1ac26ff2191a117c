"""Scores how closely a source's render agrees with the cluster, to choose among sources of one name.

If staging has one replica and production has three, the live object shows which of them it came from.
"""

import json
import re
from collections.abc import Sequence

from warden.comparison.drift import as_in_git
from warden.comparison.objects import compare
from warden.domain.objects import REMOTE_BASE_KIND, VALUES_KIND, Object, at, leaves
from warden.domain.unrendered import names_in_common
from warden.gitops.render.rendering import Render
from warden.gitops.sources.ownership import git_ref


def likeness(render: Render, live: Object, related: Sequence[Object]) -> tuple[int, int]:
    """A score in which greater is closer: by differences in the object, and then in the related ones too.

    Where the chart or the base wasn't rendered, it counts the source's values that show in the live object.
    """
    ref, objects = git_ref(live), render.objects
    if ref not in objects:
        shown = [
            _values_shown(obj["values"], live) for key, obj in objects.items() if key.kind == VALUES_KIND
        ]
        shown += [names_in_common(obj, live) for key, obj in objects.items() if key.kind == REMOTE_BASE_KIND]
        return max(shown, default=0), 0
    running = {git_ref(obj): obj for obj in (*related, live) if git_ref(obj) in objects}
    wanted = {key: objects[key] for key in running}
    deltas = compare(wanted, {key: as_in_git(obj, wanted[key]) for key, obj in running.items()})
    return -len([delta for delta in deltas if delta.ref == ref]), -len(deltas)


def _values_shown(values: Object, live: Object) -> int:
    text, replicas = json.dumps(live.get("spec")), at(live, "spec", "replicas")
    shown = set()
    for path, value in leaves(values):
        if isinstance(value, str) and len(value) > 2 and value in text:
            if re.search(rf"(?<![\w.-]){re.escape(value)}(?![\w.-])", text):
                shown.add(value)
        elif replicas is not None and value == replicas and path[-1:] in (("replicas",), ("replicaCount",)):
            shown.add(str(value))
    return len(shown)
