"""An upstream server over its whole life: its cached catalogue, its start on first use, and its restarts."""

import hashlib
import re
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from ctxmode.errors import Denied, Unavailable
from ctxmode.store.records import Records, Write
from ctxmode.toolsets import loop
from ctxmode.toolsets.tool import Caller, SessionLost, Tool
from ctxmode.toolsets.upstream.settings import ServerSettings

if TYPE_CHECKING:
    import asyncio

    from ctxmode.toolsets.upstream.connection import Connection

_CACHE_SECONDS = 7 * 86400
_PROBE_SECONDS = 3
LOOP = "gateway"


def identifiers(names: Iterable[str], unsafe: str = r"\W") -> dict[str, str]:
    """A distinct identifier for each name. Where two would collide, one that had to change gains a digest."""
    plain = {name: re.sub(unsafe, "_", name) for name in names}
    counts = Counter(plain.values())
    return {
        name: own if own == name or counts[own] == 1 else f"{own}_{_digest(name.encode())[:6]}"
        for name, own in plain.items()
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Server:
    def __init__(self, name: str, namespace: str, settings: ServerSettings, records: Records) -> None:
        self.name, self.namespace, self.settings = name, namespace, settings
        self.tools: dict[str, Tool] | None = None
        """By identifier, without those that are denied; None until a catalogue is known."""
        self._records = records
        launch = (settings.command, settings.args, settings.env, settings.cwd, settings.url, settings.headers)
        self._key = _digest(msgspec.json.encode(launch))
        self._catalogue: list[dict[str, Any]] | None = None
        self._by_any_name: dict[str, Tool | None] = {}
        self._connection: Connection | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._listing: asyncio.Task[None] | None = None
        if cached := records.get("catalogues", self._key):
            self._adopt(msgspec.json.decode(cached.value))

    @property
    def is_current(self) -> bool:
        running = self._connection
        return bool(running and running.is_alive and not running.is_stale and self._listing is None)

    @property
    def was_started(self) -> bool:
        return bool(self._tasks or self._listing)

    @property
    def has_changed(self) -> bool:
        return bool(self._connection and self._connection.is_alive and self._connection.is_stale)

    def find(self, name: str, caller: Caller, *, live: bool) -> Tool | None:
        is_known = name in self._by_any_name
        if not is_known or self.has_changed or (live and self._by_any_name[name] and not self.is_current):
            loop.wait(LOOP, self.refresh(), caller)
        if name in self._by_any_name and self._by_any_name[name] is None:
            raise Denied(f"The user's rules deny {name}: see `deny` and `only` under [servers.{self.name}].")
        return self._by_any_name.get(name)

    async def refresh(self) -> None:
        """Start it if need be, and list its tools. That goes on when the caller gives up waiting."""
        import asyncio

        if self._listing is None:
            self._listing = asyncio.create_task(self._list())
            self._listing.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.shield(self._listing)

    async def close(self) -> None:
        if self._connection:
            self._connection.close()
        await loop.together(task for task in self._tasks if not task.done())

    async def _list(self) -> None:
        import asyncio

        from ctxmode.toolsets.upstream.connection import Connection

        try:
            catalogue, running = None, self._connection
            if running and running.is_alive:
                # One that is idle and cannot even list its tools has hung, and is replaced.
                with suppress(Unavailable):
                    catalogue = await running.list_tools(
                        self.settings.timeout if running.calls_running else _PROBE_SECONDS
                    )
            if catalogue is None:
                if running:
                    running.close()
                self._connection = running = Connection(self.name, self.settings)
                self._tasks = {task for task in self._tasks if not task.done()} | {running.task}
                catalogue = await running.list_tools(self.settings.start_timeout)
            if catalogue != self._catalogue:
                self._adopt(catalogue)
                write = Write(
                    "catalogues",
                    self._key,
                    msgspec.json.encode(catalogue),
                    expires=time.time() + _CACHE_SECONDS,
                )
                await asyncio.to_thread(self._records.put, write)
        finally:
            self._listing = None

    def _adopt(self, catalogue: list[dict[str, Any]]) -> None:
        own_names = identifiers(listed["name"] for listed in catalogue)
        tools, by_any_name = {}, dict[str, Tool | None]()
        for listed in catalogue:
            original = listed["name"]
            names = (original, own_names[original], f"mcp__{self.namespace}__{own_names[original]}")
            read_only = listed.get("annotations", {}).get("readOnlyHint") is True
            tool = Tool(
                names[2],
                listed.get("description") or listed.get("title", ""),
                partial(self._call, original),
                listed.get("inputSchema", {}),
                listed.get("outputSchema") or {"type": "string"},
                read_only,
                not read_only and not self.settings.allows(original, names[2]),
                self.name,
                (f"mcp__{self.name}__{original}", f"mcp__{self.namespace}__{original}"),
            )
            is_denied = self.settings.denies(*names)
            by_any_name |= dict.fromkeys(names[:2], None if is_denied else tool)
            if not is_denied:
                tools[names[1]] = tool
        self._catalogue, self.tools, self._by_any_name = catalogue, tools, by_any_name

    def _call(self, name: str, arguments: dict[str, Any], caller: Caller) -> Any:
        return loop.wait(LOOP, self._send(name, arguments), caller)

    async def _send(self, name: str, arguments: dict[str, Any], may_repeat: bool = True) -> Any:
        if self._listing or not (self._connection and self._connection.is_alive):
            await self.refresh()
        assert self._connection
        try:
            return await self._connection.call(name, arguments)
        except SessionLost:
            if not may_repeat:
                raise
            return await self._send(name, arguments, may_repeat=False)
