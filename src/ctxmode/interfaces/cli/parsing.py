"""Finds the subcommand, loads only its module, and turns expected errors into one line."""

import argparse
import os
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import pairwise
from typing import Protocol

from ctxmode import __version__
from ctxmode.agents import hosts
from ctxmode.errors import CtxmodeError, Unavailable

# Each subcommand's place, as `module` or `module:Class`, and its summary.
COMMANDS = {
    "slice": ("slice", "cut a file, URL, handle or standard input to a token budget"),
    "run": ("run", "run a command, keep its output, and show what matters"),
    "cat": ("storage:Cat", "print a source's stored bytes"),
    "add": ("storage:Add", "keep files, folders and URLs for search"),
    "search": ("search", "search what is kept"),
    "eval": ("evaluate", "score your own questions against the workspace"),
    "remove": ("storage:Remove", "delete sources, every version of them"),
    "modes": ("slice:Modes", "list the modes"),
    "script": ("script", "run a codemode script"),
    "mcp": ("mcp", "serve MCP on standard input and output"),
    "servers": ("servers", "list, import and log in to upstream MCP servers"),
    "install": ("setup:Install", "set up a coding agent"),
    "uninstall": ("setup:Uninstall", "undo `install`"),
    "doctor": ("setup:Doctor", "check the set-up, and say how to mend it"),
    "memory": ("memory", "keep, list and forget facts across sessions"),
    "bill": ("bill", "show where a coding agent's money goes, and what would save most"),
    "stats": ("stats", "show the tokens saved"),
    "audit": ("audit", "shrink what an agent sends before you say a word"),
    "context": ("context", "switch between named workspaces"),
    "trust": ("setup:Trust", "approve this project's ctxmode.toml"),
    "proxy": ("proxy", "keep an app's conversations inside a budget"),
    "window": ("window", "retire a coding agent's history, for a host's plug-in"),
    "compare": ("compare", "replay a chat under every window mode"),
    "serve": ("serve", "serve REST, MCP and gRPC"),
    "token": ("token", "create, list and revoke the service's tokens"),
    "blame": ("blame", "show who set each field of a context envelope"),
    "ui": ("ui", "open the inspector"),
    "sync": ("storage:Sync", "index the rows of your own databases"),
    "export": ("storage:Export", "back a workspace up to one file"),
    "import": ("storage:Import", "load an export into a workspace"),
    "gc": ("storage:Gc", "apply retention and give space back"),
    "completion": ("setup:Completion", "print a shell's completion script"),
}

# A shell's exit codes for SIGINT and SIGPIPE.
_INTERRUPTED = 130
_BROKEN_PIPE = 141


class Subcommand(Protocol):
    """A module, or for a small subcommand, a class's instance. Its docstring is its --help."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        """Add its arguments."""

    def main(self, args: argparse.Namespace) -> int | None:
        """Run it. None stands for the exit code 0."""


def dispatch(arguments: list[str]) -> int:
    """Run a subcommand, and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        # Windows would write each \n as \r\n, and so a patch's \r\n as \r\r\n.
        stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")  # type: ignore[union-attr]
    try:
        command = _command_in(arguments)
        parser = build_parser([command], alone=command in COMMANDS and command == arguments[0])
        args = parser.parse_args(arguments or ["--help"])
        if "named_context" in args:
            os.environ["CTXMODE_CONTEXT"] = args.named_context
        status = _load(args.subcommand).main(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's exit would flush again
        return _BROKEN_PIPE
    except (CtxmodeError, OSError) as error:
        _print_error(error)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status or 0


def all_commands() -> list[str]:
    return [*COMMANDS, *_mode_commands()]


def build_parser(configured: list[str], *, alone: bool = False) -> argparse.ArgumentParser:
    """The parser, with the options of the named subcommands. Unless they stand `alone`, it lists the rest."""
    parser = argparse.ArgumentParser(
        prog="ctxmode",
        description="Keep everything, send only what matters.",
        allow_abbrev=False,  # `_command_in` has to know `--context` when it sees it
    )
    parser.add_argument("--version", action="version", version=f"ctxmode {__version__}")
    subparsers = parser.add_subparsers(dest="subcommand", metavar="COMMAND", required=True)
    summaries = {name: summary for name, (_, summary) in COMMANDS.items() if name in configured or not alone}
    if not set(configured) <= COMMANDS.keys():
        for name, module in _mode_commands().items():
            summaries[name] = import_module(module).SUMMARY
    for name, summary in summaries.items():
        subparser = subparsers.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if name in configured:
            command = _load(name)
            subparser.description = _help_text(command)
            command.configure(subparser)
    for each in with_subparsers(parser):
        each.add_argument(
            "--context",
            dest="named_context",
            metavar="NAME",
            default=argparse.SUPPRESS,
            help="use a named context",
        )
    return parser


def with_subparsers(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    """A parser, and all those under it."""
    yield parser
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for subparser in dict.fromkeys(action.choices.values()):  # an alias repeats a parser
                yield from with_subparsers(subparser)


def _command_in(arguments: list[str]) -> str:
    for previous, word in pairwise(["", *arguments]):
        if previous != "--context" and not word.startswith("-"):
            return word
    return ""


def _load(name: str) -> Subcommand:
    place = f"{__package__}.{COMMANDS[name][0]}" if name in COMMANDS else _mode_commands()[name]
    module_name, _, class_name = place.partition(":")
    module = import_module(module_name)
    command: Subcommand = getattr(module, class_name)() if class_name else module
    return command


@cache
def _mode_commands() -> dict[str, str]:
    """The modules of the subcommands that modes bring. Loading every mode is slow, so few callers ask."""
    from ctxmode.modes.registry import Registry
    from ctxmode.settings.files import Settings

    modules: dict[str, str] = {}
    for mode in Registry(Settings()):
        modules.update(mode.commands)
    return modules


def _help_text(command: Subcommand) -> str:
    from textwrap import dedent

    first_line, newline, rest = (command.__doc__ or "").partition("\n")
    return first_line + newline + dedent(rest)


def _print_error(error: CtxmodeError | OSError) -> None:
    reason = str(error)
    if isinstance(error, OSError) and error.strerror:
        reason = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    print(f"ctxmode: {reason}", file=sys.stderr)
    if isinstance(error, Unavailable) and "Cannot write" in reason and hosts.running():
        print("In an agent's sandbox, use ctxmode's MCP tools, which run outside it.", file=sys.stderr)
