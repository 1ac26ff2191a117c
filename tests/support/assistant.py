"""The official MCP client, for tests that aren't asynchronous."""

import json
import os
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from warden.assembly.assistant import build_session
from warden.mcp.server import create_server
from warden.settings import load_settings


class Assistant:
    def __init__(self, portal, client):
        self._portal, self.client = portal, client
        self.received = []  # the text of every result

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def attempt(self, tool, arguments):
        """Whether the call failed, and its result."""
        result = self._portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        self.received.append(content.text)
        return result.is_error, json.loads(content.text)

    def call(self, tool, /, **arguments):
        is_error, result = self.attempt(tool, arguments)
        assert not is_error, result
        return result

    def refusal(self, tool, /, **arguments):
        is_error, result = self.attempt(tool, arguments)
        assert is_error, result
        return result


@contextmanager
def connected(server, **options):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, read_timeout_seconds=120, **options)) as client,
    ):
        yield Assistant(portal, client)


def assistant_of(shop, estate=None, **settings):
    """The server runs in this process."""
    return connected(create_server(build_session(load_settings(shop.settings_file(estate, **settings)))))


def over_stdio(*flags, cwd=None, **options):
    """`warden mcp`, started as an assistant starts it."""
    arguments = ["-m", "warden", "mcp", *map(str, flags)]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=cwd)
    return connected(command, **options)
