"""`warden rehearse`: the only command that writes to a cluster, and only ever to a sandbox."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from warden.cli import options
from warden.common.text import printable
from warden.domain.errors import BadInput, WardenError
from warden.redaction import Redactor

if TYPE_CHECKING:
    from warden.rehearsal.rehearsal import Rehearsal

_SECONDS = click.IntRange(1, 3600)
_MAX_SUMMARY_CHARACTERS = 500


@click.command()
@options.source
@click.option("--base", required=True, metavar="REF", help="The commit that fails.")
@click.option("--head", required=True, metavar="REF", help="The commit that should heal it.")
@click.option("--lab", is_flag=True, help="The cluster is a lab, so it may be the estate's own.")
@click.option("--workload", metavar="NS/KIND/NAME", help="What fails. Default: the head's trailer, or all.")
@click.option(
    "--symptom",
    "symptoms",
    multiple=True,
    metavar="KIND",
    help="How it fails, such as crash. Repeatable. Default: the head's trailer, or any way.",
)
@click.option(
    "--window", type=_SECONDS, default=20, show_default=True, help="Seconds that a state must last."
)
@click.option("--timeout", type=_SECONDS, default=240, show_default=True, help="Seconds to watch at most.")
@options.as_json
def rehearse(
    base: str,
    head: str,
    lab: bool,
    workload: str | None,
    symptoms: tuple[str, ...],
    window: int,
    timeout: int,
    as_json: bool,
    **flags: Any,
) -> None:
    """Deploy a change and its base in a sandbox cluster, and see whether it heals.

    Here --kubeconfig is the sandbox's credential, and is required. Exits with 1 for not_healed.
    """
    from warden.lab.signals import termination_as_interrupt

    # Neither the estate's credential nor kubectl's current cluster may be written to by default.
    if flags["snapshot"] or not flags["kubeconfig"]:
        raise BadInput("A rehearsal needs a sandbox cluster. Give its --kubeconfig, and no --snapshot.")
    if timeout <= window:
        raise BadInput("--timeout must be longer than --window. Raise it.")
    started, redactor = time.monotonic(), Redactor()
    try:
        with termination_as_interrupt():
            rehearsal = _prepare(flags, redactor, base, head, workload, symptoms, lab, window, timeout)
            finding = rehearsal.run()
    except WardenError as error:
        raise BadInput(str(error)) from error  # status 1 would say that the change doesn't heal
    request = rehearsal.request
    report = {
        **asdict(finding),
        "summary": " ".join(redactor.text(printable(finding.summary)).split())[:_MAX_SUMMARY_CHARACTERS],
        "base": request.base.commit,
        "head": request.head.commit,
        "workload": str(request.expected.workload or "") or None,
        "symptoms": sorted(kind.name.lower() for kind in request.expected.symptoms),
        "skipped": [{"object": f"{r.kind}/{r.name}", "why": why} for r, why in rehearsal.skipped.items()],
        "notes": rehearsal.notes,
        "seconds": round(time.monotonic() - started, 1),
    }
    click.echo(json.dumps(report, indent=2) if as_json else _as_text(report))
    if finding.verdict == "not_healed":
        raise click.exceptions.Exit(1)


def _prepare(
    flags: Mapping[str, Any],
    redactor: Redactor,
    base: str,
    head: str,
    workload: str | None,
    symptoms: Sequence[str],
    is_lab: bool,
    window: int,
    timeout: int,
) -> "Rehearsal":
    from warden.assembly.estates import build_gitops, estates_of
    from warden.assembly.forges import git_authorization
    from warden.cluster.sandbox import Sandbox
    from warden.gitops.git.tree import Tree
    from warden.lab.signals import uninterrupted
    from warden.rehearsal.commits import Commits
    from warden.rehearsal.expected_failure import read_expected_failure
    from warden.rehearsal.rehearsal import Rehearsal, Request
    from warden.settings import home

    settings = options.settings_from(flags)
    estate = estates_of(settings)[0]
    authorization = git_authorization(settings, estate)
    commits = Commits(
        estate.repo, branch=None, mirrors=home() / "mirrors", redactor=redactor, authorization=authorization
    )
    before, after = commits.resolve(base, "--base"), commits.resolve(head, "--head")
    gitops = build_gitops(estate, redactor, authorization)
    request = Request(
        base=Tree(commits, before),
        head=Tree(commits, after),
        given=gitops.given,
        namespaces=estate.namespaces,
        expected=read_expected_failure(commits, after, workload, symptoms),
        is_lab=is_lab,
        window=window,
        timeout=timeout,
    )
    sandbox = Sandbox(kubeconfig=flags["kubeconfig"], context=flags["context"], redactor=redactor)
    return Rehearsal(request, gitops.renderer, sandbox, uninterrupted)


def _as_text(report: Mapping[str, Any]) -> str:
    lines = [
        f"{report['verdict']}: {report['summary']}",
        *(f"  {each['source']}: {each['quote']}" for each in report["evidence"]),
        *(f"Skipped {each['object']}: {each['why']}." for each in report["skipped"]),
        *report["notes"],
    ]
    # One line each, so that a quote can't pass for a command to the CI runner that prints it.
    return "\n".join(printable(line).replace("\n", " ") for line in lines)
