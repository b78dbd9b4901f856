"""Serve REST, MCP over streamable HTTP (at /mcp) and gRPC.

Every request needs a token. The owner's is CTXMODE_TOKEN, or else is made at the first start.
"""

from argparse import ArgumentParser, Namespace

import msgspec

from ctxmode.errors import BadInput, MissingExtra
from ctxmode.server.settings import ServiceSettings
from ctxmode.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--host", metavar="ADDRESS", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, metavar="N", help="for REST and MCP; 0 for any (default: 7420)")
    parser.add_argument(
        "--grpc-port", type=int, metavar="N", help="(default: the port plus 1000, if that is free)"
    )


def main(args: Namespace) -> None:
    with Workspace() as root:
        flags = {
            name: value
            for name in ("host", "port", "grpc_port")
            if (value := getattr(args, name)) is not None
        }
        settings = msgspec.structs.replace(root.settings.section("service", ServiceSettings), **flags)
        if not all(0 <= (port or 0) <= 65535 for port in (settings.port, settings.grpc_port)):
            raise BadInput("A port is from 0 to 65535.")
        try:
            from ctxmode.server.running import serve
        except ModuleNotFoundError as error:
            raise MissingExtra("`ctxmode serve`", "server") from error
        serve(root, settings)
