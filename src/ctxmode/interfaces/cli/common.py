"""Options and printing that several subcommands share."""

import sys
from argparse import ArgumentParser, ArgumentTypeError

import msgspec

from ctxmode.agents import hosts
from ctxmode.connectors.access import OWNER
from ctxmode.search.adding import Added
from ctxmode.workspace import Workspace

RECALL = "more: ctxmode slice HANDLE --lines A-B"


def workspace() -> Workspace:
    """The owner's workspace. When a coding agent runs the command, that agent's read-deny rules hold."""
    opened = Workspace()
    return opened.acting_for(hosts.restricted(OWNER, opened.settings.project), RECALL)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_budget(parser: ArgumentParser) -> None:
    parser.add_argument("--budget", type=int, metavar="N", help="the most tokens to print (default: 1000)")


def pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode())


def print_text(text: str) -> None:
    print(text, end="\n" if text and not text.endswith("\n") else "")


def print_added(report: Added, as_json: bool) -> None:
    if as_json:
        return print_json(report)
    for name, reason in report.skipped.items():
        if reason != "binary":
            print(f"Skipped {name}: {reason}", file=sys.stderr)
    counts = f"{report.added} added, {report.unchanged} unchanged, {report.removed} removed"
    print(counts + (f", {len(report.skipped)} skipped" if report.skipped else ""))
