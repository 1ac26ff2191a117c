"""Which source defines each live workload, found as an investigation would find it, and how surely."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from warden.cluster.deployers import deployers_of
from warden.cluster.protocol import Cluster
from warden.domain.errors import NoSource, RenderError
from warden.domain.objects import Object, at, mapping_at
from warden.domain.sources import Source
from warden.gitops.gitops import GitOps
from warden.gitops.render.plain import is_chart
from warden.gitops.source_map import Row
from warden.gitops.sources.ownership import git_ref, is_owner, names_of

FOREIGN = "No source in the repository defines it."


@dataclass(frozen=True, kw_only=True)
class Match:
    live: Object
    source: Source
    is_bare_chart: bool  # nothing in git says what its release and values are
    is_placed: bool  # git, or an operator's mark, says that it goes to this namespace


class Matcher:
    def __init__(self, gitops: GitOps, rows: Sequence[Row], *, is_explicit: bool) -> None:
        """`is_explicit`: the user has named both the source and its namespace."""
        self._is_explicit = is_explicit
        self._gitops = gitops
        self._tree = gitops.head()
        self._names = {row.workload.rpartition("/")[2] for row in rows}

    def match(self, live: Object, cluster: Cluster) -> Match | str:
        """The source that defines this workload, or a sentence that says why none was found."""
        ref = git_ref(live)
        if not (self._is_explicit or self._is_mentioned(live)):
            return FOREIGN
        try:
            environment = self._gitops.locate(self._tree, live, (), deployers_of(cluster, live).objects)
            render, (resolved,) = environment.render(self._tree), environment.resolved(self._tree)
        except NoSource:
            return FOREIGN
        except RenderError as error:
            return str(error)
        (source,) = environment.sources
        is_bare_chart = not source.is_declared and is_chart(self._tree, source.root.path)
        is_placed = not is_bare_chart and bool(
            ref in render.placed or resolved.folder.namespace or is_owner(source, live)
        )
        # A name alone proves little: a chart takes any release's name, and many Deployments are called web.
        wanted = render.objects.get(ref)
        if wanted and not (is_placed or self._is_explicit) and _images(wanted).isdisjoint(_images(live)):
            return (
                f"{source} names no namespace, and runs other images. To insist, give --path and --namespace."
            )
        return Match(live=live, source=source, is_bare_chart=is_bare_chart, is_placed=is_placed)

    def _is_mentioned(self, live: Object) -> bool:
        """Spares rendering every source for every workload of a shared cluster."""
        if not self._names.isdisjoint(names_of(live)):
            return True
        patterns = (re.sub(r"[^\w-]", ".", image) for image in _images(live))
        return any(self._tree.repository.grep(self._tree.commit, pattern) for pattern in patterns)


def _images(workload: Object) -> set[str]:
    """Without the registry and the tag, which a mirror or a release changes."""
    owner = at(workload, "spec", "jobTemplate") or workload
    containers = mapping_at(owner, "spec", "template", "spec", "containers").values()
    named = (str(at(each, "image") or "").partition("@")[0].rpartition("/")[2] for each in containers)
    return {image.partition(":")[0] for image in named if image}
