"""Finds the subcommand, loads only its module, and turns expected errors into one line."""

import argparse
import os
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import pairwise
from types import ModuleType
from typing import Any

from ctxmode import __version__
from ctxmode.agents import hosts
from ctxmode.errors import CtxmodeError, Unavailable

COMMANDS = {
    "slice": "cut a file, URL, handle or standard input to a token budget",
    "run": "run a command, keep its output, and show what matters",
    "cat": "print a source's stored bytes",
    "add": "keep files, folders and URLs for search",
    "search": "search what is kept",
    "remove": "delete sources, every version of them",
    "modes": "list the modes",
    "script": "run a codemode script",
    "mcp": "serve MCP on standard input and output",
    "servers": "list, import and log in to upstream MCP servers",
    "install": "set up a coding agent",
    "uninstall": "undo `install`",
    "doctor": "check the set-up, and say how to mend it",
    "memory": "keep, list and forget facts across sessions",
    "stats": "show the tokens saved",
    "context": "switch between named workspaces",
    "trust": "approve this project's ctxmode.toml",
    "proxy": "keep an app's conversations inside a budget",
    "compare": "replay a chat under every window mode",
    "serve": "serve REST, MCP and gRPC",
    "token": "create, list and revoke the service's tokens",
    "blame": "show who set each field of a context envelope",
    "ui": "open the inspector",
    "sync": "index the rows of your own databases",
    "export": "back a workspace up to one file",
    "import": "load an export into a workspace",
    "gc": "apply retention and give space back",
    "completion": "print a shell's completion script",
}


@cache
def _mode_commands() -> dict[str, ModuleType]:
    """The subcommands that modes bring. Loading every mode is slow, so only they and --help ask."""
    from ctxmode.modes.registry import Registry
    from ctxmode.settings.files import Settings

    modules = {}
    for mode in Registry(Settings()):
        for name, module in mode.commands.items():
            modules[name] = import_module(module)
    return modules


def all_commands() -> list[str]:
    return [*COMMANDS, *_mode_commands()]


def _module(command: str) -> ModuleType:
    if command not in COMMANDS:
        return _mode_commands()[command]
    return import_module(f"{__package__}.{'import_' if command == 'import' else command}")


def build_parser(configured: list[str]) -> argparse.ArgumentParser:
    """The parser, with the options of the named subcommands."""
    parser = argparse.ArgumentParser(prog="ctxmode", description="Keep everything, send only what matters.")
    parser.allow_abbrev = False  # `dispatch` has to know `--context` to find the subcommand
    parser.add_argument("--version", action="version", version=f"ctxmode {__version__}")
    commands = parser.add_subparsers(dest="subcommand", metavar="COMMAND", required=True)
    summaries = dict(COMMANDS)
    if not set(configured) <= COMMANDS.keys():
        summaries |= {name: module.SUMMARY for name, module in _mode_commands().items()}
    for name, summary in summaries.items():
        own = commands.add_parser(name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter)
        if name in configured:
            own.description = _module(name).__doc__
            _module(name).configure(own)
    shared: dict[str, Any] = {"dest": "named_context", "metavar": "NAME", "default": argparse.SUPPRESS}
    for one in with_subcommands(parser):
        one.add_argument("--context", help="use a named context", **shared)
    return parser


def with_subcommands(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    yield parser
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for inner in dict.fromkeys(action.choices.values()):  # an alias repeats a parser
                yield from with_subcommands(inner)


def dispatch(arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        words = (word for before, word in pairwise(["", *arguments]) if before != "--context")
        command = next((word for word in words if not word.startswith("-")), "")
        args = build_parser([command]).parse_args(arguments or ["--help"])
        if "named_context" in args:
            os.environ["CTXMODE_CONTEXT"] = args.named_context
        status = int(_module(args.subcommand).main(args) or 0)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CtxmodeError, OSError) as error:
        reason = str(error)
        if isinstance(error, OSError) and error.strerror:
            reason = ": ".join(map(str, filter(None, (error.filename, error.strerror))))
        print(f"ctxmode: {reason}", file=sys.stderr)
        if isinstance(error, Unavailable) and "Cannot write" in str(error) and hosts.running():
            print("In an agent's sandbox, use ctxmode's MCP tools, which run outside it.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
