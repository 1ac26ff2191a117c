"""Goes from a live Flux or Argo CD object to the sources that it deploys, and to the commit that broke them.

An investigation usually starts from a workload. When a sync fails there may be no failing workload at all,
only a Kustomization, a HelmRelease or an Application (a "deployer") that reports an error.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from warden.comparison.objects import compare
from warden.domain.changes import BrokenBuild
from warden.domain.errors import Declined, OverLimit, RenderError, RepositoryError
from warden.domain.objects import Object, at, keyed, ref_of
from warden.domain.sources import Folder, Source
from warden.gitops.git.tree import Tree, joined
from warden.gitops.gitops import GitOps
from warden.gitops.history.authors import author_on_branch
from warden.gitops.patch.reverting import command_to_revert
from warden.gitops.sources.catalog import Entry
from warden.gitops.sources.environments import Environment
from warden.gitops.sources.live_applications import with_application

_MAX_COMMITS = 200
_MAX_DISTANCE = 5000


def declared_sources(gitops: GitOps, tree: Tree, deployer: Object) -> list[Source]:
    """The sources that git declares under this deployer's name.

    Several clusters may each declare one of that name. The declaration closest to the live spec wins.
    """
    ref = ref_of(deployer)
    entries = gitops.entries(tree, (ref.name,))
    if ref.kind == "Application":
        entries = with_application(entries, deployer, tree, gitops.renderer, is_limited=True)
    entries = [entry for entry in entries if _is_declared_by(entry, deployer)]
    found = []
    for name in dict.fromkeys(entry.source.via[-1].name for entry in entries):
        ranked = [(_difference_count(e, deployer), e) for e in entries if e.source.via[-1].name == name]
        least, best = min(ranked, key=lambda pair: pair[0])
        if rival := next((e for count, e in ranked if count == least and e.folder != best.folder), None):
            raise Declined(f"{best.source} and {rival.source} both declare {ref}. Choose one with --path.")
        found.append(best.source)
    return found


def source_at_its_path(deployer: Object) -> Source | None:
    """The folder in the deployer's own spec, for when its declaration isn't in git or won't build."""
    path = at(deployer, "spec", "path") or at(deployer, "spec", "source", "path")
    if path is None and deployer["kind"] != "Kustomization":
        return None
    return Source(Folder(path=joined("", str(path or "").lstrip("/"))))


def commits_after(shas: Iterable[str], head: Tree) -> dict[str, frozenset[str]]:
    """Maps each of these commits to those that came after it. Commits of other repositories are skipped."""
    found = {}
    for sha in set(shas):
        try:
            later = head.repository.between(sha, head.commit, (), _MAX_DISTANCE)
        except RepositoryError:
            continue
        found[sha] = frozenset(each.commit.sha for each in later)
    return found


def broken_build(environment: Environment, tip: Tree) -> BrokenBuild | None:
    """The commit that broke the build. None if it builds, or never did as far back as Warden looks."""
    if (error := _build_error(environment, tip)) is None:
        return None
    for revision in tip.repository.log(tip.commit, (), _MAX_COMMITS):
        if revision.parents and _build_error(environment, tip.at(revision.parents[0])) is None:
            commit = author_on_branch(
                revision, lambda sha: _build_error(environment, tip.at(sha)) is not None, tip.repository, ()
            )
            command = command_to_revert([revision.commit.sha], tip)
            return BrokenBuild(commit=commit, error=error, revert_command=command)
    return None


def in_namespace(sources: Sequence[Source], namespace: str) -> tuple[Source, ...]:
    return tuple(replace(source, namespace=source.namespace or namespace) for source in sources)


def _build_error(environment: Environment, tree: Tree) -> str | None:
    try:
        environment.render(tree)
    except OverLimit:
        raise  # which is Warden's limit, and says nothing of the build
    except RenderError as error:
        return str(error)
    return None


def _is_declared_by(entry: Entry, deployer: Object) -> bool:
    if not entry.source.via:
        return False
    link, ref = entry.source.via[-1], ref_of(deployer)
    if (link.declaration.kind.removesuffix("Set"), link.name.partition("#")[0]) != (ref.kind, ref.name):
        return False
    return ref.kind == "Application" or link.declaration.namespace in ("", "default", ref.namespace)


def _difference_count(entry: Entry, deployer: Object) -> float:
    """How many fields differ between the spec that git declares and the live one."""
    if not (entry.resolved and entry.resolved.declarations):
        return float("inf")
    ref, declared = ref_of(deployer), keyed(entry.resolved.declarations[-1].get("spec"))
    return len(compare({ref: {"spec": declared}}, {ref: {"spec": deployer.get("spec")}}))
