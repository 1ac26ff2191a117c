"""Compares a repository with a cluster, to find which namespaces it deploys.

Each live workload is matched with the source that defines it. Whatever is left out is listed with its reason,
so that a person can correct the guess with --namespace or --path.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from warden.cluster.deployers import homes_of_deployers
from warden.cluster.live import LiveCluster
from warden.cluster.protocol import Cluster
from warden.common.text import some
from warden.domain.errors import ApiMissing, BadInput, ReadDenied, RenderError
from warden.domain.objects import BUILT_IN_WORKLOAD_KINDS, Object, at, ref_of
from warden.domain.sources import Folder
from warden.gitops.gitops import GitOps
from warden.gitops.source_map import map_workloads
from warden.setup.init.matching import FOREIGN, Match, Matcher
from warden.setup.init.sources import name_sources

MAX_NAMESPACES = 500


@dataclass(frozen=True, kw_only=True)
class CoveredNamespace:
    namespace: str
    workloads: tuple[str, ...]
    sources: tuple[str, ...]
    folders: tuple[Folder, ...]  # its sources, as the settings would name them
    is_pinned: bool  # or else it is left to discovery, which follows a repository as it changes


@dataclass
class Coverage:
    covered: list[CoveredNamespace] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    gitops_namespaces: list[str] = field(default_factory=list)  # where else their deployers live


class CoverageBuilder:
    def __init__(self, gitops: GitOps, namespaces: Sequence[str]) -> None:
        """What the user gave is believed: `namespaces` are theirs, and `gitops.given` is their source."""
        self._gitops = gitops
        self._asked = tuple(dict.fromkeys(namespaces))
        self._given = gitops.given
        self._coverage = Coverage()
        self._rows = map_workloads(gitops, ())

    def without_cluster(self) -> Coverage:
        coverage = self._coverage
        for namespace in self._asked or self._named():
            rows = map_workloads(self._gitops, [namespace]) if self._asked else self._rows
            if rows := [row for row in rows if row.namespace == namespace]:
                workloads = tuple(dict.fromkeys(row.workload.partition("/")[2] for row in rows))
                sources = tuple(dict.fromkeys(row.source for row in rows))
                coverage.covered.append(
                    CoveredNamespace(
                        namespace=namespace,
                        workloads=workloads,
                        sources=sources,
                        folders=self._given,
                        is_pinned=bool(self._given),
                    )
                )
            else:
                coverage.left_out.append(f"Namespace {namespace}: the repository has no workload for it.")
        coverage.notes.append("No cluster was read. Remove any namespace that belongs to another cluster.")
        self._note_unused("It names none of the namespaces above. Give its own with --namespace.")
        return coverage

    def against(self, cluster: Cluster) -> Coverage:
        matcher = Matcher(self._gitops, self._rows, is_explicit=bool(self._given and self._asked))
        matched, unrelated = {}, []
        for namespace in self._namespaces(cluster):
            try:
                workloads = _workloads(cluster, namespace)
            except ReadDenied as error:
                self._coverage.left_out.append(f"Namespace {namespace}: {error}")
                continue
            results = [(live, matcher.match(live, cluster)) for live in workloads]
            if matches := [result for _, result in results if isinstance(result, Match)]:
                matched[namespace] = matches
            failures = [(live, why) for live, why in results if isinstance(why, str)]
            is_expected = namespace in (*self._asked, *self._named())
            if matches or is_expected or any(why != FOREIGN for _, why in failures):
                self._note_failures(failures)
                if not workloads:
                    self._coverage.left_out.append(f"Namespace {namespace}: no workload runs there.")
            else:
                unrelated.append(namespace)
        self._cover(matched)
        running = [match.live for matches in matched.values() for match in matches]
        self._coverage.gitops_namespaces = homes_of_deployers(cluster, list(matched), running)
        if unrelated:
            self._coverage.left_out.append(f"Namespaces that run nothing from here: {some(unrelated, 20)}.")
        self._note_unused("No workload in the covered namespaces was matched with it.")
        return self._coverage

    def _named(self) -> list[str]:
        return sorted({row.namespace for row in self._rows if row.namespace})

    def _namespaces(self, cluster: Cluster) -> Sequence[str]:
        if self._asked:
            return self._asked
        try:
            names = cluster.namespace_names() if isinstance(cluster, LiveCluster) else None
        except ReadDenied:
            names = None
        if names is None:
            self._coverage.notes.append(
                "The cluster's namespaces can't be listed, so only `default` and those that the repository "
                "names were looked at. Give others with --namespace."
            )
            names = list(dict.fromkeys([*self._named(), "default"]))
        if len(names) > MAX_NAMESPACES:
            raise BadInput(f"There are over {MAX_NAMESPACES} namespaces. Choose some with --namespace.")
        return names

    def _cover(self, matched: dict[str, list[Match]]) -> None:
        # Each source that names no namespace, with the namespaces that it was matched with.
        claims: dict[Folder, list[str]] = defaultdict(list)
        found = []
        for namespace, matches in matched.items():
            try:
                named = name_sources(self._gitops, namespace, matches, self._rows)
            except RenderError as error:
                self._coverage.left_out.append(f"Namespace {namespace}: {error}")
                continue
            found.append((namespace, matches, named))
            for root in named.unplaced:
                claims[root].append(namespace)
        for namespace, matches, named in found:
            is_sure = bool(self._asked) or any(match.is_placed for match in matches)
            roots, notes = named.unplaced, list(named.notes)
            if not is_sure and all(len(claims[root]) > 1 for root in roots):
                self._coverage.left_out.append(
                    f"Namespace {namespace}: {roots[0].path or '.'} names no namespace, and fits "
                    f"{some(claims[roots[0]])} alike. Say which it deploys with --namespace."
                )
                continue
            if roots and not self._asked:
                paths = some(root.path or "." for root in roots)
                notes.append(
                    f"{paths} names no namespace. It was matched with {namespace} by name and image."
                )
            self._coverage.notes += notes
            self._coverage.covered.append(
                CoveredNamespace(
                    namespace=namespace,
                    workloads=tuple(_short(match.live) for match in matches),
                    sources=tuple(dict.fromkeys(str(match.source) for match in matches)),
                    folders=named.folders,
                    is_pinned=named.is_pinned,
                )
            )

    def _note_failures(self, failures: list[tuple[Object, str]]) -> None:
        by_reason = defaultdict(list)
        for live, why in failures:
            by_reason[why].append(str(ref_of(live)))
        self._coverage.left_out += [f"{some(refs)}: {why}" for why, refs in by_reason.items()]

    def _note_unused(self, why: str) -> None:
        used = {source for each in self._coverage.covered for source in each.sources}
        unused = defaultdict(list)
        for row in self._rows:
            if row.source not in used:
                unused[row.source].append(row)
            elif row.reason:
                self._coverage.notes.append(f"{row.workload}: {row.reason}")
        for source, rows in unused.items():
            reason = next((row.reason for row in rows if row.reason), why)
            self._coverage.left_out.append(
                f"Source {source} ({some(row.workload for row in rows)}): {reason}"
            )


def _workloads(cluster: Cluster, namespace: str) -> list[Object]:
    """What a controller made, such as a CronJob's Job, is in no repository."""
    every = [obj for kind in BUILT_IN_WORKLOAD_KINDS for obj in cluster.objects(namespace, kind)]
    with suppress(ApiMissing, ReadDenied):  # most clusters have none, and `doctor` reports a denial
        every += cluster.objects(namespace, "Rollout")
    return [obj for obj in every if not at(obj, "metadata", "ownerReferences")]


def _short(live: Object) -> str:
    return str(ref_of(live)).partition("/")[2]
