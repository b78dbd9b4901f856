"""Show where a coding agent's money goes, and what would have saved most. It reads the transcripts that
Claude Code, Codex and Pi keep, needs nothing installed in them, and sends nothing anywhere.

Money is the list price of the usage that the provider reported, whatever plan you pay by.
"""

from argparse import ArgumentParser, Namespace

from ctxmode.agents import transcripts
from ctxmode.agents.bill import report
from ctxmode.agents.bill.render import render
from ctxmode.interfaces.cli import common, stats


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="transcripts, or folders of them (default: each host's own)"
    )
    stats.add_since(parser)
    common.add_json(parser)


def main(args: Namespace) -> None:
    files = transcripts.find(args.paths)
    with common.workspace() as workspace:
        bill = report.summarise(transcripts.read(files), workspace, since=args.since)
    if args.json:
        common.print_json(bill.as_data())
    else:
        print(render(bill))
