"""Starts the interfaces on one event loop, and stops them once their requests are answered."""

import asyncio
import gc
import ipaddress
import logging
import signal
import socket
import sys

import uvicorn

from ctxmode.errors import BadInput, Unavailable
from ctxmode.server.core import Service
from ctxmode.server.grpc.server import GrpcServer
from ctxmode.server.inspector.served import PAGES
from ctxmode.server.monitoring import log
from ctxmode.server.rest.app import build_app
from ctxmode.server.rest.protocol import HttpProtocol
from ctxmode.server.settings import ServiceSettings
from ctxmode.server.tokens import Tokens, is_a_services, save_owner_token
from ctxmode.workspace import Workspace

_GRACE_SECONDS = 30
_SHORTEST_EXPOSED_TOKEN = 16


def serve(root: Workspace, settings: ServiceSettings) -> None:
    """Run until SIGINT or SIGTERM."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logging.getLogger("ctxmode").addHandler(handler)
    log.setLevel(logging.INFO)
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # it quotes the messages that it refuses
    # A thread that is cutting a source must hand the GIL back to the event loop soon.
    sys.setswitchinterval(0.001)

    service = Service(root, settings)
    listener = _listen(settings.host, settings.port)
    _provide_owner_token(service, ipaddress.ip_address(listener.getsockname()[0]).is_loopback)
    service.warm_up()
    config = uvicorn.Config(
        build_app(service, PAGES),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        http=HttpProtocol,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    # Collecting would otherwise walk every imported module, and pause all requests while it does.
    gc.freeze()
    gc.set_threshold(20_000)
    with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        runner.run(_run(service, config, listener))


class _Server(uvicorn.Server):
    """Stops gRPC at the same moment as HTTP."""

    def __init__(self, config: uvicorn.Config, grpc: GrpcServer) -> None:
        super().__init__(config)
        self._grpc = grpc

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.gather(super().shutdown(sockets), self._grpc.stop(_GRACE_SECONDS))


async def _run(service: Service, config: uvicorn.Config, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    host = f"[{host}]" if ":" in host else host
    grpc = GrpcServer(service)
    wanted = service.settings.grpc_port
    grpc_port = await grpc.start(
        host, _if_free(service.settings.host, port + 1000) if wanted is None else wanted
    )
    http = _Server(config, grpc)
    # uvicorn raises the signal again once it has stopped, which would end us before the workers.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: setattr(http, "should_exit", True))
    service.in_background(service.keep_sweeping())
    print(f"REST http://{host}:{port}  MCP http://{host}:{port}/mcp  gRPC {host}:{grpc_port}")
    print(f"Inspector http://{host}:{port}/ui", flush=True)
    try:
        await http.serve([listener])
    finally:
        await grpc.stop(0)
        service.close()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise Unavailable(
            f"Cannot listen on {host} port {port} ({error}). Try another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _if_free(host: str, port: int) -> int:
    """The port, or else 0 for any: a port that nobody asked for must not stop the start."""
    try:
        _listen(host, port).close()
    except Unavailable:
        return 0
    return port


def _provide_owner_token(service: Service, is_loopback: bool) -> None:
    if given := service.callers.owner_token:
        if is_a_services(given):  # a client reads the same variable
            raise BadInput("CTXMODE_TOKEN holds a service's token, which would make it the owner. Unset it.")
        if not is_loopback and len(given) < _SHORTEST_EXPOSED_TOKEN:
            raise BadInput(
                f"Beyond loopback, CTXMODE_TOKEN needs at least {_SHORTEST_EXPOSED_TOKEN} characters."
            )
    elif made := Tokens(service.root.store.records).create_owner(replace=False):
        log.info("Made the owner token. It is in %s", save_owner_token(service.root, made))
