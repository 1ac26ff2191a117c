"""A chart's version goes back in the same way whether or not the chart was fetched.

A render shows what a new version did, but not that it was the version that did it. Undoing only the blamed
field would leave half of the upgrade behind, or cover it with an override. So the culprit is read again as
if no chart could be fetched, which shows the declared version, its lock and its values as fields.
"""

from dataclasses import replace

from warden.comparison.objects import compare
from warden.domain.errors import RenderError
from warden.domain.incidents import Fix
from warden.domain.unrendered import going_back_with, is_version
from warden.gitops.git.tree import Tree
from warden.gitops.sources.environments import Environment


def as_declared(fix: Fix, environment: Environment, head: Tree) -> tuple[Environment, Fix] | None:
    """Restates a fix as a change of chart version, in an environment that fetches no charts.

    Returns None unless a culprit changed the version of a fetched chart.
    """
    renderer = environment.renderer
    if fix.kind != "restore" or not any(
        renderer.plan(e.folder, head).fetched for e in environment.resolved(head)
    ):
        return None
    unfetched = replace(environment, renderer=renderer.without_fetching())
    now, rendered = unfetched.render(head).objects, environment.render(head).objects
    deltas = []
    for before, culprit in zip(fix.earlier_revisions, fix.culprits, strict=False):
        try:
            made = compare(*(unfetched.render(head.at(commit)).objects for commit in (before, culprit)))
        except RenderError:
            continue  # the source was elsewhere then
        held = [each for each in made if each.ref not in rendered and each.holds_in(now.get(each.ref))]
        if version := next(filter(is_version, held), None):
            deltas += [each.inverse() for each in (version, *going_back_with(version, held))]
    return (unfetched, replace(fix, deltas=tuple(deltas))) if deltas else None
