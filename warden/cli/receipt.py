"""`warden receipt`, which prints a closed incident's receipt from the ledger, byte for byte."""

from typing import Any

import click

from warden.cli import options
from warden.domain.errors import BadInput


@click.command()
@click.argument("incident", metavar="INCIDENT_ID")
@options.config
def receipt(incident: str, **flags: Any) -> None:
    """Print a closed incident's receipt. Its SHA-256 is the digest that Warden posted."""
    from warden.assembly.storage import open_ledger
    from warden.proposals.receipts import receipt_text

    text = receipt_text(open_ledger(options.settings_from(flags)), incident)
    if text is None:
        raise BadInput(f"No closed incident here has the id {incident!r}. Check it, and WARDEN_HOME.")
    # As bytes, so that no platform's line endings change the digest.
    click.echo(text.encode(), nl=False)
