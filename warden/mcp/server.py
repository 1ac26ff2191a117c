"""Hands every tool call to the session, as it came.

This uses the SDK's low-level server, which validates nothing. The high-level one would answer an unknown tool
or a malformed argument by itself, and that call would never reach the gate or the ledger.
"""

import asyncio
import inspect
from importlib.metadata import version
from typing import Any

from mcp import stdio_server, types
from mcp.server import Server

from warden.assistant.session import Session
from warden.policy.assistant_tools import ALL_TOOLS


def create_server(session: Session) -> Server[Any]:
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(name) for name in session.manifest.tools])

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await asyncio.to_thread(session.call, params.name, params.arguments or {})
        return types.CallToolResult(content=[types.TextContent(text=reply.text)], is_error=reply.is_error)

    return Server(
        "warden",
        version=version("warden"),
        instructions=session.manifest.instruction,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve(session: Session) -> None:
    """Returns when the client closes standard input. Meanwhile the SDK sends stray output to stderr."""
    server = create_server(session)

    async def over_stdio() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(over_stdio())


def _described(name: str) -> types.Tool:
    schema = ALL_TOOLS[name].model_json_schema()
    return types.Tool(
        name=name,
        description=inspect.cleandoc(schema.pop("description")),
        input_schema=schema,
        annotations=types.ToolAnnotations(read_only_hint=True),
    )
