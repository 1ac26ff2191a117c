"""`warden memory`: list, add, confirm and revoke what Warden believes about each service.

Beliefs are kept in the ledger, so these commands need no cluster or repository.
"""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from warden.auth.people import local_user
from warden.cli import options
from warden.domain.errors import BadInput

if TYPE_CHECKING:
    from warden.domain.beliefs import Belief
    from warden.memory.memory import Memory
    from warden.memory.rewind import Rewind
    from warden.settings import Settings

_belief = click.argument("belief_id", metavar="ID")


@click.group()
def memory() -> None:
    """What Warden remembers about each service."""


@memory.command("list")
@click.argument("workload", metavar="[NAMESPACE/KIND/NAME]", required=False)
@click.option("--estate", metavar="NAME", help="Default: every estate.")
@click.option("--all", "everything", is_flag=True, help="Also what was replaced, overruled or revoked.")
@options.as_json
@options.config
def list_beliefs(
    workload: str | None, estate: str | None, everything: bool, as_json: bool, **flags: Any
) -> None:
    """List the beliefs, newest first."""
    from warden.alerts.subjects import parse_workload

    name = parse_workload(workload) if workload else None
    beliefs, damage = _open_memory(options.settings_from(flags)).everything()
    beliefs = [
        each
        for each in beliefs
        if name in (None, each.workload)
        and estate in (None, each.estate)
        and (everything or each.standing == "held")
    ]
    if as_json:
        _print_json({"beliefs": beliefs})
    else:
        click.echo("\n\n".join(map(_described, beliefs)) or "Nothing is remembered.")
    if damage:
        raise damage[0]


@memory.command()
@click.argument("workload", metavar="NAMESPACE/KIND/NAME")
@click.argument("text")
@click.option(
    "--fixed-by",
    "fields",
    multiple=True,
    metavar="'KIND/NAME FIELD'",
    help="Vouch that restoring this field is the fix, where the evidence fits several. Repeatable.",
)
@click.option("--estate", metavar="NAME", help="Needed where the settings have several.")
@options.config
def add(workload: str, text: str, fields: tuple[str, ...], estate: str | None, **flags: Any) -> None:
    """Leave a note, which the workload's next incidents show."""
    from warden.alerts.subjects import parse_workload

    settings = options.settings_from(flags)
    names = [each.name for each in settings.estates] or [estate or "default"]
    if estate not in names and (estate or len(names) > 1):
        raise BadInput(f"Add --estate with one of {', '.join(names)}.")
    service = (estate or names[0], parse_workload(workload))
    opened = _open_memory(settings)
    is_new = not opened.of_service(*service).beliefs
    click.echo(_described(opened.note(*service, text, fields, person=local_user(), now=datetime.now(UTC))))
    if is_new:  # this command reads no cluster, so it can't tell a new workload from a misspelt one
        click.echo(f"warning: nothing else is remembered of {service[1]}. Check its spelling.", err=True)


@memory.command()
@_belief
@options.config
def confirm(belief_id: str, **flags: Any) -> None:
    """Vouch for a belief, in your name. That mutes a failure for seven days, unless it got a pull request."""
    opened = _open_memory(options.settings_from(flags))
    confirmed = opened.confirm(belief_id, person=local_user(), now=datetime.now(UTC))
    click.echo(_described(confirmed))


@memory.command()
@_belief
@click.option("--reason", required=True, help="Kept in the ledger, and shown in each correction.")
@options.config
def revoke(belief_id: str, reason: str, **flags: Any) -> None:
    """Say that a belief is wrong. The next sweep takes back what leaned on it."""
    from warden.memory.rewind import rewind

    opened = _open_memory(options.settings_from(flags))
    opened.revoke(belief_id, person=local_user(), reason=reason)
    click.echo("\n".join([f"{belief_id} is revoked.", *_replays(rewind(opened, belief_id))]))


@memory.command("rewind")
@_belief
@options.as_json
@options.config
def rewind_belief(belief_id: str, as_json: bool, **flags: Any) -> None:
    """Replay each decision that cited a belief, without it. Changes nothing."""
    from warden.memory.rewind import rewind

    found = rewind(_open_memory(options.settings_from(flags)), belief_id)
    if as_json:
        _print_json(asdict(found))
    else:
        click.echo("\n".join(_replays(found)))


def _open_memory(settings: "Settings") -> "Memory":
    from warden.assembly.storage import open_ledger
    from warden.memory.memory import Memory

    return Memory(open_ledger(settings))


def _print_json(value: object) -> None:
    from pydantic_core import to_json

    click.echo(to_json(value, indent=2, ensure_ascii=True))


def _described(belief: "Belief") -> str:
    from warden.common.text import printable
    from warden.domain.beliefs import Claim

    now = datetime.now(UTC)
    until = f" until {belief.until:%F %R} UTC" if belief.until and belief.until > now else ""
    power = f"may {belief.reach(now)}{until}" if belief.standing == "held" else belief.standing
    lines = [
        f"{belief.id}  {belief.workload} ({belief.estate})  {belief.rank}, {power}",
        f"  {belief.headline}: {belief.text}",
        *(f"  {belief.claim}: {each}" for each in belief.about if belief.claim is not Claim.KNOWN),
    ]
    if belief.earlier_ids:
        lines.append(f"  also called: {', '.join(belief.earlier_ids)}")
    return printable("\n".join(lines))


def _replays(found: "Rewind") -> Iterable[str]:
    for each in found.decisions:
        verdict = "would change" if each.would_change else "would stand "
        yield f"{verdict}  {each.incident} entry {each.entry}  {each.sentence}"
    yield from (f"unknown       {each}  Retention has removed its entries." for each in found.gone)
    changed = sum(each.would_change for each in found.decisions)
    yield f"Decisions that cited it: {len(found.decisions)}. Those that would change: {changed}."
