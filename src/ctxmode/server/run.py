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
from ctxmode.server.auth.tokens import Tokens, is_service_token, save_owner_token
from ctxmode.server.grpc.server import GrpcServer
from ctxmode.server.inspector.served import PAGES
from ctxmode.server.monitoring import log
from ctxmode.server.rest.app import build_app
from ctxmode.server.rest.mcp import McpLoader
from ctxmode.server.rest.protocol import HttpProtocol
from ctxmode.server.service import Service
from ctxmode.server.settings import ServiceSettings
from ctxmode.workspace import Workspace

_GRACE_SECONDS = 30
_KEEP_ALIVE_SECONDS = 75  # longer than a proxy's own, so that the proxy closes first
_BACKLOG = 2048
_GRPC_PORT_OFFSET = 1000
_THREAD_SWITCH_SECONDS = 0.001
_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000
_MIN_EXPOSED_TOKEN_CHARS = 16


def serve(root: Workspace, settings: ServiceSettings, *, load_mcp: McpLoader) -> None:
    """Run until SIGINT or SIGTERM. `load_mcp` gives what answers at /mcp, when that is first called."""
    _configure_logging()
    # A thread that is cutting a source must hand the GIL back to the event loop soon.
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)

    service = Service(root, settings)
    listener = _listen(settings.host, settings.port)
    address = ipaddress.ip_address(listener.getsockname()[0])
    _provide_owner_token(service, is_loopback=address.is_loopback)
    service.warm_up()
    config = uvicorn.Config(
        build_app(service, PAGES, load_mcp=load_mcp),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        http=HttpProtocol,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    # Collecting would otherwise walk every imported module, and pause all requests while it does.
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        runner.run(_run(service, config, listener))


def _configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logging.getLogger("ctxmode").addHandler(handler)
    log.setLevel(logging.INFO)
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # it quotes the messages that it refuses


class _Server(uvicorn.Server):
    """Stops gRPC at the same moment as HTTP."""

    def __init__(self, config: uvicorn.Config, grpc: GrpcServer) -> None:
        super().__init__(config)
        self._grpc = grpc

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.gather(super().shutdown(sockets), self._grpc.stop(_GRACE_SECONDS))


async def _run(service: Service, config: uvicorn.Config, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    if listener.family == socket.AF_INET6:
        host = f"[{host}]"
    grpc_port = service.settings.grpc_port
    if grpc_port is None:
        grpc_port = _if_free(service.settings.host, port + _GRPC_PORT_OFFSET)
    grpc = GrpcServer(service)
    grpc_port = await grpc.start(host, grpc_port)
    http = _Server(config, grpc)

    def stop(*_: object) -> None:
        http.should_exit = True

    # uvicorn raises the signal again once it has stopped, which would end us before the workers.
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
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
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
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


def _provide_owner_token(service: Service, *, is_loopback: bool) -> None:
    given = service.callers.owner_token
    if given:
        if is_service_token(given):  # a client reads the same variable
            raise BadInput("CTXMODE_TOKEN holds a service's token, which would make it the owner. Unset it.")
        if not is_loopback and len(given) < _MIN_EXPOSED_TOKEN_CHARS:
            raise BadInput(
                f"Beyond loopback, CTXMODE_TOKEN needs at least {_MIN_EXPOSED_TOKEN_CHARS} characters."
            )
        return
    made = Tokens(service.root.store.records).create_owner(replace=False)
    if made:
        log.info("Made the owner token. It is in %s", save_owner_token(service.root, made))
