"""`warden ledger`: verify, sign and export the ledger, and print its public key.

These commands open only the store and the ledger, so they need no cluster or repository.
"""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from warden.cli import options
from warden.domain.errors import BadInput, StorageError, WardenError

if TYPE_CHECKING:
    from warden.ledger.verification import VerificationResult
    from warden.settings import Settings

_MOST_KEY_BYTES = 1_000_000
_OWN_FILES = ("ledger.db", "ledger.key", "state.db")


@click.group()
def ledger() -> None:
    """Check, sign and export the record of verdicts."""


@ledger.command()
@click.option("--key", "key_file", type=Path, metavar="FILE", help="Trust only the public keys in this file.")
@click.option("--checkpoint", "pinned", metavar="NUMBER:HASH", help="One that you kept outside the store.")
@options.config
def verify(key_file: Path | None, pinned: str | None, **flags: Any) -> None:
    """Recompute every chain and signature, and name the first broken entry."""
    from warden.assembly.signing import UNSIGNED, trusted_keys
    from warden.assembly.storage import open_ledger, open_store
    from warden.ledger.checkpoints import Pin
    from warden.ledger.verification import verify_beside_store

    settings = options.settings_from(flags)
    pin = None if pinned is None else Pin.parse(pinned)
    chains = open_ledger(settings).chains
    trusted = _keys_in(key_file) if key_file else trusted_keys(settings)
    result = verify_beside_store(chains, lambda: open_store(settings), trusted, pin)
    _tell_the_dashboard(settings, result)
    if result.fault:
        raise WardenError(f"The ledger was altered: {result.fault}. Compare it with a backup.")
    if not (result.entries or result.latest):
        click.echo("The ledger is empty, so nothing was checked. If that is a surprise, check WARDEN_HOME.")
        return
    click.echo(f"All {result.entries} entries are sound.")
    click.echo(f"Not yet covered by a checkpoint: {result.uncovered}.")
    if result.removed:
        click.echo(f"Incidents that retention removed: {result.removed}.")
    if result.latest:
        click.echo(f"Latest checkpoint: {result.latest}")
        if not pin:
            click.echo(
                "Keep it elsewhere and give it as --checkpoint, or a rollback of the ledger can't be seen."
            )
    if settings.store.kind == "firestore" and not (
        settings.ledger.signing_key or (key_file and result.latest)
    ):
        click.echo(f"warning: {UNSIGNED}", err=True)


@ledger.command()
@options.config
def checkpoint(**flags: Any) -> None:
    """Sign what is new, and print the latest checkpoint for you to keep outside the store."""
    from warden.assembly.signing import UNSIGNED, build_signer
    from warden.assembly.storage import open_ledger

    settings = options.settings_from(flags)
    signer = build_signer(settings, open_ledger(settings).chains, "checkpoint")
    if not signer:
        raise BadInput(UNSIGNED)
    if (pin := signer.sign_new()) is None:
        raise WardenError("The ledger is empty, so there is nothing to sign.")
    click.echo(pin)


@ledger.command()
@options.config
def key(**flags: Any) -> None:
    """Print the public key that checks the ledger, followed by any retired ones."""
    from warden.assembly.signing import UNSIGNED, retired_keys, signing_key
    from warden.ledger.keys import public_pem

    settings = options.settings_from(flags)
    if (current := signing_key(settings)) is None:
        raise BadInput(UNSIGNED)
    click.echo("".join(map(public_pem, dict.fromkeys([current().public, *retired_keys(settings)]))), nl=False)


@ledger.command()
@click.option(
    "--out", required=True, metavar="FILE|gs://BUCKET/PREFIX/", help="A final / adds a timestamped name."
)
@click.option("--since", metavar="DATE|TIME", help="Only incidents with an entry at or after this.")
@click.option("--until", metavar="DATE|TIME", help="Only incidents with an entry before this.")
@click.option("--incident", metavar="ID", help="Only this incident.")
@click.option("--format", "form", type=click.Choice(["jsonl", "html"]), default="jsonl", show_default=True)
@options.config
def export(
    out: str, since: str | None, until: str | None, incident: str | None, form: str, **flags: Any
) -> None:
    """Write the ledger to a file or a bucket: JSON Lines for an auditor, or HTML for people."""
    from warden.assembly.signing import UNSIGNED, build_signer, trusted_keys
    from warden.assembly.storage import open_ledger, open_store
    from warden.ledger.export import export_lines
    from warden.ledger.files import destination, write_export
    from warden.ledger.report import report_pieces
    from warden.ledger.selection import Selection
    from warden.ledger.verification import verify_beside_store
    from warden.settings import home

    settings, now = options.settings_from(flags), datetime.now(UTC)
    selection = Selection(since=_time(since, "--since"), until=_time(until, "--until"), incident=incident)
    target = destination(out, form, now)
    file = target.resolve() if isinstance(target, Path) else None
    if file and file.parent == home().resolve() and file.name.startswith(_OWN_FILES):
        raise BadInput(f"{out} is one of Warden's own files. Choose another --out.")
    chains = open_ledger(settings).chains
    selection.refuse_unknown_incident(chains)
    if (signer := build_signer(settings, chains, "export")) is None:
        click.echo(f"warning: {UNSIGNED}", err=True)
    pin = signer.sign_new() if signer else None
    if form == "html":
        result = verify_beside_store(chains, lambda: open_store(settings), trusted_keys(settings))
        _tell_the_dashboard(settings, result)
        write_export(target, report_pieces(chains, selection, result, now), form)
        if result.fault:
            raise WardenError(f"Wrote {target}, which says that the ledger was altered: {result.fault}.")
    else:
        write_export(target, export_lines(chains, selection, signer.key() if signer else None, now), form)
    click.echo(f"Wrote {target}." + (f" Latest checkpoint: {pin}" if pin else ""))


def _tell_the_dashboard(settings: "Settings", result: "VerificationResult") -> None:
    from warden.assembly.storage import open_store
    from warden.auth.people import local_user
    from warden.oversight.ledger_check import record_check

    try:
        record_check(open_store(settings), result, by=local_user(), now=datetime.now(UTC))
    except StorageError as error:  # whoever checks the ledger may have only the right to read
        click.echo(f"warning: The dashboard won't show this check. {error}", err=True)


def _keys_in(path: Path) -> list[str]:
    from warden.ledger.keys import public_keys

    try:
        with path.open(errors="replace") as file:
            return public_keys(file.read(_MOST_KEY_BYTES), str(path))
    except OSError as error:
        raise BadInput(f"Can't read {path}: {error.strerror}. Check --key.") from error


def _time(text: str | None, flag: str) -> datetime | None:
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise BadInput(f"Give {flag} as a date or a time, such as 2026-05-01 or 2026-05-01T09:30Z.") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
