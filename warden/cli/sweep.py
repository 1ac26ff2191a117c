"""`warden sweep`, which runs one sweep and its incidents in the foreground, as for a scheduled job."""

import json
from dataclasses import asdict
from typing import Any

import click

from warden.cli import options
from warden.domain.errors import Halted, WardenError


@click.command()
@options.source
@options.engine
@options.as_json
def sweep(as_json: bool, **flags: Any) -> None:
    """Find failing workloads that no alert reported, and take every open incident as far as it can go."""
    from warden.assembly.notifiers import start_telemetry
    from warden.assembly.service import build_reconciler, build_sweep
    from warden.incidents.dispatchers.foreground import Foreground
    from warden.proposals.reports import report

    settings = options.settings_from(flags)
    start_telemetry(settings)
    reconciler = build_reconciler(settings)
    foreground = Foreground(reconciler)
    try:
        once = build_sweep(settings, reconciler, foreground)
        swept = once.run()
    except BaseException:
        reconciler.stopping.set()
        raise
    finally:
        foreground.stop()
    for estate in (each for each in settings.estates if not each.namespaces):
        click.echo(f"warning: estate {estate.name} lists no namespaces, so none was searched.", err=True)
    swept = once.sign(swept)  # again, for what the incidents wrote after the sweep had handed them out
    stored = map(
        reconciler.fleet.store.incident, [*swept.opened, *swept.corrections, *swept.resumed, *swept.expired]
    )
    reports = [report(each) for each in stored if each]
    if as_json:
        incidents = [each.model_dump(mode="json") for each in reports]
        click.echo(json.dumps(asdict(swept) | {"incidents": incidents}, indent=2))
    else:
        for each in reports:
            link = each.pull_request.url if each.pull_request else each.setback or ""
            click.echo(f"{each.id}  {each.outcome or each.stage:<16} {each.workload or '-'}  {link}".rstrip())
        summary = f"{len(swept.opened)} opened, {len(swept.resumed)} resumed, {len(swept.expired)} expired."
        if swept.corrections:
            summary += f" Corrections begun: {len(swept.corrections)}."
        for name in swept.skipped:
            summary += f" Another sweep has {name}."
        click.echo(summary)
    if swept.halted:
        raise Halted("Warden is halted, so nothing was swept. Run `warden resume` to go on.")
    if swept.errors:
        raise WardenError(" ".join(dict.fromkeys(swept.errors)))
