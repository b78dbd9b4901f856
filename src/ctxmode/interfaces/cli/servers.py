"""List, import and log in to the MCP servers that scripts can call.

examples:
  ctxmode servers                  start each one, and refresh its catalogue
  ctxmode servers tools git
  ctxmode servers import claude    or codex, cursor, gemini, opencode, vscode, claude-desktop, or a file
  ctxmode servers login notion
"""

import asyncio
from argparse import ArgumentParser, Namespace
from contextlib import closing
from typing import Any

from ctxmode.codemode.gateway.gateway import Gateway
from ctxmode.codemode.gateway.server import PREFIX, Server
from ctxmode.codemode.tools.tool import Caller
from ctxmode.codemode.tools.typescript import declare
from ctxmode.errors import BadInput, Unavailable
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
            from ctxmode.interfaces.mcp.importing import import_servers

            print(*import_servers(args.name, workspace.settings.project), sep="\n")
            return 0
        with closing(Gateway(workspace.settings.section("servers", dict[str, Any]), workspace)) as gateway:
            servers = [gateway.server(args.name)] if args.name else list(gateway.servers.values())
            if args.action in ("login", "logout"):
                _sign(servers[0], args.action)
                if args.action == "logout":
                    return 0
            gateway.refresh(servers, Caller())
            names = [servers[0].name] if args.name else list(gateway.problems)
            problems = {name: gateway.problems[name] for name in names if name in gateway.problems}
            if args.action == "tools" and not problems:
                print(*map(declare, gateway.tools(Caller(), args.name)), sep="\n\n")
            else:
                _print_list([one for one in servers if one.name not in problems], problems, args.json)
            return 1 if problems else 0


def _print_list(servers: list[Server], problems: dict[str, str], as_json: bool) -> None:
    if as_json:
        working = [
            {"name": one.name, "tools": [tool.name for tool in (one.tools or {}).values()]} for one in servers
        ]
        common.print_json([*working, *({"name": name, "error": why} for name, why in problems.items())])
        return
    for server in servers:
        tools = (server.tools or {}).values()
        asking = sum(tool.needs_approval for tool in tools)
        print(
            f"{server.name}: {len(tools)} tools as {PREFIX}{server.namespace}__…, {asking} needing approval"
        )
    for name, why in problems.items():
        print(f"{name}: {why}")
    if not (servers or problems):
        print("No servers. Add [servers.NAME] to config.toml, or run: ctxmode servers import HOST")


def _sign(server: Server, action: str) -> None:
    from mcp.client.oauth import OAuthError, PreRegistrationRequiredError

    from ctxmode.codemode.gateway.login import user_auth

    if not server.settings.url:
        raise BadInput(f"{server.name} is a program, and has no login. Give it keys in `env`.")
    try:
        auth = user_auth(server.settings, may_open_browser=True)
        asyncio.run(auth.authorize() if action == "login" else auth.delete_tokens())
    except PreRegistrationRequiredError as error:
        raise Unavailable(
            f"{server.name} does not register clients itself. Register one that redirects to "
            f"{error.redirect_uri}, and set its `client_id`, with `issuer` {error.issuer}."
        ) from None
    except (OAuthError, ValueError) as error:
        raise Unavailable(f"The {action} for {server.name} failed: {error}") from None
