"""Store a source whole, and print the part that answers the question.

examples:
  ctxmode slice build.log
  ctxmode slice orders.json -q "which order was refunded?" --budget 500
  ctxmode slice HANDLE --lines 120-180
  kubectl logs api | ctxmode slice - -q timeout
"""

import sys
from argparse import ArgumentParser, Namespace

from ctxmode.agents import ledger
from ctxmode.connectors.context import MAX_SOURCE_BYTES
from ctxmode.interfaces.cli import common


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a path, handle, URL, or - for standard input")
    parser.add_argument("-q", "--question", help="rank for this question")
    parser.add_argument("--mode", default="auto", metavar="M", help="see `ctxmode modes` (default: auto)")
    parser.add_argument(
        "-p",
        "--param",
        action="append",
        type=common.pair,
        default=[],
        metavar="KEY=VALUE",
        help="a parameter of the mode",
    )
    parser.add_argument(
        "--lines", metavar="A-B", help="print this range (LINE:COLUMN cuts a line) or JSON Pointer"
    )
    common.add_budget(parser)
    common.add_json(parser)


def main(args: Namespace) -> None:
    source = sys.stdin.buffer.read(MAX_SOURCE_BYTES + 1) if args.source == "-" else args.source
    with common.workspace() as workspace:
        cut = workspace.slice(
            source, args.question, args.mode, args.budget, lines=args.lines, params=dict(args.param)
        )
        ledger.read_back(workspace, args.source, cut.text)
    if args.json:
        common.print_json(cut)
    else:
        common.print_text(cut.text)
