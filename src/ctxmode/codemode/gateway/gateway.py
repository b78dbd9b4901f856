"""All the upstream servers. One that is misconfigured, hangs or fails costs only its own tools."""

import atexit
import difflib
import time
from collections.abc import Awaitable, Iterable, Mapping
from typing import Any

from ctxmode.codemode.gateway.server import LOOP, PREFIX, Server, identifiers
from ctxmode.codemode.gateway.settings import read_server
from ctxmode.codemode.tools.tool import LONGEST_NAME, Caller, Tool
from ctxmode.errors import BadInput, CtxmodeError, NotFound
from ctxmode.workspace import Workspace

_PATIENCE_SECONDS = 10  # how long a look-up waits for servers to start
_RETRY_SECONDS = 30
_UNSAFE_IN_NAMESPACE = r"[\W_]+"  # a namespace holds no `__`, which is what ends it
_NO_SERVERS = "none; the user can add [servers.NAME] to config.toml"


class Gateway:
    """The servers of the given [servers.NAME] tables. Close it, to end those that it started."""

    def __init__(self, tables: Mapping[str, Any], workspace: Workspace) -> None:
        self.servers: dict[str, Server] = {}
        self.problems: dict[str, str] = {}
        """Why a server's tools are missing, by its name."""
        self._name_of_namespace: dict[str, str] = {}
        self._retry_after: dict[str, float] = {}

        for name, namespace in identifiers(tables, _UNSAFE_IN_NAMESPACE).items():
            table = tables[name]
            if isinstance(table, dict) and table.get("enabled") is False:
                continue
            self._name_of_namespace[namespace] = name
            try:
                settings = read_server(name, table, workspace.settings.project)
            except BadInput as error:
                self.problems[name] = str(error)
                continue
            records = workspace.store.records
            self.servers[name] = Server(name, namespace=namespace, settings=settings, records=records)
        if self.servers:
            atexit.register(self.close)  # a server that has hung would not notice its input closing

    def server(self, namespace: str) -> Server:
        """The server with this name or namespace, which may have the prefix."""
        bare = namespace.removeprefix(PREFIX)
        name = self._name_of_namespace.get(bare, bare)
        if name in self.servers:
            return self.servers[name]
        if name in self.problems:
            raise BadInput(self.problems[name])
        choices = ", ".join(PREFIX + known for known in self._name_of_namespace) or _NO_SERVERS
        raise NotFound(f"No server {namespace[:LONGEST_NAME]}. The servers are: {choices}.")

    def find(self, full_name: str, caller: Caller, *, live: bool) -> Tool:
        """The tool `mcp__SERVER__TOOL`, in either spelling of each part."""
        namespace, name = self._split(full_name.removeprefix(PREFIX))
        server = self.server(namespace)
        tool = server.find(name, caller, live=live)
        if tool:
            return tool
        name = name[:LONGEST_NAME]
        nearest = ", ".join(difflib.get_close_matches(name, server.tools or (), cutoff=0))
        raise NotFound(f"The server {server.name} has no tool {name}. Nearest: {nearest or 'none'}.")

    def tools(self, caller: Caller, namespace: str = "") -> list[Tool]:
        """The tools of one server, which must answer, or of all that do."""
        if namespace:
            servers = [self.server(namespace)]
            if servers[0].needs_listing:
                LOOP.run(servers[0].refresh(), caller)
        else:
            servers = list(self.servers.values())
            self.refresh([server for server in servers if self._is_due(server)], caller, _PATIENCE_SECONDS)

        tools: list[Tool] = []
        for server in servers:
            if server.is_current:
                self.problems.pop(server.name, None)
            tools += server.listed_tools
        return tools

    def refresh(self, servers: list[Server], caller: Caller, seconds: float | None = None) -> None:
        """Start the servers and list their tools, all at once. Each failure goes to `problems`."""
        if servers:
            LOOP.run(_gather(self._refresh_one(server, seconds) for server in servers), caller)

    def close(self) -> None:
        atexit.unregister(self.close)
        connections = [server.connection for server in self.servers.values() if server.connection]
        if connections:
            LOOP.run(_gather(connection.close() for connection in connections), Caller())

    def _split(self, name: str) -> tuple[str, str]:
        """A server's own name may hold `__`, so the longest known one wins."""
        spellings = [*self._name_of_namespace, *self._name_of_namespace.values()]
        matching = [spelling for spelling in spellings if name.startswith(f"{spelling}__")]
        namespace = max(matching, key=len, default=name.partition("__")[0])
        return namespace, name.removeprefix(namespace).removeprefix("__")

    def _is_due(self, server: Server) -> bool:
        """One that has never answered is not waited for at every look-up."""
        if not server.needs_listing:
            return False
        return bool(server.tools) or time.monotonic() > self._retry_after.get(server.name, 0)

    async def _refresh_one(self, server: Server, seconds: float | None) -> None:
        import asyncio

        try:
            await asyncio.wait_for(server.refresh(), seconds)
        except CtxmodeError as error:
            self.problems[server.name] = str(error)
        except TimeoutError:
            self.problems[server.name] = f"The server {server.name} has not answered yet."
        self._retry_after[server.name] = time.monotonic() + _RETRY_SECONDS


async def _gather(awaitables: Iterable[Awaitable[None]]) -> None:
    import asyncio

    await asyncio.gather(*awaitables)
