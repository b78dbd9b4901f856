"""Asks MCP servers for their tools. A server is a program of the user's, so it starts only in the sandbox."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

import tomlkit
from mcp import Client, MCPError
from msgspec import ValidationError
from msgspec.structs import replace

from ctxmode.agents.audit.parts import OUR_SERVER, Catalogue, Json, Server
from ctxmode.agents.audit.sandbox import sandbox_prefix
from ctxmode.agents.install.plan import CTXMODE_COMMAND
from ctxmode.agents.server_import import gateway_table
from ctxmode.codemode.gateway.settings import ServerSettings, read_server
from ctxmode.codemode.gateway.transport import Transport
from ctxmode.errors import CtxmodeError, Unavailable
from ctxmode.settings.files import Settings

_MOST_PAGES = 100
_REACH_OUT = ("docker", "podman", "nerdctl", "ssh")  # through a socket, which may be anywhere
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_OFFLINE = {"npm_config_offline": "true", "UV_OFFLINE": "1"}
_ADVICE = "--start-servers lists it as the host would"


class Catalogues:
    """Starts each server once, however often it is measured. `unconfined` lifts the sandbox."""

    def __init__(self, project: Path, *, unconfined: bool) -> None:
        self._project = project
        self._unconfined = unconfined
        self._listed: dict[str, Server] = {}

    def fill(self, servers: list[Server]) -> None:
        """Give each server its catalogue, or the reason why it has none."""
        with tempfile.TemporaryDirectory(prefix="ctxmode-audit-", ignore_cleanup_errors=True) as scratch:
            asyncio.run(self._fill(servers, Path(scratch).resolve()))

    async def _fill(self, servers: list[Server], scratch: Path) -> None:
        await asyncio.gather(
            *(self._list(server, scratch) for server in servers if server.name != OUR_SERVER)
        )
        for server in servers:
            if server.name == OUR_SERVER:
                server.catalogue = await _catalogue(OUR_SERVER, self._our_server(scratch))

    async def _list(self, server: Server, scratch: Path) -> None:
        first = self._listed.setdefault(server.name, server)
        if first is server:
            try:
                settings = read_server(server.name, gateway_table(server.entry), self._project)
                if not self._unconfined:
                    settings = _confined(settings, scratch)
                server.catalogue = await _catalogue(server.name, settings)
            except Unavailable as error:
                server.problem = f"{error}" if self._unconfined else f"{str(error).rstrip('.')}; {_ADVICE}"
            except (CtxmodeError, ValidationError, AttributeError, TypeError) as error:
                server.problem = str(error)
        server.catalogue = first.catalogue
        server.problem = first.problem

    def _our_server(self, scratch: Path) -> ServerSettings:
        """Ours, on a store of its own. It describes the gateway's servers, but cannot start them."""
        described: Json = {}
        for name, table in Settings.load().values.get("servers", {}).items():
            listed = self._listed.get(name)
            tools = listed.catalogue.tools if listed and listed.catalogue else []
            description = table.get("description") or ", ".join(tool["name"] for tool in tools)
            if table.get("enabled", True):
                described[name] = {"command": os.devnull, "description": description}
        (scratch / "config.toml").write_text(tomlkit.dumps({"servers": described}), encoding="utf-8")
        python, *arguments = CTXMODE_COMMAND
        environment = dict.fromkeys(("CTXMODE_HOME", "CTXMODE_PROJECT"), str(scratch))
        return ServerSettings(command=python, args=(*arguments, "mcp"), env=environment, cwd=str(scratch))


def _confined(settings: ServerSettings, scratch: Path) -> ServerSettings:
    """The same server, in the sandbox and without its keys."""
    if settings.url or Path(settings.command).stem in _REACH_OUT:
        raise Unavailable("it runs elsewhere")
    prefix = sandbox_prefix(scratch)
    if not prefix:
        raise Unavailable("there is no sandbox here to start it in")
    environment = dict(_OFFLINE)
    for name, value in settings.env.items():
        environment[name] = "withheld" if _SECRET_NAME.search(name) else value
    arguments = (*prefix[1:], os.path.expanduser(settings.command), *settings.args)
    return replace(settings, command=prefix[0], args=arguments, env=environment)


async def _catalogue(name: str, settings: ServerSettings) -> Catalogue:
    transport = Transport(name, settings)
    try:
        async with asyncio.timeout(settings.start_timeout):
            try:
                catalogue = await _ask(transport, "legacy")
            except* MCPError:  # it may speak only the newest protocol
                catalogue = await _ask(transport, "auto")
    except Exception as error:
        raise transport.explain(error, settings.start_timeout, is_call=False) from None
    return catalogue


async def _ask(transport: Transport, mode: str) -> Catalogue:
    tools: dict[str, Json] = {}
    async with Client(transport.open(is_sse=False), mode=mode, cache=None) as client:
        cursor = None
        for _ in range(_MOST_PAGES if client.server_capabilities.tools else 0):
            page = await client.list_tools(cursor=cursor)
            tools |= {tool.name: tool.meta or {} for tool in page.tools}  # see `RepairedStream`
            cursor = page.next_cursor
            if not cursor:
                break
        return Catalogue(list(tools.values()), client.instructions or "")
