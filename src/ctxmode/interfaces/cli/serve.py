"""Serve REST, MCP over streamable HTTP (at /mcp) and gRPC.

Every request needs a token. The owner's is CTXMODE_TOKEN, or else is made at the first start.
"""

from argparse import ArgumentParser, Namespace
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

import msgspec

from ctxmode.errors import BadInput, MissingExtra
from ctxmode.server.settings import MAX_PORT, ServiceSettings
from ctxmode.workspace import Workspace

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from ctxmode.server.service import Service


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--host", metavar="ADDRESS", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, metavar="N", help="for REST and MCP; 0 for any (default: 7420)")
    parser.add_argument(
        "--grpc-port", type=int, metavar="N", help="(default: the port plus 1000, if that is free)"
    )


def main(args: Namespace) -> None:
    with Workspace() as root:
        settings = _with_flags(root.settings.section("service", ServiceSettings), args)
        try:
            from ctxmode.server.run import serve
        except ModuleNotFoundError as error:
            raise MissingExtra("`ctxmode serve`", "server") from error
        serve(root, settings, load_mcp=_load_mcp)


def _with_flags(settings: ServiceSettings, args: Namespace) -> ServiceSettings:
    for port in (args.port, args.grpc_port):
        if port is not None and not 0 <= port <= MAX_PORT:
            raise BadInput(f"A port is from 0 to {MAX_PORT}.")
    flags = {"host": args.host, "port": args.port, "grpc_port": args.grpc_port}
    given = {name: value for name, value in flags.items() if value is not None}
    return msgspec.structs.replace(settings, **given)


def _load_mcp(service: "Service") -> AbstractAsyncContextManager["ASGIApp"]:
    from ctxmode.interfaces.mcp.http import McpEndpoint  # slow to import

    return McpEndpoint(service).running()
