"""Picks, among very many applications, the few that an investigation is about.

Building a thousand applications at every commit that touches one of them would bury the commit that matters.
The choice is made from the text alone. Where it proves wrong, discovery starts again without it.
"""

import re
import threading
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from cachetools import LRUCache, cached

from warden.domain.objects import Ref, name_spans
from warden.domain.sources import Selection
from warden.gitops.git.tree import Tree, name_of
from warden.gitops.render.plans import Plan

Member = TypeVar("Member", bound=Hashable)
_NAME = re.compile(
    r"""(?m)(?:^  |^ {0,2}- |metadata"?:\s*\{?\s*|^  release)"?[nN]ame"?: *(?:&\S+ +)?["']?([\w.-]+)""",
)
_VARIABLE_NAME = re.compile(r"(?m)^ {0,4}(- )?name: .*\$\{")
_KIND = re.compile(r"""(?m)^kind: *["']?(\w+)""")
_POLICY = re.compile(r"\b(LimitRange|ResourceQuota|NetworkPolicy|ArtifactGenerator)\b")
_WORKLOAD = re.compile(r"\b(Deployment|StatefulSet|DaemonSet|CronJob|HelmRelease)\b")


@dataclass(frozen=True)
class _FileSummary:
    """What a few patterns find in a file's text, without parsing it."""

    names: frozenset[str] = frozenset()
    has_policy: bool = False
    has_workload: bool = False
    kinds: frozenset[str] = frozenset()  # none where the text doesn't plainly say


def may_name(text: str, name: str) -> bool:
    """Whether a manifest could define an object that ends up with this name."""
    return any(span in text for span in name_spans(name)) or bool(_VARIABLE_NAME.search(text))


def defining(refs: Sequence[Ref], plan: Plan, tree: Tree) -> Selection:
    """For each kustomization of a build, the members that may lead to one of these objects."""
    return _leading_to({path for path in plan.files for ref in refs if _may_define(tree, path, ref)}, plan)


def without_other_declarations(declaration: Ref, plan: Plan, tree: Tree) -> Selection:
    """All but the members that hold only other Flux declarations, to which no render refers."""
    kinds = {path: _summary_of(tree, path).kinds for path in plan.files}
    files = {path for path, own in kinds.items() if not own or not own <= {"Kustomization", "HelmRelease"}}
    return _leading_to(files | {path for path in kinds if _may_define(tree, path, declaration)}, plan)


def _leading_to(files: set[str], plan: Plan) -> Selection:
    return tuple(
        (folder, tuple(member for member, reached in members.items() if not files.isdisjoint(reached)))
        for folder, members in sorted(plan.members.items())
    )


@cached(LRUCache(50_000), key=lambda tree, path, ref: (tree.identity(path), ref), lock=threading.Lock())
def _may_define(tree: Tree, path: str, ref: Ref) -> bool:
    kinds = _summary_of(tree, path).kinds
    is_of_kind = not kinds or ref.kind in kinds or any(kind.endswith("List") for kind in kinds)
    return is_of_kind and may_name(tree.searchable(path), ref.name)


def selection(plan: Plan, tree: Tree, focus: Sequence[str]) -> Selection:
    """For each large folder of a plan, the members that matter to the names in `focus`."""
    large_folders = plan.large_folders.items() if focus else ()
    return tuple((folder, tuple(relevant(members, tree, focus))) for folder, members in sorted(large_folders))


def named(members: Mapping[Member, Iterable[str]], tree: Tree, focus: Sequence[str]) -> list[Member]:
    """The members that define one of the names in `focus`."""
    wanted = {span for name in focus for span in name_spans(name)}
    return [
        member
        for member, files in members.items()
        if name_of(str(member)) in focus or any(_summary_of(tree, file).names & wanted for file in files)
    ]


def relevant(members: Mapping[Member, Iterable[str]], tree: Tree, focus: Sequence[str]) -> list[Member]:
    """The members that define one of the names, the members that those mention, and standalone policies."""
    summaries = {member: [_summary_of(tree, file) for file in files] for member, files in members.items()}
    names = {
        member: {name for summary in found for name in summary.names} for member, found in summaries.items()
    }
    core = set(named(members, tree, focus))
    texts = (tree.searchable(file) for member in core for file in members[member])
    mentioned = {word for text in texts for word in re.findall(r"\w[\w-]*", text)}
    # A name that most of them use, such as a shared base's, ties none of them to these.
    uses = Counter(name for each in names.values() for name in each)
    mentioned = {name for name in mentioned if uses[name] <= len(names) / 2}
    return [
        member
        for member, found in summaries.items()
        if member in core
        or names[member] & mentioned
        or (
            any(summary.has_policy for summary in found)
            and not any(summary.has_workload for summary in found)
        )
    ]


@cached(LRUCache(50_000), key=Tree.identity, lock=threading.Lock())
def _summary_of(tree: Tree, path: str) -> _FileSummary:
    text = tree.searchable(path)
    kinds = _KIND.findall(text)
    return _FileSummary(
        names=frozenset(_NAME.findall(text)),
        has_policy=bool(_POLICY.search(text)),
        has_workload=bool(_WORKLOAD.search(text)),
        kinds=frozenset([*kinds, "ConfigMap"] if kinds and "configmapgenerator" in text.lower() else kinds),
    )
