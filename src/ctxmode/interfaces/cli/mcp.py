"""Serve MCP on standard input and output.

Its tools read only the project, and what [access] in the settings grants.
"""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--mode", default="", metavar="M", help="modes to prefer, comma-separated")


def main(args: Namespace) -> None:
    from ctxmode.interfaces.mcp.stdio import serve

    serve(args.mode)
