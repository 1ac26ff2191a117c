"""`warden alerts parse`, which shows how a sender's body is read. It needs no settings and no cluster."""

import json
from pathlib import Path

import click


@click.group()
def alerts() -> None:
    """See how Warden reads an alert."""


@alerts.command()
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print the reading as JSON.")
def parse(file: Path, as_json: bool) -> None:
    """Read the webhook body or plain text in FILE, and say what it is about."""
    from warden.alerts.parse_output import delivery_as_json, refusal_as_json, summary
    from warden.alerts.reader import Refusal, read_file

    try:
        delivery = read_file(file)
    except Refusal as refusal:
        if as_json:
            click.echo(json.dumps(refusal_as_json(refusal), indent=2))
        raise
    click.echo(json.dumps(delivery_as_json(delivery), indent=2) if as_json else summary(delivery))
