"""Whether Flux or Argo CD follows anything in this repository but its base branch."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from warden.domain.objects import Object, at, list_at, mapping_at
from warden.setup.doctor.checks import Finding, failed, passed, unchecked
from warden.setup.doctor.own_repository import VARIABLE, OwnRepository

PATTERN = r"(source|kustomize|helm)\.toolkit\.fluxcd\.io/v|argoproj\.io/v1alpha1|fluxcd\.controlplane\.io/v"
_KINDS = (
    *("GitRepository", "Kustomization", "HelmRelease", "FluxInstance", "ResourceSetInputProvider"),
    *("Application", "ApplicationSet"),
)


def declarations(objects: Sequence[Object]) -> list[Object]:
    return [e for e in objects if e["kind"] in _KINDS and re.search(PATTERN, str(e.get("apiVersion")))]


def is_followed(objects: Sequence[Object], own: OwnRepository) -> bool:
    """Whether some object follows this repository, and not only other people's."""
    return any(own.is_at(url) for obj in declarations(objects) for url, _ in _followed(obj))


def follows(objects: Sequence[Object], own: OwnRepository) -> Iterator[Finding]:
    found = declarations(objects)
    sources = {str(at(each, "metadata", "name")) for each in found if each["kind"] == "GitRepository"}
    sources |= {"flux-system" for each in found if each["kind"] == "FluxInstance"}
    for obj in found:
        name = f"{obj['kind']} {at(obj, 'metadata', 'name')}"
        source = _source_of(obj)
        if source and not (source.get("kind") == "GitRepository" and str(source.get("name")) in sources):
            yield unchecked(
                f"{name} deploys {source.get('kind')} {source.get('name')}, whose origin isn't written here.",
                f"Check that it holds only what is on {own.base}.",
            )
        for url, ref in _followed(obj):
            if finding := _judged(name, own, own.is_at(url), ref):
                yield finding
    if found:
        yield passed(f"The Flux and Argo CD objects here follow nothing in this repository but {own.base}.")
    else:
        yield passed("The repository has no Flux or Argo CD objects.")


def _source_of(obj: Object) -> Object:
    chart = mapping_at(obj, "spec", "chart", "spec", "sourceRef")
    return chart if chart.get("kind") == "GitRepository" else mapping_at(obj, "spec", "sourceRef")


def _judged(name: str, own: OwnRepository, is_ours: bool | None, ref: str) -> Finding | None:
    ref = (own.default_branch or "HEAD") if ref == "HEAD" else ref.removeprefix("refs/heads/")
    if is_ours is False or ref == own.base:
        return None
    if ref == "HEAD" or VARIABLE.search(ref) or re.fullmatch(r"(the commit )?[0-9a-f]{7,64}", ref):
        return unchecked(f"{name} follows {ref}.", f"Check that this is always on {own.base}.")
    if is_ours is None:
        how = "Check that it is another. Warden knows this one by `forge.repository`, its URL or its origin."
        return unchecked(f"{name} follows {ref}, in a repository that may be this one.", how)
    return failed(f"{name} follows {ref}.", f"Make it follow {own.base} alone.")


def _followed(obj: Object) -> Iterator[tuple[Any, str]]:
    """Each repository's address, with what is followed there."""
    spec = mapping_at(obj, "spec")
    if obj["kind"] == "GitRepository":
        ref = mapping_at(spec, "ref")
        # In Flux's order of precedence.
        words = {"commit": "the commit ", "name": "", "semver": "the tags ", "tag": "the tag ", "branch": ""}
        if named := next((f"{word}{ref[key]}" for key, word in words.items() if ref.get(key)), None):
            yield spec.get("url"), named
        elif spec.get("url"):
            yield spec["url"], "master"
    elif obj["kind"] == "FluxInstance" and at(spec, "sync", "kind") == "GitRepository":
        yield at(spec, "sync", "url"), str(at(spec, "sync", "ref"))
    elif obj["kind"] == "ResourceSetInputProvider" and re.search(
        r"(Request|Branch|Tag)$", str(spec.get("type"))
    ):
        yield spec.get("url"), f"every {spec['type']}"
    elif obj["kind"] in ("Application", "ApplicationSet"):
        yield from _argo(spec)


def _argo(spec: Object) -> Iterator[tuple[Any, str]]:
    for source in (spec.get("source"), *list_at(spec, "sources"), at(spec, "sourceHydrator", "drySource")):
        if (at(source, "repoURL") or at(source, "targetRevision")) and not at(source, "chart"):
            yield at(source, "repoURL"), str(at(source, "targetRevision") or "HEAD")
    if "targetRevision" in str(spec.get("templatePatch")):
        yield None, "a revision from its templatePatch"
    if template := mapping_at(spec, "template", "spec"):
        yield from _argo(template)
    for generator in list_at(spec, "generators"):
        for kind in mapping_at(generator):
            body = mapping_at(generator, kind)
            if kind == "pullRequest":
                hosts = (each for each in body.values() if at(each, "owner") and at(each, "repo"))
                yield next((f"{each['owner']}/{each['repo']}" for each in hosts), None), "every pull request"
            elif kind == "scmProvider" and any(at(each, "allBranches") for each in body.values()):
                owners = (at(each, "organization") or at(each, "owner") for each in body.values())
                yield next((f"{owner}/*" for owner in owners if owner), None), "every branch"
            elif kind == "git":
                yield body.get("repoURL"), str(body.get("revision") or "HEAD")
            yield from _argo(body)  # its own template, and the generators of a matrix or a merge
