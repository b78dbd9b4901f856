"""List, import and log in to the MCP servers that scripts can call.

examples:
  ctxmode servers                  start each one, and refresh its catalogue
  ctxmode servers tools git
  ctxmode servers import claude    or codex, cursor, gemini, opencode, vscode, claude-desktop, or a file
  ctxmode servers login notion
"""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from typing import Any

from ctxmode.codemode.gateway.gateway import Gateway
from ctxmode.codemode.gateway.server import PREFIX, Server
from ctxmode.codemode.tools.tool import Caller
from ctxmode.codemode.tools.typescript import declare
from ctxmode.errors import BadInput
from ctxmode.interfaces.cli import common


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action", nargs="?", default="list", choices=("list", "tools", "import", "login", "logout")
    )
    parser.add_argument("name", nargs="?", metavar="NAME", help="a server; for import, a host or a file")
    common.add_json(parser)


def main(args: Namespace) -> int:
    if args.action != "list" and not args.name:
        raise BadInput(f"`servers {args.action}` needs a name. See: ctxmode servers --help")
    with common.workspace() as workspace:
        if args.action == "import":
            from ctxmode.agents.server_import import import_servers

            print(*import_servers(args.name, workspace.settings.project), sep="\n")
            return 0
        tables = workspace.settings.section("servers", dict[str, Any])
        with closing(Gateway(tables, workspace)) as gateway:
            return _run_action(gateway, args)


def _run_action(gateway: Gateway, args: Namespace) -> int:
    from ctxmode.codemode.gateway.login import log_in, log_out

    servers = [gateway.server(args.name)] if args.name else list(gateway.servers.values())
    if args.action == "logout":
        log_out(servers[0].name, servers[0].settings)
        return 0
    if args.action == "login":
        log_in(servers[0].name, servers[0].settings)

    gateway.refresh(servers, Caller())
    problems = gateway.problems
    if args.name:
        problems = {name: problem for name, problem in problems.items() if name == servers[0].name}
    working = [server for server in servers if server.name not in problems]

    if args.action == "tools" and working:
        print(*map(declare, working[0].listed_tools), sep="\n\n")
    elif args.json:
        _print_json(working, problems)
    else:
        _print_list(working, problems)
    return 1 if problems else 0


def _print_json(servers: list[Server], problems: dict[str, str]) -> None:
    entries: list[dict[str, object]] = []
    for server in servers:
        entries.append({"name": server.name, "tools": [tool.name for tool in server.listed_tools]})
    for name, problem in problems.items():
        entries.append({"name": name, "error": problem})
    common.print_json(entries)


def _print_list(servers: list[Server], problems: dict[str, str]) -> None:
    for server in servers:
        tools = server.listed_tools
        guarded = sum(tool.needs_approval for tool in tools)
        print(
            f"{server.name}: {len(tools)} tools as {PREFIX}{server.namespace}__…, {guarded} needing approval"
        )
    for name, problem in problems.items():
        print(f"{name}: {problem}")
    if not servers and not problems:
        print("No servers. Add [servers.NAME] to config.toml, or run: ctxmode servers import HOST")
