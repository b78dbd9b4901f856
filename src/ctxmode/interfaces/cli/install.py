"""Set up a coding agent: large results are sliced, and work survives compaction.

It shows what it changes, keeps your other settings and comments, and can be run again. For any other MCP
client it changes nothing, and prints what to paste.

examples:
  ctxmode install claude-code
  ctxmode install codex --project --dry-run
  ctxmode install vscode
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ctxmode.agents import hosts
from ctxmode.agents.install.installer import Installation
from ctxmode.agents.install.plan import server
from ctxmode.errors import BadInput
from ctxmode.settings import places

_ALIASES = {"claude": "claude-code", "gemini": "gemini-cli", "vs-code": "vscode", "other": "mcp"}
_CLIENTS = ("vscode", "pi", "dify", "mcp")


def configure(parser: ArgumentParser, names: tuple[str, ...] = (*hosts.NAMES, *_CLIENTS)) -> None:
    parser.add_argument("host", metavar="HOST", type=_full_name, choices=names, help=", ".join(names))
    parser.add_argument("--project", action="store_true", help="for this project only, not for the user")
    parser.add_argument("--dry-run", action="store_true", help="show the changes, and make none")


def _full_name(name: str) -> str:
    return _ALIASES.get(name, name)


def main(args: Namespace) -> None:
    if args.host in _CLIENTS:
        return print(_snippet(args.host))
    installation = opened(args)
    installation.install()
    finish(installation, args, "installed")
    for line in (*installation.plan.limits, *installation.plan.notes):
        print(line)


def opened(args: Namespace) -> Installation:
    project = Path(places.project_root()) if args.project else None
    if project == Path.home().resolve():
        raise BadInput("Your home folder is not a project. Leave out --project, or change folder.")
    return Installation(args.host, project)


def finish(installation: Installation, args: Namespace, done: str) -> None:
    if changes := installation.diff():
        print(changes)
    if not args.dry_run:
        installation.save()
    scope = installation.receipt.project or "this user"
    if not changes:
        print(f"Nothing to change: {args.host} is already {done} for {scope}.")
    elif args.dry_run:
        print("Dry run: nothing was changed.")
    else:
        print(f"{args.host}: {done} for {scope}. Restart it.")


def _snippet(client: str) -> str:
    if client == "dify":
        return (
            "Dify reaches MCP servers over HTTP. Run `ctxmode token create`, then `ctxmode serve`.\n"
            "Under Tools > MCP, add the address that `serve` prints, ending in /mcp, with this header:\n"
            "Authorization: Bearer TOKEN"
        )
    if client == "vscode":
        entry = {"type": "stdio", **server(), "cwd": "${workspaceFolder}"}
        return json.dumps({"servers": {"ctxmode": entry}}, indent=2)
    return json.dumps({"mcpServers": {"ctxmode": server()}}, indent=2)
