"""Delete sources, with every stored version of them. `ctxmode gc` then clears the space they took."""

from argparse import ArgumentParser, Namespace

from ctxmode.errors import NotFound
from ctxmode.interfaces.cli import common


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="HANDLE|ID|PATH|URL")


def main(args: Namespace) -> None:
    with common.workspace() as workspace:
        if not (removed := workspace.remove(*args.names)):
            raise NotFound(f"Nothing is stored under {', '.join(args.names)}.")
    print(f"{removed} removed")
