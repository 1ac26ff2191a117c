"""Recognises files and fields that a program writes, where a patch would be lost or do harm.

These are generated manifests, SOPS files, tags that image automation sets, and replicas that an autoscaler
owns. Each `why_` function returns the reason to show, with what to do instead, or None.
"""

import re
from collections.abc import Iterable, Mapping

from warden.domain.changes import Delta
from warden.domain.objects import Object, Ref, at
from warden.domain.patches import FileChange

_GENERATED = re.compile(
    rb"(?im)^\W*#.*(do not edit|auto-?generated|generated (by|from|with))|^# Source: \S+/templates/"
)
_OUTPUT_FOLDER = re.compile(r"(^|/)_?(rendered|generated|hydrated|dist|output)[^/]*/")
_AUTOSCALERS = ("HorizontalPodAutoscaler", "ScaledObject")


def looks_generated(content: bytes) -> bool:
    return bool(_GENERATED.search(content[:600]))


def is_output_folder(path: str) -> bool:
    """Only a hint: enough to prefer another source, and not to refuse this one."""
    return bool(_OUTPUT_FOLDER.search(path))


def why_managed(path: str, content: bytes) -> str | None:
    if b"ENC[AES256_GCM," in content:
        return f"{path} is encrypted with SOPS, and an edit would break its MAC. Edit it with sops."
    if looks_generated(content):
        return f"{path} is generated. Change what it is generated from, or give that as --path."
    return None


def why_edit_would_not_last(file: FileChange) -> str | None:
    changed = set(file.before.splitlines()) - set(file.after.splitlines())
    if any(b"$imagepolicy" in row for row in changed):
        return f"Image automation writes {file.path}:{file.line} and would put it back. Narrow its policy."
    return why_managed(file.path, file.before or file.after)


def why_field_is_owned(
    delta: Delta, objects: Mapping[Ref, Object], updated_images: Iterable[str]
) -> str | None:
    if delta.path == ("spec", "replicas"):
        for ref, obj in objects.items():
            target = at(obj, "spec", "scaleTargetRef")
            scaled = Ref(ref.namespace, at(target, "kind") or "Deployment", at(target, "name"))
            if ref.kind in _AUTOSCALERS and scaled == delta.ref:
                return f"{ref.kind} {ref.name} owns the number of replicas. Change its bounds instead."
    # A chart's value holds only a part of the image's name, so there any list counts.
    image = re.sub(r"(:[^/]*)?(@.*)?$", "", str(delta.old)) if delta.path[-1:] == ("image",) else ""
    if "image" in delta.path and any(image in listed for listed in updated_images):
        return "Argo CD Image Updater sets this image and would put it back. Pin the tag there."
    return None
