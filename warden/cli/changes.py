"""`warden changes`, which lists what changed around a workload without opening an incident."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from warden.cli import options
from warden.domain.errors import BadInput

if TYPE_CHECKING:
    from warden.investigation.changes import Changes


@click.command()
@click.argument("target", metavar="NAMESPACE/KIND/NAME")
@click.option(
    "--since", metavar="AGE|DATE|TIME", help="List every change since then, such as 2h or 2026-05-01."
)
@options.source
@options.as_json
def changes(target: str, since: str | None, as_json: bool, **flags: Any) -> None:
    """List the commits, rollouts and edits by hand around a workload, whether or not it fails."""
    from warden.alerts.subjects import parse_subject
    from warden.assembly.estates import build_estate, estates_of
    from warden.common.since import parse_since
    from warden.domain.alerts import Alert
    from warden.incidents.estate_matching import covering_estates
    from warden.investigation.changes import changes_of, required_workload

    settings = options.settings_from(flags)
    alert = Alert(key=target, status="firing", name=None, subject=parse_subject(target))
    estates = [build_estate(settings, each, opens_pull_requests=False) for each in estates_of(settings)]
    matching = covering_estates(alert, estates)
    if isinstance(matching, str):
        raise BadInput(f"{matching} Choose an estate with --estate, or give the namespace with --namespace.")
    if len(matching) > 1:
        names = ", ".join(each.name for each in matching)
        raise BadInput(f"Estates {names} all cover {target}. Choose one with --estate.")
    (estate,) = matching
    try:
        start = None if since is None else parse_since(since, estate.cluster.now())
    except ValueError as error:
        raise BadInput(f"For --since, {error}.") from None
    found = changes_of(estate, required_workload(estate, alert), start, alert)
    click.echo(found.model_dump_json(indent=2) if as_json else "\n".join(_lines(found)))


def _lines(found: "Changes") -> Iterator[str]:
    from warden.common.text import printable
    from warden.investigation.timeline_rows import change, origin, verdict, window

    yield f"{click.style(found.workload, bold=True)}  {printable(found.state)}"
    if known := window(found.last_good, found.onset):
        yield f"  {known}"
    for row in found.what_changed:
        yield f"  {origin(row)}  {change(row)}  [{verdict(row)}]"
    if not found.what_changed:
        yield "  No change was found" + (f" since {found.since}." if found.since else ".")
    for gap in found.not_checked:
        yield f"  unchecked: {printable(' '.join(gap.split()))}"
