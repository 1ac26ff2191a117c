"""Reads the labels and annotations with which Flux, Argo CD and Helm mark what they deploy.

An operator's own mark is strong evidence of an object's source. Common labels such as
`app.kubernetes.io/instance` only suggest names to look for.
"""

import re
from dataclasses import replace

from warden.domain.objects import Object, Ref, at, mapping_at, ref_of, without_content_hash
from warden.domain.sources import Folder, Source


def git_ref(live: Object) -> Ref:
    """The object's reference as a render has it, without the hash that kustomize adds to a name."""
    ref = ref_of(live)
    return replace(ref, name=without_content_hash(ref.name))


def is_owner(source: Source, live: Object) -> bool:
    """True if an operator's or Helm's own mark on the object names this source."""
    if source.application:
        return _application(live) == source.application
    if not source.via:
        return bool(source.root.environment) and _is_of_release(live, source.root)
    link = source.via[-1]
    group = "helm" if link.declaration.kind == "HelmRelease" else "kustomize"
    name, namespace = (_label(live, f"{group}.toolkit.fluxcd.io/{key}") for key in ("name", "namespace"))
    return name == link.name and (not namespace or link.declaration.namespace in ("", namespace))


def application_name(live: Object) -> str | None:
    """The Application that may deploy it. Before version 3, Argo CD marked objects only with a label."""
    labels = (_label(live, f"{group}/instance") for group in ("argocd.argoproj.io", "app.kubernetes.io"))
    return _application(live) or next(filter(None, labels), None)


def has_owner_metadata(live: Object) -> bool:
    """Whether Flux, Argo CD or Helm says what deploys it."""
    owners = (_label(live, f"{group}.toolkit.fluxcd.io/name") for group in ("helm", "kustomize"))
    return any(
        (*owners, _application(live), at(live, "metadata", "annotations", "meta.helm.sh/release-name"))
    )


def releases(live: Object) -> list[str]:
    """The Helm releases that it may belong to, likeliest first."""
    names = [
        at(live, "metadata", "annotations", "meta.helm.sh/release-name"),
        _application(live),
        *(_label(live, key) for key in ("app.kubernetes.io/instance", "release")),
    ]
    return [str(name) for name in names if name]


def names_of(live: Object) -> list[str]:
    """Every name under which a repository may know it."""
    owners = (_label(live, f"{group}.toolkit.fluxcd.io/name") for group in ("helm", "kustomize"))
    chart = re.sub(r"-v?\d.*", "", _label(live, "helm.sh/chart") or _label(live, "chart"))
    return [name for name in (git_ref(live).name, *releases(live), *owners, chart) if name]


def _is_of_release(live: Object, root: Folder) -> bool:
    """By the marks that Helm itself leaves. A helmfile may bootstrap a release that Flux then takes over."""
    if _label(live, "helm.toolkit.fluxcd.io/name"):
        return False
    marks = mapping_at(live, "metadata", "annotations")
    name, namespace = (marks.get(f"meta.helm.sh/release-{key}") for key in ("name", "namespace"))
    return (
        name is not None and name == root.release and root.namespace == (namespace or ref_of(live).namespace)
    )


def _label(live: Object, key: str) -> str:
    return str(mapping_at(live, "metadata", "labels").get(key) or "")


def _application(live: Object) -> str | None:
    """The Application in Argo CD's tracking id. It is ignored if it was copied from another object."""
    ref = ref_of(live)
    tracking = str(at(live, "metadata", "annotations", "argocd.argoproj.io/tracking-id") or "")
    is_own = tracking.endswith(f"/{ref.kind}:{ref.namespace}/{ref.name}")
    return tracking.partition(":")[0].rpartition("_")[2] if is_own else None
