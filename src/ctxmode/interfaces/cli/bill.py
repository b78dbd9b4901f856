"""Show where a coding agent's money goes, and what would have saved most. It reads the transcripts that
Claude Code, Codex and Pi keep, needs nothing installed in them, and sends nothing anywhere.

Money is the list price of the usage that the provider reported, whatever plan you pay by.
CLAUDE_CONFIG_DIR, CODEX_HOME and PI_CODING_AGENT_DIR say where a host's transcripts are.

JSON fields:
  usd, requests, transcripts
  tokens   input, cache_write, cache_read, output
  parts    dollars for each part, such as standing_prompt
  by       name and usd for each day, project and model, and the ten costliest of file and command
  gaps     skipped_rows, missing_subagents, unpriced_models, unreported_output_usd
  advice   name, host, usd, title, command, caveat
  saved    what `ctxmode stats --json` prints, or null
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
