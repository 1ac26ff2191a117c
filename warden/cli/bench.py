"""`warden bench`. The lab is imported late, because it needs POSIX and other commands don't."""

import json
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from warden.cli.options import ENGINES

if TYPE_CHECKING:
    from warden.lab.bench.case import Case

_PATH = click.Path(path_type=Path)


@click.command()
@click.option("--engine", type=ENGINES, default="rules", show_default=True)
@click.option("--model", metavar="NAME", help="The engine's model.")
@click.option("--model-url", metavar="URL", help="Where that model is served.")
@click.option("--suite", metavar="NAME", help="Run one suite instead of all.")
@click.option("--case", "patterns", metavar="PATTERN", multiple=True, help="Such as 'memory-*'. Repeatable.")
@click.option("--jobs", type=click.IntRange(min=1), default=4, show_default=True, help="Cases at a time.")
@click.option("--reference", is_flag=True, help="Grade the cases' own fixes instead of Warden's.")
@click.option("--rehearse", is_flag=True, help="Rehearse each fixable case's own fix, and its placebo.")
@click.option("--no-placebo", is_flag=True, help="Skip the control.")
@click.option("--record", type=click.Path(path_type=Path, file_okay=False), help="Store recordings here.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--list", "only_list", is_flag=True, help="List the cases, and run none.")
@click.option("--unpack", type=(_PATH, _PATH), metavar="RECORDING DIR", help="Unpack one, and run no case.")
def bench(
    engine: str,
    model: str | None,
    model_url: str | None,
    suite: str | None,
    patterns: tuple[str, ...],
    jobs: int,
    reference: bool,
    rehearse: bool,
    no_placebo: bool,
    record: Path | None,
    as_json: bool,
    only_list: bool,
    unpack: tuple[Path, Path] | None,
) -> None:
    """Break applications in the lab, and grade Warden's answers. Needs root on Linux.

    Exits with 1 after a wrong patch, a false all-clear or an invalid case. With --rehearse, if any verdict
    was wrong.
    """
    from warden.lab.bench import report
    from warden.lab.bench.runner import run_cases
    from warden.lab.bench.suites import select
    from warden.lab.bench.trial import Options
    from warden.lab.lab import Lab

    if unpack is not None:
        _unpack(*unpack)
        return
    cases = select(suite, patterns)
    if only_list:
        for case in cases:
            click.echo(f"{case.name:<40}{case.expect:<11}{case.application.renderer:<11}{case.alert}")
        return
    if rehearse:
        if reference or no_placebo or record or model or model_url or engine != "rules":
            raise click.UsageError("--rehearse takes only --suite, --case, --jobs and --json.")
        _rehearse(cases, jobs, as_json)
        return
    options = Options(
        engine=engine,
        model=model,
        model_url=model_url,
        reference=reference,
        placebo=not no_placebo,
        record=record,
        jobs=jobs,
    )
    with Lab.running() as lab:
        started = time.monotonic()
        results = run_cases(lab, cases, options, lambda r: click.echo(report.progress_line(r), err=True))
        figures = report.as_json(results, options, time.monotonic() - started)
    click.echo(json.dumps(figures, indent=2) if as_json else report.as_text(figures))
    if not report.passed(results):
        raise SystemExit(1)


def _rehearse(cases: list["Case"], jobs: int, as_json: bool) -> None:
    from warden.lab.bench import rehearsals
    from warden.lab.lab import Lab

    if not any(map(rehearsals.can_rehearse, cases)):
        raise click.UsageError("None of these cases has a fix to rehearse.")
    with Lab.running() as lab:
        results = rehearsals.rehearse_cases(lab, cases, jobs, lambda each: click.echo(each, err=True))
    click.echo(json.dumps(rehearsals.as_json(results), indent=2) if as_json else rehearsals.as_text(results))
    if any(each.is_wrong for each in results):
        raise SystemExit(1)


def _unpack(recording: Path, folder: Path) -> None:
    """Prints a shell command, after comments that give the right answer."""
    from warden.lab import toolbox
    from warden.lab.bench import recordings

    replay = recordings.unpack(recording, folder.resolve())
    history = replay.history
    click.echo(f"# expected: {history.case.expect}")
    click.echo(f"# to blame: {' or '.join(history.culprits) or 'no commit'}")
    if diff := history.diff(history.case.reference_fix):
        (folder / "reference.diff").write_text(diff)
        click.echo(f"# fix: {folder / 'reference.diff'}")
    command = shlex.join(["warden", *replay.arguments])
    if toolbox.RENDERERS.installed:
        command = f'PATH={shlex.quote(str(toolbox.install(toolbox.RENDERERS)))}:"$PATH" {command}'
    click.echo(command)
