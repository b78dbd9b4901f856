"""Replay a chat under every window mode, and tabulate tokens, cache share and cost.

TRANSCRIPT is a JSON list of messages, an object with "messages", or JSON Lines of either.

examples:
  ctxmode compare chat.json
  ctxmode compare chats.jsonl --budget 8000 --model gpt-5 --daily 50000
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ctxmode.errors import BadInput
from ctxmode.interfaces.cli import common

if TYPE_CHECKING:
    from ctxmode.chat import Comparison


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("transcript", metavar="TRANSCRIPT", help="a file, or - for standard input")
    add("--budget", type=int, default=4000, metavar="N", help="tokens a request (default: 4000)")
    add("--max-turns", type=int, metavar="N", help="the most recent user turns to send")
    add("--daily", type=int, default=10_000, metavar="N", help="requests a day (default: 10000)")
    add("--model", default="claude-sonnet-4-5", help="whose list prices to use (default: %(default)s)")
    add("--price", type=float, metavar="P", help="your own price for a million uncached input tokens")
    common.add_json(parser)


def main(args: Namespace) -> None:
    from ctxmode.chat import compare
    from ctxmode.chat.transcripts import read_transcripts

    if args.daily < 0 or (args.price or 0) < 0:
        raise BadInput("--daily and --price cannot be negative.")
    content = sys.stdin.buffer.read() if args.transcript == "-" else Path(args.transcript).read_bytes()
    transcripts = read_transcripts(content, args.transcript)
    priced_by = args.model if args.price is None else args.price
    rows = compare(transcripts, args.budget, priced_by, args.daily, max_turns=args.max_turns)
    if args.json:
        common.print_json(rows)
    else:
        _print_table(rows, args)


def _print_table(rows: "list[Comparison]", args: Namespace) -> None:
    prices = f"{args.model}'s list prices in US$"
    if args.price is not None:
        prices = f"{args.price:g} a million tokens"
    print(f"{rows[0].requests} requests, a budget of {args.budget} tokens; input at {prices}\n")
    daily = f"{args.daily:,} a day"
    print(f"{'mode':<10}{'mean tokens':>12}{'most':>8}{'cached':>8}{'a request':>11}{daily:>17}")
    for row in rows:
        note = f"  over the budget {row.over_budget} times" if row.over_budget else ""
        figures = f"{row.tokens:>12.0f}{row.most_tokens:>8}{row.cache_share:>8.0%}"
        print(f"{row.mode:<10}{figures}{row.price:>11.5f}{row.daily_price:>17,.2f}{note}")
