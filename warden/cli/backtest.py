"""`warden backtest`, which replays a repository's past rollbacks. `warden/backtest` does the work."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import click

from warden.cli import options
from warden.domain.errors import BadInput

_NOTE = (
    "This measures reach, and not judgement: it supposes that a workload failed, and that the right commit "
    "was blamed."
)


@click.command()
@click.argument("source")
@click.option(
    "--since", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Only rollbacks from this day on."
)
@click.option("--commit", metavar="SHA", help="Ask only whether this commit could have been undone.")
@options.layout
@options.as_json
def backtest(source: str, since: datetime | None, commit: str | None, as_json: bool, **flags: Any) -> None:
    """Show which of a repository's past rollbacks Warden could have proposed. Needs no cluster.

    SOURCE is the GitOps repository, as a folder or a URL.
    """
    from warden.assembly.estates import build_gitops, build_rules
    from warden.assembly.forges import git_authorization
    from warden.backtest.replay import replay
    from warden.backtest.rollbacks import rollback_of, rollbacks_in
    from warden.common.text import printable
    from warden.redaction import Redactor

    if since and commit:
        raise BadInput("--commit asks about one commit, so it can't go with --since. Leave one out.")
    settings = options.settings_from(flags | {"repo": source})
    (estate,) = settings.estates
    gitops = build_gitops(estate, Redactor(), git_authorization(settings, estate))
    rules, repository = build_rules(settings, estate), gitops.repository
    if commit:
        rollbacks = [rollback_of(repository, commit)]
    else:
        log = repository.entries(repository.head())
        first_day = since.replace(tzinfo=UTC) if since else None
        if log[-1].parents and not (first_day and log[-1].time < first_day):
            click.echo(
                f"warning: only the {len(log):,} commits since {log[-1].time:%Y-%m-%d} were read.", err=True
            )
        rollbacks = rollbacks_in(log, first_day)

    rows = []
    for number, rollback in enumerate(rollbacks, start=1):
        reach = replay(rollback, gitops, rules)
        rows.append(asdict(rollback) | asdict(reach))
        answer = f"patch     {', '.join(reach.workloads[:3])}" if reach.diff else f"no patch  {reach.reason}"
        undone = f"undone by {rollback.revert[:7]}" if rollback.revert else "never undone"
        line = f"[{number}/{len(rollbacks)}] {rollback.culprit[:7]}, {undone}  {answer}"
        click.echo(printable(line), err=as_json)
        if commit and reach.diff and not as_json:
            click.echo(printable(reach.diff), nl=False)

    reached = sum(row["diff"] is not None for row in rows)
    if not rows:
        click.echo("No rollbacks were found. Ask about any commit with --commit.", err=as_json)
    elif commit:
        click.echo(_NOTE, err=as_json)
    else:
        share = f"{reached} of {len(rows)} rollbacks ({reached / len(rows):.0%})"
        click.echo(f"Warden could have proposed {share}. {_NOTE}", err=as_json)
    if as_json:
        click.echo(json.dumps({"rollbacks": rows}, indent=2))
