"""Store a source whole, and print the part that answers the question.

examples:
  ctxmode slice build.log
  ctxmode slice orders.json -q "which order was refunded?" --budget 500
  ctxmode slice cli.py -q "who can read the key file?" -t chmod -t 0o600
  ctxmode slice HANDLE --lines 124-130,166-172
  ctxmode slice HANDLE --grep 'FAIL|panic'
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
    common.add_terms(parser)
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
        "--lines", metavar="A-B", help="print these ranges, A-B,C-D (LINE:COLUMN cuts a line) or JSON Pointer"
    )
    parser.add_argument("--grep", metavar="REGEX", help="print the lines that match, and count them")
    common.add_encoding(parser)
    common.add_budget(parser)
    common.add_json(parser)


def main(args: Namespace) -> None:
    source = args.source
    if source == "-":
        source = sys.stdin.buffer.read(MAX_SOURCE_BYTES + 1)
    with common.workspace() as workspace:
        cut = workspace.slice(
            source,
            args.question,
            mode=args.mode,
            budget=args.budget,
            terms=args.terms,
            lines=args.lines,
            grep=args.grep,
            encoding=args.encoding,
            params=dict(args.param),
        )
        ledger.read_back(workspace, args.source, cut.text)
    if args.json:
        common.print_json(cut)
    else:
        common.print_text(cut.text)


class Modes:
    """List the modes, with their parameters. --json adds their schemas and rankings."""

    def configure(self, parser: ArgumentParser) -> None:
        common.add_json(parser)

    def main(self, args: Namespace) -> None:
        with common.workspace() as workspace:
            modes = [workspace.modes.get(name) for name in workspace.modes.names()]
        if args.json:
            common.print_json([mode.describe() for mode in modes])
            return
        for mode in modes:
            print(f"{mode.name:<14} {mode.version:<4} {mode.describe()['description']}")
            if mode.parameter_names:
                print(f"{'':<19} -p {', '.join(mode.parameter_names)}")
