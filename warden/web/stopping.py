"""Shuts the server down gracefully on SIGTERM.

It takes no more work, lets the running steps end and be stored, and exits with 0. A step that takes too long
is abandoned, so that Warden ends before Kubernetes kills it.
"""

import logging
import os
import signal
import socket
import threading
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

STOP_SECONDS = 25.0  # Kubernetes kills a pod after 30
_log = logging.getLogger(__name__)


class StoppableServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, stopping: threading.Event) -> None:
        config = uvicorn.Config(
            app,
            access_log=False,  # a sender's token may be in the URL
            server_header=False,
            proxy_headers=False,
            log_config=None,
            log_level="warning",
            timeout_graceful_shutdown=10,
        )
        super().__init__(config)
        self._stopping, self._is_terminated = stopping, False
        # uvicorn listens for it only while it runs, and spans are flushed after that.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self.handle_exit)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == signal.SIGTERM:  # uvicorn would raise it again at the end, and so exit with 143
            self.should_exit = self._is_terminated = True
        else:
            super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()  # now, and not only once the open requests have ended
        if self._is_terminated:
            _log.info("Stopping: running steps have %g seconds to end", STOP_SECONDS)
            bound = threading.Timer(STOP_SECONDS, _abandon)
            bound.daemon = True
            bound.start()
        await super().shutdown(sockets)


def _abandon() -> None:
    """As safe as any crash: the leases expire, and their next holders go on from the last stored step."""
    _log.warning("Stopped with work unfinished. It resumes from its last stored step.")
    os._exit(0)
