"""The images that Argo CD Image Updater sets, by an Application's annotation or by its own resource."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from warden.domain.errors import RenderError
from warden.domain.objects import Object, at, list_at, mapping_at, ref_of
from warden.gitops.git.tree import Tree
from warden.gitops.render.documents import documents_in
from warden.gitops.sources.operators.generators import is_selected

_IMAGE_LIST = "argocd-image-updater.argoproj.io/image-list"


def updated_images(declarations: Sequence[Object], tree: Tree) -> list[str]:
    """Each entry holds the names of one or more images."""
    applications = [each for each in declarations if each["kind"] == "Application"]
    found = [str(at(each, "metadata", "annotations", _IMAGE_LIST) or "") for each in applications]
    if not applications:
        return []
    for path in tree.repository.grep(tree.commit, "kind: *.?ImageUpdater"):
        try:
            updaters = [obj for obj in documents_in(tree, path) if at(obj, "kind") == "ImageUpdater"]
        except RenderError:  # a chart's template, which may be meant for any Application
            found += re.findall(r"imageName: *(\S+)", tree.searchable(path))
        else:
            found += (image for obj in updaters for each in applications for image in _images(obj, each))
    return list(filter(None, found))


def _images(updater: Object, application: Object) -> Iterator[str]:
    labels = mapping_at(application, "metadata", "labels")
    for rule in list_at(updater, "spec", "applicationRefs"):
        is_named = fnmatchcase(ref_of(application).name, str(at(rule, "namePattern") or "*"))
        if is_named and is_selected(mapping_at(rule, "labelSelectors"), labels):
            yield from (str(at(image, "imageName") or "") for image in list_at(rule, "images"))
