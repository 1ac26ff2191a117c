"""`warden investigate`, which takes one alert or workload through diagnosis and patch in the foreground.

It runs the same steps as `warden serve`, through `warden/incidents/run_once.py`. Most of this file reads the
argument and prints the report.
"""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from warden.cli import options
from warden.domain.errors import BadInput, ClusterError, WardenError

if TYPE_CHECKING:
    from warden.cluster.protocol import Cluster
    from warden.domain.alerts import Alert
    from warden.ledger.chain import Ledger
    from warden.ledger.checkpoints import CheckpointSigner
    from warden.proposals.reports import Report
    from warden.settings import Settings
    from warden.settings.estates import EstateSettings


@click.command()
@click.argument("target", metavar="ALERT_FILE|NAMESPACE/KIND/NAME")
@options.source
@options.engine
@click.option(
    "--open-pr", is_flag=True, help="Open the pull request. Without this, nothing is written to a forge."
)
@click.option("--show-prompts", is_flag=True, help="Print what a model would receive, and call none.")
@options.as_json
def investigate(target: str, open_pr: bool, show_prompts: bool, as_json: bool, **flags: Any) -> None:
    """Find why a workload fails, and the patch that fixes it."""
    from warden.assembly.fleet import build_fleet

    settings = options.settings_from(flags)  # first, since the alert is redacted as it is read
    alerts, is_typed = _alerts(target)
    if open_pr and not all(estate.forge or settings.forge for estate in settings.estates):
        raise BadInput("--open-pr needs a forge. Set `forge` in warden.yaml, as docs/forges.md describes.")
    if show_prompts and open_pr:
        raise BadInput("--show-prompts changes nothing, so it can't go with --open-pr. Leave one out.")
    if show_prompts:
        settings = settings.model_copy(update={"engine": "rules"})
    fleet = build_fleet(settings, opens_pull_requests=open_pr)
    sign_on_close(settings, fleet.ledger, "investigate")
    if show_prompts:
        from warden.agents.engines.scripted import ScriptedEngine

        fleet = replace(
            fleet, engine=ScriptedEngine(), show_prompt=lambda text: click.echo(f"{text}\n", err=as_json)
        )

    from warden.incidents import run_once
    from warden.proposals.reports import report

    to_investigate = run_once.open_incidents(fleet, alerts)
    estates = dict.fromkeys(each.estate for each in to_investigate)
    if is_typed and len(estates) > 1:
        raise BadInput(f"Estates {', '.join(estates)} all cover {target}. Choose one with --estate.")
    incidents = []
    for opened in to_investigate:
        incident = run_once.investigate(fleet, opened)
        incidents.append(incident)
        if (
            is_typed
            and incident.workload is None
            and incident.diagnosis
            and incident.diagnosis.category == "unknown"
        ):
            raise BadInput(
                f"There is no workload {target}. Check it with `{incident.diagnosis.next_command}`."
            )
        if is_typed and incident.outcome == "dismissed" and not incident.diagnosis:
            raise BadInput(f"{incident.reason} {_how_to_cover(settings.estates)}")
    for estate, namespace in dict.fromkeys(
        (each.estate, each.workload.namespace) for each in incidents if each.workload and each.diagnosis
    ):
        _warn_of_excess_rights(fleet.estates[estate].cluster, namespace)
    reports = [report(incident) for incident in incidents]
    if as_json:
        click.echo(json.dumps({"incidents": [each.model_dump(mode="json") for each in reports]}, indent=2))
    elif not reports:
        click.echo("The alert holds nothing to investigate.")
    elif shown := ["\n".join(_lines(each)) for each in reports if each.outcome != "failed"]:
        click.echo("\n\n".join(shown))
    if failures := dict.fromkeys(incident.reason for incident in incidents if incident.outcome == "failed"):
        click.echo("\n".join(f"warden: {' '.join(str(reason).split())}" for reason in failures), err=True)
        raise click.exceptions.Exit(1)


def _how_to_cover(estates: Sequence["EstateSettings"]) -> str:
    from warden.common.text import some

    covered = some(namespace for estate in estates for namespace in estate.namespaces)
    known = f"The settings cover {covered}. " if covered else ""
    if len(estates) > 1:
        return f"{known}Choose an estate with --estate."
    return f"{known}Add it to the estate's `namespaces`, or give it with --namespace."


