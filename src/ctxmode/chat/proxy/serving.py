"""Puts the proxy on a port."""

import gc
import socket

import uvicorn
from starlette.types import ASGIApp

_BACKLOG = 2048
_SHUTDOWN_SECONDS = 10


def listen(host: str, port: int) -> socket.socket:
    """A socket that accepts connections from now on."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    # Accepted connections inherit this; without it each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Answer requests until a signal ends the process."""
    gc.freeze()  # or every full collection walks all that was imported
    config = uvicorn.Config(
        app,
        http="h11",  # httptools drops the body of a request that offers `Upgrade: h2c`, as Java's does
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        log_level="warning",
        access_log=False,
        server_header=False,
        date_header=False,
    )
    uvicorn.Server(config).run([listener])
