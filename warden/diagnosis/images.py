"""An image is two settings in one field: where it comes from, and which version."""

import re

from warden.domain.objects import FieldPath, Object, at, containers


def images_of(obj: Object) -> list[str]:
    return [str(image) for container in containers(obj).values() if (image := at(container, "image"))]


def is_image_field(path: FieldPath) -> bool:
    return path[-3::2] in (("containers", "image"), ("initContainers", "image"))


def repository_of(image: object) -> str:
    return re.sub(r"(:[^/@]*)?(@.*)?$", "", str(image))
