"""Options and printing that several subcommands share."""

from argparse import ArgumentParser, ArgumentTypeError

import msgspec

from ctxmode.workspace import Workspace

RECALL = "more: ctxmode slice HANDLE --lines A-B"


def workspace() -> Workspace:
    return Workspace().acting_for(recall=RECALL)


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
