"""`warden init`. Its findings go to standard error, so that what `--print` prints can be piped."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from warden.cli import options

_PIECES = ["settings", "rbac", "kubeconfig-script", "alertmanager", "github-app", "github-app-link"]


@click.command()
@options.source
@click.option("--print", "piece", type=click.Choice(_PIECES), help="Print only this, and write nothing.")
@click.option("--url", metavar="URL", help="Where Alertmanager, or GitHub's webhooks, can reach Warden.")
@click.option(
    "--offline", is_flag=True, help="Read no cluster: take the namespaces that the repository names."
)
@click.option("--force", is_flag=True, help="Replace the settings file.")
@click.option("--new", type=options.FILE, metavar="DIR", help="Only create a repository from the template.")
def init(
    piece: str | None, url: str | None, offline: bool, force: bool, new: Path | None, **flags: Any
) -> None:
    """Match a checkout with a cluster, write warden.yaml, and say what to do next. Changes neither.

    --repo defaults to the checkout that you are in. --kubeconfig is your own, and is only read with.
    """
    from warden.setup.init.steps import InitCommand

    if len([flag for flag in (piece, force, new) if flag]) > 1:
        raise click.UsageError("--print, --force and --new exclude each other.")
    setup = InitCommand(flags, url=url, offline=offline, say=partial(click.echo, err=True))
    if new:
        click.echo(setup.create_repository(new), nl=False)
    else:
        click.echo(setup.piece(piece) if piece else setup.write_settings(force=force), nl=False)
