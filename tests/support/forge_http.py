"""A loopback server around one function, and a proxy that records requests and loses answers."""

import http.client
import json
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: dict = field(repr=False)  # names in lower case
    content: bytes = field(repr=False)

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def json(self):
        return json.loads(self.content) if self.content else None


@dataclass(frozen=True)
class Response:
    status: int
    content: bytes = b""
    headers: dict = field(default_factory=dict)


def json_response(status, body, headers=None):
    return Response(status, json.dumps(body).encode(), {"Content-Type": "application/json"} | (headers or {}))


@contextmanager
def serve(respond, tls=None):
    """Yield the address. Where `respond` returns None, the connection is dropped. `tls` is an SSLContext."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            response = respond(Request(self.command, self.path, headers, content))
            if response is not None:
                self.send_response(response.status)
                for name, value in (response.headers | {"Content-Length": len(response.content)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(response.content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

        def log_message(self, *arguments):
            """The default writes a line to standard error for each request."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        thread = threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True)
        thread.start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Proxy:
    def __init__(self, upstream):
        self._upstream = urlsplit(upstream)
        self._faults = {}
        self.requests = []

    def fail_once(self, method, path_end, response=None, *, delivered=False):
        """Answer the next such request with `response`, or hang up. `delivered` lets it take effect first."""
        self._faults[method, path_end] = (response, delivered)

    def posts(self, path_end=""):
        return [each for each in self.requests if each.method == "POST" and each.path.endswith(path_end)]

    def patches(self):
        return [each.json for each in self.requests if each.method == "PATCH"]

    def __call__(self, request):
        self.requests.append(request)
        for method, path_end in list(self._faults):
            if request.method == method and request.path.endswith(path_end):
                response, delivered = self._faults.pop((method, path_end))
                if delivered:
                    self._forward(request)
                return response(request) if callable(response) else response
        return self._forward(request)

    def _forward(self, request):
        headers = request.headers | {"accept-encoding": "identity"}
        with closing(http.client.HTTPConnection(self._upstream.netloc, timeout=60)) as connection:
            connection.request(request.method, request.target, request.content or None, headers)
            answer = connection.getresponse()
            kept = ("content-type", "etag", "x-ratelimit-")
            headers = {name: value for name, value in answer.getheaders() if name.lower().startswith(kept)}
            return Response(answer.status, answer.read(), headers)
