"""`warden mcp`, which serves the read-only tools of `warden/assistant` through `warden/mcp`."""

from typing import Any

import click

from warden.cli import options
from warden.cli.investigate import sign_on_close


@click.command()
@options.source
def mcp(**flags: Any) -> None:
    """Give your own assistant Warden's read-only tools, as an MCP server on standard input and output."""
    from warden.assembly.assistant import build_session
    from warden.mcp.server import serve

    settings = options.settings_from(flags)
    session = build_session(settings)
    sign_on_close(settings, session.ledger, "mcp")
    serve(session)
