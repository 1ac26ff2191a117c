"""`warden mark`, with which a person says that an image or a change is bad.

It only writes that to the ledger. The next sweep finds the incidents that it affects.
"""

from typing import TYPE_CHECKING, Any

import click

from warden.auth.people import local_user
from warden.cli import options
from warden.domain.errors import BadInput

if TYPE_CHECKING:
    from warden.oversight.marking import MarkTarget
    from warden.settings import Settings

_reason = click.option("--reason", required=True, help="Kept in the ledger, and shown in each correction.")


@click.group()
def mark() -> None:
    """Say that an image or a change is bad, so that Warden takes back what brought it in."""


@mark.command()
@click.argument("name", metavar="IMAGE")
@_reason
@options.config
def image(name: str, reason: str, **flags: Any) -> None:
    """Mark an image, by its tag or its digest, in every estate."""
    from warden.oversight.marking import image_named

    _enter(options.settings_from(flags), image_named(name), reason)


@mark.command()
@click.argument("name", metavar="COMMIT|PULL_REQUEST")
@_reason
@options.source
def change(name: str, reason: str, **flags: Any) -> None:
    """Mark a commit, or a pull request by its number or URL."""
    from warden.assembly.estates import build_estate, estates_of
    from warden.assembly.storage import open_store
    from warden.oversight.marking import change_named

    settings = options.settings_from(flags)
    estates = {
        each.name: build_estate(settings, each, bool(each.namespaces)) for each in estates_of(settings)
    }
    _enter(settings, change_named(name, estates, open_store(settings)), reason)


@mark.command("list")
@options.config
def list_marks(**flags: Any) -> None:
    """List what is marked."""
    from warden.assembly.storage import open_ledger
    from warden.common.text import printable
    from warden.investigation.marked_bad import marked

    facts = marked(open_ledger(options.settings_from(flags)))
    click.echo(printable("\n".join(f"{fact.id}  {fact}" for fact in facts)) or "Nothing is marked.")


@mark.command()
@click.argument("fact_id", metavar="ID")
@click.option("--reason", required=True, help="Kept in the ledger.")
@options.config
def lift(fact_id: str, reason: str, **flags: Any) -> None:
    """End a mark that was a mistake. Reverts that are already open stay open."""
    from warden.assembly.storage import open_ledger
    from warden.investigation.marked_bad import marked
    from warden.oversight.marking import MarkTarget, enter

    ledger = open_ledger(options.settings_from(flags))
    fact = next((each for each in marked(ledger) if each.id == fact_id), None)
    if fact is None:
        raise BadInput("No mark has that id. `warden mark list` shows them.")
    enter(
        ledger,
        MarkTarget(about=fact.about, subject=fact.subject),
        by=local_user(),
        reason=reason,
        is_lifted=True,
    )
    click.echo(f"{fact.id} is lifted.")


def _enter(settings: "Settings", what: "MarkTarget", reason: str) -> None:
    from warden.assembly.storage import open_ledger
    from warden.investigation.marked_bad import marked
    from warden.oversight.marking import enter

    ledger = open_ledger(settings)
    if known := next((each for each in marked(ledger) if each.subject == what.subject), None):
        click.echo(f"That is already marked. {known.id}  {known}")
        return
    enter(ledger, what, by=local_user(), reason=reason)
    click.echo(f"{what.subject} is marked as bad. The next sweep judges earlier incidents again.")
