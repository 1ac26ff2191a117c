"""`warden demo`, live in the lab or from a recording. `warden/lab/demo` does the work."""

import sys

import click


@click.command()
@click.option("--recorded", is_flag=True, help="Replay a recording of the lab. Needs only Python and git.")
@click.option("--yes", is_flag=True, help="Merge the pull request without asking.")
@click.option("--record", is_flag=True, hidden=True, help="Replace the recording with a new one.")
def demo(recorded: bool, yes: bool, record: bool) -> None:
    """Break a small shop in a local cluster, and watch Warden mend it."""
    from warden.lab.demo.runs import run_live, run_recorded

    if record and recorded:
        raise click.UsageError("Give --record or --recorded, and not both.")
    if record:
        from warden.lab.demo import recorder

        incident = recorder.record()
    else:
        asks = not yes and sys.stdin is not None and sys.stdin.isatty()
        incident = run_recorded(asks=asks) if recorded else run_live(asks=asks)
    click.echo(f"\noutcome={incident['outcome']} evidence={incident['evidence_kind']}")
    if incident["outcome"] != "recovered":
        raise click.exceptions.Exit(1)
