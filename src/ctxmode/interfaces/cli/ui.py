"""Open the inspector: a local page that shows what the model saw.

It listens on 127.0.0.1 only. Each link that it prints signs one browser in, once. Ctrl-C stops it.
"""

from argparse import ArgumentParser, Namespace

from ctxmode.interfaces.cli import common


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=0, metavar="N", help="(default: any free port)")
    parser.add_argument("--no-browser", action="store_true", help="only print the link")


def main(args: Namespace) -> None:
    from ctxmode.server.inspector.local import serve

    with common.workspace() as workspace:
        serve(workspace, args.port, browse=not args.no_browser)
