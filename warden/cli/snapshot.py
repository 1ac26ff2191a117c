"""`warden snapshot`, which saves a redacted copy of some namespaces for `--snapshot` to read later."""

from pathlib import Path
from typing import Any

import click

from warden.cli import options
from warden.domain.deployers import GITOPS_NAMESPACES
from warden.domain.errors import BadInput


@click.command()
@options.namespaces
@options.cluster
@options.config
@click.option("--out", required=True, type=options.FILE, metavar="FILE", help="Where to write it.")
def snapshot(
    out: Path, namespaces: tuple[str, ...], kubeconfig: Path | None, context: str | None, **flags: Any
) -> None:
    """Save namespaces, redacted, to investigate later with --snapshot."""
    from warden.assembly.estates import build_cluster
    from warden.cluster.snapshot import take_snapshot
    from warden.ledger.files import write_whole
    from warden.redaction import Redactor

    estates = options.settings_from(flags).estates
    if len(estates) == 1:
        namespaces = namespaces or estates[0].namespaces
        if not kubeconfig:
            kubeconfig = estates[0].kubeconfig
            context = context or estates[0].context
    aks = estates[0].aks if len(estates) == 1 and not kubeconfig else None
    if not namespaces:
        raise BadInput("No namespace is given. Add --namespace.")
    elsewhere = estates[0].gitops_namespaces if len(estates) == 1 else GITOPS_NAMESPACES
    redactor = Redactor()
    cluster = build_cluster(
        kubeconfig=kubeconfig,
        context=context,
        snapshot=None,
        aks=aks,
        redactor=redactor,
        gitops_namespaces=elsewhere,
    )
    taken = take_snapshot(cluster, namespaces, redactor)
    write_whole(out, [taken.model_dump_json()])
    if taken.denied:
        click.echo(f"warning: it is partial. These couldn't be read: {', '.join(taken.denied)}.", err=True)
    click.echo(f"Wrote {len(taken.objects)} objects and {len(taken.logs)} logs to {out}.")
