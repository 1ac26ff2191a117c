"""Opens the socket of `serve` or of `relay`.

An address other than loopback is refused unless every route has a credential or is closed.
"""

import ipaddress
import socket

from warden.assembly.auth import RouteAuth
from warden.domain.errors import BadInput


def listen(host: str, port: int, checks: RouteAuth) -> socket.socket:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise BadInput(f"--host takes an IP address, such as 127.0.0.1, and not '{host}'.") from None
    if not address.is_loopback:
        checks.require_all(host)
    try:
        listener = socket.create_server(
            (str(address), port), family=socket.AF_INET6 if address.version == 6 else socket.AF_INET
        )
    except OSError as error:
        raise BadInput(
            f"Can't listen on {host}:{port}: it is taken or not allowed. Choose another --port."
        ) from error
    # asyncio sets it only on sockets of its own making. Without it, each reply's body waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
