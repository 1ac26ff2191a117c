"""Small helpers for container images, whose one field holds both a repository and a version."""

import re

from warden.domain.objects import FieldPath, Object, at, containers


def images_of(obj: Object) -> list[str]:
    return [str(image) for container in containers(obj).values() if (image := at(container, "image"))]


def is_image_field(path: FieldPath) -> bool:
    return len(path) >= 3 and path[-3] in ("containers", "initContainers") and path[-1] == "image"


def repository_of(image: object) -> str:
    """The image without its tag or digest: `example.com:5000/web:1.2` gives `example.com:5000/web`."""
    return re.sub(r"(:[^/@]*)?(@.*)?$", "", str(image))
