"""All the upstream servers. One that is misconfigured, hangs or fails costs only its own tools."""

import atexit
import difflib
import time
from collections.abc import Awaitable, Iterable, Mapping
from typing import Any

from ctxmode.codemode.gateway.server import LOOP, PREFIX, Server, identifiers
from ctxmode.codemode.gateway.settings import read_server
from ctxmode.codemode.tools import loop
from ctxmode.codemode.tools.tool import Caller, Tool
from ctxmode.errors import BadInput, CtxmodeError, NotFound
from ctxmode.workspace import Workspace

_PATIENCE_SECONDS = 10  # how long a look-up waits for servers to start
_RETRY_SECONDS = 30
_NO_SERVERS = "none; the user can add [servers.NAME] to config.toml"


class Gateway:
    def __init__(self, tables: Mapping[str, Any], workspace: Workspace) -> None:
        self.servers: dict[str, Server] = {}
        self.problems: dict[str, str] = {}
        """Why a server's tools are missing, by its name."""
        self._names: dict[str, str] = {}
        self._tried: dict[str, float] = {}
        # A namespace holds no `__`, which is what ends it.
        for name, namespace in identifiers(tables, r"[\W_]+").items():
            if isinstance(tables[name], dict) and tables[name].get("enabled") is False:
                continue
            self._names[namespace] = name
            try:
                settings = read_server(name, tables[name], workspace.settings.project)
                self.servers[name] = Server(name, namespace, settings, workspace.store.records)
            except BadInput as error:
                self.problems[name] = str(error)
        if self.servers:
            atexit.register(self.close)  # a server that has hung would not notice its input closing

    def server(self, namespace: str) -> Server:
        name = self._names.get(namespace.removeprefix(PREFIX), namespace.removeprefix(PREFIX))
        if name in self.servers:
            return self.servers[name]
        if name in self.problems:
            raise BadInput(self.problems[name])
        known = ", ".join(PREFIX + own for own in self._names) or _NO_SERVERS
        raise NotFound(f"No server {namespace[:80]}. The servers are: {known}.")

    def find(self, name: str, caller: Caller, *, live: bool) -> Tool:
        rest = name.removeprefix(PREFIX)
        starts = [own for own in (*self._names, *self._names.values()) if rest.startswith(f"{own}__")]
        namespace = max(starts, key=len, default=rest.partition("__")[0])
        server, own = self.server(namespace), rest[len(namespace) + 2 :]
        if found := server.find(own, caller, live=live):
            return found
        near = ", ".join(difflib.get_close_matches(own[:200], server.tools or (), 3, 0))
        raise NotFound(f"The server {server.name} has no tool {own[:200]}. Nearest: {near or 'none'}.")

    def tools(self, caller: Caller, namespace: str = "") -> list[Tool]:
        """The tools of one server, which must answer, or of all that do."""
        servers = [self.server(namespace)] if namespace else list(self.servers.values())
        waiting = [server for server in servers if server.tools is None or server.has_changed]
        if waiting and namespace:
            loop.wait(LOOP, waiting[0].refresh(), caller)
        elif due := [one for one in waiting if one.tools or time.monotonic() > self._tried.get(one.name, 0)]:
            self.refresh(due, caller, _PATIENCE_SECONDS)
        for server in servers:
            if server.is_current:
                self.problems.pop(server.name, None)
        return [tool for server in servers for tool in (server.tools or {}).values()]

    def refresh(self, servers: list[Server], caller: Caller, seconds: float | None = None) -> None:
        import asyncio

        async def one(server: Server) -> None:
            try:
                await asyncio.wait_for(server.refresh(), seconds)
            except CtxmodeError as error:
                self.problems[server.name] = str(error)
            except TimeoutError:
                self.problems[server.name] = f"The server {server.name} has not answered yet."
            self._tried[server.name] = time.monotonic() + _RETRY_SECONDS

        loop.wait(LOOP, _together(map(one, servers)), caller)

    def close(self) -> None:
        atexit.unregister(self.close)
        if started := [server.connection for server in self.servers.values() if server.connection]:
            loop.wait(LOOP, _together(connection.close() for connection in started), Caller())


async def _together(works: Iterable[Awaitable[None]]) -> None:
    import asyncio

    await asyncio.gather(*works)
