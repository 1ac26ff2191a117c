"""`warden doctor`, which exits with 1 if a check fails. The checks are in `warden/setup/doctor`."""

import json
from pathlib import Path
from typing import Any

import click

from warden.cli import options


@click.command()
@options.source
@click.option(
    "--applier-kubeconfig", type=options.FILE, metavar="FILE", help="The credential that CI applies with."
)
@click.option(
    "--admin-token", metavar="REF", help="env:NAME or file:PATH of a token that reads what the bot can't."
)
@click.option("--skip-model", is_flag=True, help="Don't call the model.")
@options.as_json
def doctor(
    applier_kubeconfig: Path | None, admin_token: str | None, skip_model: bool, as_json: bool, **flags: Any
) -> None:
    """Check the boundary against the real services, and change nothing.

    Each model in the settings is called once, which costs tokens.
    """
    from warden.setup.doctor import report
    from warden.setup.doctor.run import run_checks

    checks = list(
        run_checks(
            options.settings_from(flags),
            applier_kubeconfig=applier_kubeconfig,
            admin_token=admin_token,
            may_call_model=not skip_model,
        )
    )
    click.echo(json.dumps(report.document(checks), indent=2) if as_json else report.text(checks))
    click.get_current_context().exit(1 if report.counts(checks)["failed"] else 0)
