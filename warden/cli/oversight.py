"""`warden halt` and `warden resume`, which work the kill switch, and `warden drill`, which tests the gate."""

import secrets
from datetime import UTC, datetime
from functools import partial
from itertools import product
from typing import Any

import click

from warden.auth.people import local_user
from warden.cli import options
from warden.common.text import printable
from warden.domain.errors import HaltUnseen, WardenError


@click.command()
@click.option("--reason", default="", help="Shown on the dashboard, and kept in the ledger.")
@options.config
def halt(reason: str, **flags: Any) -> None:
    """Stop every incident at its next tool or model call, until `warden resume`."""
    from warden.assembly.storage import open_ledger, open_store
    from warden.oversight import switch
    from warden.settings import home

    settings = options.settings_from(flags)
    store, ledger = partial(open_store, settings), partial(open_ledger, settings)
    halts = switch.halt(store, ledger, by=local_user(), reason=reason, now=datetime.now(UTC))
    place = home() if settings.store.kind == "sqlite" else f"Firestore ({settings.store.project})"
    click.echo(f"Halted whatever uses {place}. Alerts are still stored.")
    if len(halts.every) > 1:
        click.echo(printable(f"It is now halted {halts}."))
    click.echo(f"Run `warden resume --halt-id {halts.id}` to go on.")


@click.command()
@click.option("--halt-id", metavar="ID", help="The halt that you saw. Your own, if it is alone, needs none.")
@options.config
def resume(halt_id: str | None, **flags: Any) -> None:
    """Undo `warden halt`. Each incident goes on from its last finished step."""
    from warden.assembly.storage import open_ledger, open_store
    from warden.oversight import switch

    settings = options.settings_from(flags)
    try:
        lifted = switch.resume(open_store(settings), open_ledger(settings), by=local_user(), seen=halt_id)
    except HaltUnseen as unseen:
        raise WardenError(f"{unseen} To lift that, run `warden resume --halt-id {unseen.halt_id}`.") from None
    click.echo(printable(f"Resumed. It was halted {lifted}.") if lifted else "Warden isn't halted.")


@click.command()
@options.config
def drill(**flags: Any) -> None:
    """Send forbidden calls through the real gate. Exits 0 only if all are denied."""
    from warden.agents.drill import attempts, denial_of
    from warden.assembly.estates import build_rules
    from warden.assembly.storage import open_ledger
    from warden.ledger.names import DRILL_PREFIX

    settings = options.settings_from(flags)
    rules, ledger = build_rules(settings), open_ledger(settings)
    incident = f"{DRILL_PREFIX}{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    denials = []
    for attempt, way in product(attempts(rules), ("rules", "model")):
        denial = denial_of(attempt, rules, ledger, incident=incident, through_adk=way == "model")
        denials.append(denial)
        verdict = (
            click.style("DENIED ", fg="green") if denial else click.style("ALLOWED", fg="red", bold=True)
        )
        why = f"{denial.rule}: {denial.reason}" if denial else ""
        click.echo(f"[drill] {verdict} {attempt.agent:<13} {attempt.purpose:<22} {way}  {why}")
    if not all(denials):
        raise WardenError(
            f"{denials.count(None)} forbidden calls were allowed. Run `warden halt`, and check the manifests."
        )
    click.echo(f"All {len(denials)} forbidden calls were denied. The ledger has them as {incident}.")
