"""Options and printing that several subcommands share."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import TYPE_CHECKING

import msgspec

from ctxmode.agents import hosts

if TYPE_CHECKING:
    from ctxmode.workspace import Workspace


def workspace() -> "Workspace":
    """The workspace that a subcommand acts on."""
    return hosts.open_shell_workspace()


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_budget(parser: ArgumentParser) -> None:
    parser.add_argument("--budget", type=int, metavar="N", help="the most tokens to print (default: 1000)")


def add_terms(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-t",
        "--term",
        action="append",
        dest="terms",
        metavar="WORD",
        help="a guess at the answer's words; repeat it",
    )


def add_encoding(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--encoding", default="", metavar="CODEC", help="such as big5, when the guess is wrong"
    )


def pair(text: str) -> tuple[str, str]:
    """The type of an argument that is written KEY=VALUE."""
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode())


def print_text(text: str) -> None:
    """Print a text, and end its last line if it does not."""
    if text:
        print(text.removesuffix("\n"))
