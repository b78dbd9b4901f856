"""An upstream server while it runs: its start, its calls, and its replacement. All on one event loop."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import Any

from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from ctxmode import __version__
from ctxmode.codemode.gateway.answers import plain_value
from ctxmode.codemode.gateway.settings import ServerSettings
from ctxmode.codemode.gateway.transport import LoginNeeded, SessionLost, Transport
from ctxmode.errors import CtxmodeError

_PROBE_SECONDS = 3

# Otherwise each stray line that a server prints becomes a traceback on stderr.
logging.getLogger("mcp.client").addHandler(logging.NullHandler())


class Connection:
    """Starts the server whenever it is needed, and tells `adopt` each catalogue that it lists."""

    def __init__(self, name: str, server: ServerSettings, adopt: Callable[[list[Any]], None]) -> None:
        self._name, self._server, self._adopt = name, server, adopt
        self._runs: list[_Run] = []
        """The last one is the current one, and the others are still ending."""
        self._listing: asyncio.Task[None] | None = None

    @property
    def is_current(self) -> bool:
        return bool((run := self._live) and not run.is_stale and self._listing is None)

    @property
    def has_changed(self) -> bool:
        return bool((run := self._live) and run.is_stale)

    @property
    def _live(self) -> "_Run | None":
        return next((run for run in self._runs[-1:] if run.is_alive), None)

    async def refresh(self) -> None:
        """Start it if need be, and list its tools. That goes on when the caller gives up waiting."""
        if self._listing is None:
            self._listing = asyncio.create_task(self._list())
            self._listing.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.shield(self._listing)

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        if self._listing or not self._live:
            await self.refresh()
        with suppress(SessionLost):
            return await self._runs[-1].call(name, arguments)
        await self.refresh()
        return await self._runs[-1].call(name, arguments)

    async def close(self) -> None:
        for run in self._runs:
            run.close()
        await asyncio.gather(*(run.task for run in self._runs), return_exceptions=True)

    async def _list(self) -> None:
        try:
            catalogue = None
            if run := self._live:
                # One that let a call time out, and cannot even list its tools when idle, has hung.
                is_suspect = run.has_timed_out and not run.calls_running
                with suppress(CtxmodeError):
                    catalogue = await run.list_tools(_PROBE_SECONDS if is_suspect else self._server.timeout)
            if catalogue is None:
                for old in self._runs:
                    if not old.calls_running:  # each must learn its own fate, to know if it may be repeated
                        old.close()
                run = _Run(self._name, self._server)
                self._runs = [*(old for old in self._runs if not old.task.done()), run]
                catalogue = await run.list_tools(self._server.start_timeout)
            await asyncio.to_thread(self._adopt, catalogue)
        finally:
            self._listing = None


class _Run:
    """One process or HTTP session."""

    def __init__(self, name: str, server: ServerSettings) -> None:
        self.is_stale = True
        """Whether its tools must be listed again: they changed, or it left a call unanswered."""
        self.has_timed_out, self.calls_running = False, 0
        self._server, self._transport = server, Transport(name, server)
        self._is_closed = self._is_spent = False
        self._opened: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self.task = asyncio.create_task(self._hold())

    @property
    def is_alive(self) -> bool:
        has_ended = (incoming := self._transport.incoming) and incoming.has_ended
        return not (self._is_closed or self._is_spent or has_ended or self.task.done())

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self.task.cancel()

    async def list_tools(self, seconds: float) -> list[dict[str, Any]]:
        self.is_stale = self.has_timed_out = False
        tools: dict[str, dict[str, Any]] = {}
        cursor, seen = None, set()
        try:
            async with asyncio.timeout(seconds):
                client = await asyncio.shield(self._opened)
                # Before this version, servers also end a list with an empty cursor.
                ends = (None,) if client.protocol_version >= "2026-07-28" else (None, "")
                while client.server_capabilities.tools is not None and cursor not in seen:
                    seen.update([cursor, *ends])
                    page = await client.list_tools(cursor=cursor)
                    tools |= {tool.name: tool.meta or {} for tool in page.tools}  # see `Mended`
                    cursor = page.next_cursor
        except Exception as error:
            failure = self._transport.explain(error, seconds, "start_timeout")
            self.close()
            raise failure from None
        if client.server_info and client.server_info.name == "ctxmode":
            tools.pop("codemode", None)  # a script cannot start another
        return list(tools.values())

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        seconds = self._server.timeout

        async def extend(*_: object, **__: object) -> None:
            """A server that reports progress has not hung. The script's own limit still holds."""
            with suppress(RuntimeError):  # the call is over
                limit.reschedule(asyncio.get_running_loop().time() + seconds)

        self.calls_running += 1
        try:
            async with asyncio.timeout(seconds) as limit:
                result = await self._opened.result().call_tool(name, arguments, progress_callback=extend)
        except asyncio.CancelledError:
            self.is_stale = True
            raise
        except Exception as error:
            self.is_stale = True
            self.has_timed_out |= isinstance(error, TimeoutError)
            failure = self._transport.explain(error, seconds, "timeout")
            self._is_spent |= isinstance(failure, SessionLost | LoginNeeded)
            raise failure from None
        finally:
            self.calls_running -= 1
            if not (self.is_alive or self.calls_running):
                self.close()
        return plain_value(result)

    async def _hold(self) -> None:
        """The SDK's client must be opened and closed by one task."""
        try:
            async with AsyncExitStack() as stack:
                client, changes = await self._open(stack), None
                if (offered := client.server_capabilities.tools) and offered.list_changed:
                    # Since protocol 2026-07-28 changes are sent only on request; before, there is no asking.
                    with suppress(Exception):
                        async with asyncio.timeout(2):
                            changes = await stack.enter_async_context(client.listen(tools_list_changed=True))
                self._opened.set_result(client)
                if changes:
                    with suppress(Exception):
                        async for _ in changes:
                            self.is_stale = True
                await asyncio.Event().wait()
        except (Exception, asyncio.CancelledError) as error:
            if not self._opened.done():
                self._opened.set_exception(error if isinstance(error, Exception) else EOFError("closed"))
                self._opened.exception()  # nobody may be waiting any more

    async def _open(self, stack: AsyncExitStack) -> Client:
        async def opened(mode: str, *, is_sse: bool = False) -> Client:
            client = Client(
                self._transport.open(is_sse=is_sse),
                mode=mode,
                client_info=types.Implementation(name="ctxmode", version=__version__),
                message_handler=self._hear,
                validate_tool_results=False,
                cache=None,
            )
            return await stack.enter_async_context(client)

        if self._server.command:
            # Older programs exit, or say nothing, when their first message is the newest protocol's probe.
            try:
                return await opened("legacy")
            except* ConnectionClosedError:
                raise
            except* MCPError:
                pass
        try:
            return await opened("auto")
        except Exception:
            if self._transport.status in (400, 404, 405):  # how a server on the older SSE transport refuses
                with suppress(Exception):
                    return await opened("legacy", is_sse=True)
            raise

    async def _hear(self, message: object) -> None:
        self.is_stale |= isinstance(message, types.ToolListChangedNotification)
