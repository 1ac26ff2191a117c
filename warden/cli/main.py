"""The entry point of `warden`, and the list of its commands.

Expected errors are caught here and printed as one line with an exit status, so a command just raises.
"""

import atexit
import gc
import io
import logging
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from warden.cli.alerts import alerts
from warden.cli.backtest import backtest
from warden.cli.bench import bench
from warden.cli.changes import changes
from warden.cli.demo import demo
from warden.cli.doctor import doctor
from warden.cli.init import init
from warden.cli.investigate import investigate
from warden.cli.lab import lab
from warden.cli.ledger import ledger
from warden.cli.mark import mark
from warden.cli.mcp import mcp
from warden.cli.memory import memory
from warden.cli.oversight import drill, halt, resume
from warden.cli.receipt import receipt
from warden.cli.rehearse import rehearse
from warden.cli.relay import relay
from warden.cli.serve import serve
from warden.cli.silence import silence
from warden.cli.snapshot import snapshot
from warden.cli.source_map import source_map
from warden.cli.sweep import sweep
from warden.common.text import printable
from warden.domain.errors import WardenError


class _Warden(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _failing_in_one_line(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _failing_in_one_line(ctx):
            return super().invoke(ctx)


@contextmanager
def _failing_in_one_line(ctx: click.Context) -> Iterator[None]:
    try:
        yield
        return
    except WardenError as error:
        message, status = str(error), error.exit_status
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        message, status = f"{error.format_message()} See `{(error.ctx or ctx).command_path} --help`.", 2
    except KeyboardInterrupt:
        message, status = "interrupted.", 128 + signal.SIGINT
    click.echo(f"warden: {' '.join(printable(message).split())}", err=True)
    ctx.exit(status)


@click.group(
    cls=_Warden,
    commands=[
        demo,
        init,
        investigate,
        changes,
        mcp,
        serve,
        relay,
        rehearse,
        source_map,
        backtest,
        snapshot,
        alerts,
        doctor,
        drill,
        halt,
        resume,
        silence,
        mark,
        sweep,
        memory,
        ledger,
        receipt,
        lab,
        bench,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="warden")
def cli() -> None:
    """Turn a Kubernetes alert into the smallest pull request that fixes it."""


def main() -> None:
    atexit.register(gc.freeze)  # or Python takes every library's classes apart, a sixth of a cold run
    # The imports make many objects and no garbage, and looking for it would be a tenth of a cold run.
    # So the first collection waits until they are over, and the later ones come more often.
    gc.set_threshold(300_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(20_000))
    # Warden reports each failure itself, in one line. Its libraries would repeat it with a traceback.
    logging.getLogger().addHandler(logging.NullHandler())
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log may hold what the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    cli(prog_name="warden")
