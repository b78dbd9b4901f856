"""Show the tokens saved: what the host would have sent after its own cuts, less what ctxmode sent, less every
read-back, less its standing cost. Each token counts once, and a loss is shown as one.

Money is the list price of that many input tokens, for the model that the host named.
"""

from argparse import ArgumentParser, Namespace
from datetime import date
from typing import get_args

from ctxmode.agents import ledger, savings
from ctxmode.interfaces.cli import common


def day(text: str) -> date:
    return date.fromisoformat(text)  # argparse names this function in its error


def add_since(parser: ArgumentParser) -> None:
    parser.add_argument("--since", type=day, metavar="YYYY-MM-DD", help="from this day on")


def configure(parser: ArgumentParser) -> None:
    groupings = get_args(ledger.Grouping)
    parser.add_argument("--by", choices=groupings, help="one table (default: day, tool and command)")
    add_since(parser)
    parser.add_argument("--model", help="price every token as this model's")
    common.add_json(parser)


def main(args: Namespace) -> None:
    with common.workspace() as workspace:
        entries = ledger.entries(workspace, since=str(args.since or ""))
    groupings = (args.by,) if args.by else savings.DEFAULT_GROUPINGS
    report = savings.summarise(entries, groupings, model=args.model)
    if args.json:
        common.print_json(report.as_data())
    else:
        print(report.as_text())
