"""Puts a live object in git's terms, so that comparing the two shows only what a person changed.

The API server adds defaults and rewrites values, so a live object never equals its manifest. `as_in_git`
drops what the server added, and uses git's spelling wherever the two mean the same.
"""

from typing import Any

from warden.domain.changes import covers
from warden.domain.objects import COLLECTIONS, FieldPath, Object
from warden.redaction import MASK, could_hide

# The API server never adds these fields, or entries of a collection. So if the live object has one and git
# doesn't, a person set it.
_NEVER_DEFAULTED = {
    *("command", "args", "envFrom", "workingDir", "livenessProbe", "readinessProbe", "startupProbe"),
    *("affinity", "tolerations", "nodeName", "hostNetwork", "dnsConfig", "hostAliases", "serviceAccountName"),
    *("securityContext", "hostPort", "suspend", "paused", "priorityClassName", "value", "valueFrom"),
}
_IGNORED = {"annotations", "status", "apiVersion"}


def as_in_git(live: Object, wanted: Object) -> Object:
    projected: Object = _project(live, wanted, ())
    return projected | {"metadata": wanted["metadata"]}


def _project(live: Any, wanted: Any, path: FieldPath) -> Any:
    if isinstance(live, dict) and isinstance(wanted, dict):
        fields = {key: _project(live.get(key), value, (*path, key)) for key, value in wanted.items()}
        fields |= {
            key: value for key, value in live.items() if key not in wanted and _was_set(path, key, value)
        }
        return {key: value for key, value in fields.items() if value is not None}
    if isinstance(live, list) and isinstance(wanted, list) and len(live) == len(wanted):
        pairs = enumerate(zip(live, wanted, strict=True))
        return [_project(item, other, (*path, str(index))) for index, (item, other) in pairs]
    if _is_incomparable(live, wanted) or _IGNORED.intersection(path) or covers(live, wanted, path):
        return wanted
    return live


def _is_incomparable(live: Any, wanted: Any) -> bool:
    """Whether a mask, or a variable that only Flux can fill in, hides whether the two values differ."""
    if live is None or wanted is None:
        return False
    is_hidden_in_git = isinstance(wanted, str) and (MASK in wanted or "${" in wanted)
    if is_hidden_in_git and (wanted == MASK or MASK not in str(live)) and "${" not in str(live):
        return True
    # The live value may be masked where git's isn't, as when a pod has shown it to be a secret.
    return isinstance(live, str) and could_hide(live, str(wanted))


def _was_set(path: FieldPath, key: str, value: Any) -> bool:
    """Whether a live field that git lacks was set by a person, and not defaulted by the server."""
    if key == "replicas":
        return path == ("spec",) and value == 0
    if key == "dnsPolicy":
        return bool(value != "ClusterFirst")
    if not value or _IGNORED.intersection((*path, key)) or {"labels", "matchLabels"} & {*path, key}:
        return False
    if key == "selector" and path[-1:] == ("spec",):
        return isinstance(value, dict) and "matchLabels" not in value  # a Job's is generated
    return key in _NEVER_DEFAULTED or key in COLLECTIONS or (bool(path) and path[-1] in COLLECTIONS)
