"""`warden map`, which shows where the repository defines each workload."""

import json
from collections import Counter
from dataclasses import asdict
from typing import Any

import click

from warden.cli import options


@click.command("map")
@options.source
@options.as_json
def source_map(as_json: bool, **flags: Any) -> None:
    """List each workload's file and line, or why Warden can't patch it. Needs no cluster."""
    from warden.assembly.estates import build_gitops, estates_of, naming_estate_in_errors
    from warden.assembly.forges import git_authorization
    from warden.common.text import printable
    from warden.gitops.source_map import map_workloads
    from warden.redaction import Redactor

    settings = options.settings_from(flags)
    estates = estates_of(settings)
    rows = []
    for estate in estates:
        with naming_estate_in_errors(estate.name, among=len(estates)):
            gitops = build_gitops(estate, Redactor(), git_authorization(settings, estate))
            found = map_workloads(gitops, estate.namespaces)
        rows += [(estate.name, row) for row in found]
    if as_json:
        workloads = [{"estate": name, **asdict(row)} for name, row in rows]
        click.echo(json.dumps({"workloads": workloads}, indent=2))
        return
    name_width = max(len(estate.name) for estate in estates)
    width = max((len(row.workload) for _, row in rows), default=0)
    definitions = Counter((name, row.workload) for name, row in rows)
    for name, row in rows:
        owner = name.ljust(name_width) if len(estates) > 1 else ""
        place = f"{row.file}:{row.line}" if row.file else ""
        source = f"[{row.source}]" if definitions[name, row.workload] > 1 else ""
        cells = (owner, row.workload.ljust(width), place, source, row.reason)
        click.echo(printable("  ".join(filter(None, cells))))
    if not rows:
        click.echo("No workloads were found. Check --repo and --path: only committed files are read.")