def sign_on_close(settings: "Settings", ledger: "Ledger", command: str) -> None:
    """Has the ledger's new entries signed when the command ends, or warns that there is no key."""
    from warden.assembly.signing import UNSIGNED, build_signer

    if signer := build_signer(settings, ledger.chains, command):
        click.get_current_context().call_on_close(lambda: _sign(signer))  # however the command ends
    else:
        click.echo(f"warning: {UNSIGNED}", err=True)


def _sign(signer: "CheckpointSigner") -> None:
    try:
        signer.sign_new()
    except WardenError as error:
        click.echo(f"warning: this run's entries are in the ledger, but not signed yet. {error}", err=True)


def _alerts(target: str) -> tuple[tuple["Alert", ...], bool]:
    """The alerts to investigate, and whether the target was a workload's name instead of a file."""
    from warden.alerts.subjects import parse_subject
    from warden.domain.alerts import Alert

    path = Path(target)
    if (
        target.count("/") != 2
        or target.startswith(("/", "."))
        or path.suffix in (".json", ".txt")
        or os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises for a very long name
    ):
        if target.count("/") <= 1 and not path.suffix and not os.path.lexists(path):
            raise BadInput("There is no such alert file. A workload is written NAMESPACE/KIND/NAME.")
        from warden.alerts.reader import read_file

        delivery = read_file(path)
        if delivery.note:
            click.echo(f"warning: {delivery.note}", err=True)
        return delivery.alerts, False
    return (Alert(key=target, status="firing", name=None, subject=parse_subject(target)),), True


def _warn_of_excess_rights(cluster: "Cluster", namespace: str) -> None:
    try:
        rights = cluster.excess_rights(namespace, briefly=True)
    except ClusterError as error:
        click.echo(f"warning: this credential may be more than a reader. {error}", err=True)
        return
    if rights:
        more = " and more" if len(rights) > 3 else ""
        click.echo(
            f"warning: this credential can {', '.join(rights[:3])}{more}. "
            "Warden only reads, and `serve` would refuse it. See `warden init --print rbac`.",
            err=True,
        )


def _lines(report: "Report") -> Iterator[str]:
    from warden.common.text import printable
    from warden.investigation import timeline_rows

    def row(label: str, text: str) -> str:
        return f"  {click.style(f'{label:<10}', dim=True)}{printable(text)}"

    outcome = f"{report.outcome} (a mitigation)" if report.mitigation else f"{report.outcome}"
    yield (
        f"{click.style(outcome, bold=True)}  {report.workload or ''}  [{report.engine}, "
        f"{report.evidence_kind}]"
    )
    yield from (row("warning", warning) for warning in report.warnings)
    yield row("cause", report.cause.summary)
    if report.cause.commit:
        yield row("commit", report.cause.commit)
    if report.cause.model_explanation:
        yield row("model", report.cause.model_explanation)
    yield from (
        row("flagged" if each.flagged else "evidence", f"{each.source}: {each.quote}")
        for each in report.evidence
    )
    if window := timeline_rows.window(report.last_good, report.onset):
        yield row("when", window)
    for each in report.what_changed:
        yield row(
            "changed",
            f"{timeline_rows.origin(each)}  {timeline_rows.change(each)}  [{timeline_rows.verdict(each)}]",
        )
    if not report.what_changed:
        yield from (row("ruled out", reason) for reason in report.ruled_out)
    yield from (row("unchecked", " ".join(gap.split())) for gap in report.not_checked)
    yield from (row("rival", field) for field in report.rivals)
    yield from (row("before", f"{each.headline}: {each.text}") for each in report.remembered)
    if report.next_command:
        yield row("next", report.next_command)
    if report.consequence:
        verdict = report.consequence
        yield row("tier", " ".join([f"{verdict.tier}, {verdict.ruling}.", *verdict.reasons]))
    if report.pull_request:
        yield row("review", report.pull_request.url)
    usage = report.usage
    spent = f"{usage.model_calls} model calls, {usage.spending}" if usage.model_calls else "0 tokens"
    yield row("used", f"{usage.tool_calls} tool calls, {usage.denials} denied, {spent}, {usage.seconds} s")
    if report.readable_diff:
        yield ""
        for line in printable(report.readable_diff).splitlines():
            yield click.style(line, fg={"+": "green", "-": "red"}.get(line[:1]))
