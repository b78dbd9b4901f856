"""Serve MCP on standard input and output.

Its tools read only the project, and what [access] in the settings grants.
"""

import gc
from argparse import ArgumentParser, Namespace

from ctxmode.agents import hosts
from ctxmode.interfaces.cli import one_thread


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--mode", default="", metavar="M", help="modes to prefer, comma-separated")


def main(args: Namespace) -> None:
    one_thread()
    gc.disable()  # the SDK builds hundreds of classes, none of which is garbage
    from ctxmode.interfaces.mcp.stdio import serve

    gc.freeze()
    gc.enable()
    hosts.keep_proxy_running()
    serve(args.mode)
