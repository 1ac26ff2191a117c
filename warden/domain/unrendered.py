"""What stands in for objects that can't be rendered: a chart that lives elsewhere, or a remote base.

A stand-in holds what git declares about them, so that each declared field has a history and can be patched:

    ChartValues   chart, repository, version, digest, dependencies, lock, templates, values
    RemoteBase    bases, templates, values

`values` is what the release, or the kustomizations around the base, set. `templates` has a digest of each
file here that can't be rendered either. The rest says which version it is.
"""

import re
from collections.abc import Iterable

from warden.domain.changes import Change, Delta, History
from warden.domain.objects import REMOTE_BASE_KIND, VALUES_KIND, Object, containers, leaves, ref_of

STAND_IN_KINDS = (VALUES_KIND, REMOTE_BASE_KIND)
MIGRATED_DATA = "A downgrade may meet data that the newer version migrated."
# Any base and any workload may have these in their names.
_COMMON_WORDS = re.compile(
    r"\w{1,2}|\d+|https?|com|org|git(hub|lab)?|docker|quay|ghcr|ref|main|latest|apps?|bases?|config|default"
    r"|deploy(ment)?|manifests?|overlays?|controller|manager|operator|server|service|system"
)
_VERSION_FIELDS = ("chart", "repository", "version", "digest", "dependencies", "lock", "bases")
_IMAGE_PARTS = {"registry", "repository", "name", "tag", "digest", "sha", "newName", "newTag"}


def is_version(delta: Delta) -> bool:
    """Whether it changes which chart or base is deployed, and not a value that is passed to it."""
    return delta.ref.kind in STAND_IN_KINDS and bool(delta.path) and delta.path[0] in _VERSION_FIELDS


def declared_changes(history: History) -> list[Change]:
    """Each change to a stand-in or an operator's spec, newest first, whether or not git still holds it."""
    return [
        each
        for each in history.changes
        if (each.delta.ref.kind in STAND_IN_KINDS and each.delta.path)
        or (each.delta.ref in history.operated and each.delta.path[:1] == ("spec",))
    ]


def going_back_with(delta: Delta, others: Iterable[Delta]) -> list[Delta]:
    """Of the other deltas of its commit, those that it can't be undone without.

    Values are written for a version, so those of one commit go back with it. And an image's repository with
    another repository's tag names an image that never existed.
    """
    same = [other for other in others if other.ref == delta.ref and other != delta]
    if any(map(is_version, (delta, *same))):
        return same
    return [other for other in same if _are_parts_of_one_image(delta, other)]


def names_in_common(base: Object, live: Object) -> int:
    """How strongly a remote base's stand-in suggests that a live object comes from it. 0 is not at all."""
    own, ref = ref_of(base), ref_of(live)
    if own.namespace != ref.namespace:
        return 0
    images = [str(each.get("image")) for each in containers(live).values()]
    addresses = " ".join(str(url) for _, url in leaves(base.get("bases")))
    targets = " ".join(key for path, _ in leaves(base.get("values")) for key in path[1:2])
    shared = _words(ref.name) & _words(f"{own.name} {addresses} {targets}")
    pinned = (str(value) for _, value in leaves(base.get("values", {}).get("images")))
    return len(shared) + sum(len(value) > 2 and value in image for value in pinned for image in images)


def _words(text: str) -> set[str]:
    return {word for word in re.findall(r"[a-z0-9]+", text.lower()) if not _COMMON_WORDS.fullmatch(word)}


def _are_parts_of_one_image(one: Delta, other: Delta) -> bool:
    is_image = any("image" in key.lower() for key in one.path[-3:-1])
    return is_image and one.path[:-1] == other.path[:-1] and {one.path[-1], other.path[-1]} <= _IMAGE_PARTS
