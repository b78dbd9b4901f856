"""Print a source's bytes exactly as they were captured, with nothing masked."""

import sys
from argparse import ArgumentParser, Namespace

from ctxmode.agents import ledger
from ctxmode.interfaces.cli import common


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("handle", metavar="HANDLE")


def main(args: Namespace) -> None:
    with common.workspace() as workspace:
        content = workspace.cat(args.handle)
        ledger.read_back(workspace, args.handle, content)
    sys.stdout.buffer.write(content)
