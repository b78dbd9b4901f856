"""An upstream server while it runs: its start, its calls, and its replacement. All on one event loop."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from http import HTTPStatus
from typing import Any

from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from ctxmode import __version__
from ctxmode.codemode.gateway.results import plain_value
from ctxmode.codemode.gateway.settings import ServerSettings
from ctxmode.codemode.gateway.transport import Forgotten, LoginNeeded, Transport
from ctxmode.errors import CtxmodeError

Catalogue = list[dict[str, Any]]
"""A server's tools, as it lists them."""

_PROBE_SECONDS = 3
_SUBSCRIBE_SECONDS = 2
_STRICT_CURSORS_SINCE = "2026-07-28"  # before this protocol, servers also end a list with an empty cursor
_SSE_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED)

# Otherwise each stray line that a server prints becomes a traceback on stderr.
logging.getLogger("mcp.client").addHandler(logging.NullHandler())


class Connection:
    """Starts the server whenever it is needed, and gives `on_catalogue` each catalogue that it lists."""

    def __init__(
        self, name: str, settings: ServerSettings, on_catalogue: Callable[[Catalogue], None]
    ) -> None:
        self._name = name
        self._settings = settings
        self._on_catalogue = on_catalogue
        self._instances: list[_Instance] = []  # the last is the current one, and the others are still ending
        self._listing: asyncio.Task[None] | None = None

    @property
    def is_current(self) -> bool:
        """Whether it runs, and its last catalogue still holds."""
        instance = self._live_instance()
        return instance is not None and not instance.is_stale and self._listing is None

    @property
    def has_changed(self) -> bool:
        """Whether it runs, and its tools must be listed again."""
        instance = self._live_instance()
        return instance is not None and instance.is_stale

    async def refresh(self) -> None:
        """Start it if need be, and list its tools. That goes on when the caller gives up waiting."""
        if self._listing is None:
            self._listing = asyncio.create_task(self._list())
            self._listing.add_done_callback(_mark_error_as_seen)
        await asyncio.shield(self._listing)

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        """Call a tool. The call is repeated only when the server says that it did not run it."""
        if self._listing or not self._live_instance():
            await self.refresh()
        with suppress(Forgotten):
            return await self._instances[-1].call(name, arguments)
        await self.refresh()
        return await self._instances[-1].call(name, arguments)

    async def close(self) -> None:
        for instance in self._instances:
            instance.close()
        await asyncio.gather(*(instance.task for instance in self._instances), return_exceptions=True)

    def _live_instance(self) -> "_Instance | None":
        instances = self._instances
        if instances and instances[-1].is_alive:
            return instances[-1]
        return None

    async def _list(self) -> None:
        try:
            catalogue = await self._list_from_live_instance()
            if catalogue is None:
                catalogue = await self._start_instance().list_tools(self._settings.start_timeout)
            await asyncio.to_thread(self._on_catalogue, catalogue)
        finally:
            self._listing = None

    async def _list_from_live_instance(self) -> Catalogue | None:
        instance = self._live_instance()
        if instance is None:
            return None
        # One that let a call time out, and cannot even list its tools when idle, has hung.
        may_have_hung = instance.has_timed_out and not instance.calls_running
        try:
            return await instance.list_tools(_PROBE_SECONDS if may_have_hung else self._settings.timeout)
        except CtxmodeError:
            return None

    def _start_instance(self) -> "_Instance":
        for old in self._instances:
            if not old.calls_running:  # each call must learn its own fate, to know if it may be repeated
                old.close()
        still_ending = [old for old in self._instances if not old.task.done()]
        instance = _Instance(self._name, self._settings)
        self._instances = [*still_ending, instance]
        return instance


class _Instance:
    """One process of a server, or one stretch of talking to it over HTTP."""

    def __init__(self, name: str, settings: ServerSettings) -> None:
        self.is_stale = True
        """Whether its tools must be listed again: they changed, or it left a call unanswered."""
        self.has_timed_out = False
        self.calls_running = 0
        self._settings = settings
        self._transport = Transport(name, settings)
        self._is_closed = False
        self._is_rejected = False  # the server no longer knows us, or wants a login
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self.task = asyncio.create_task(self._hold_open())

    @property
    def is_alive(self) -> bool:
        return not (self._is_closed or self._is_rejected or self._transport.has_ended or self.task.done())

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self.task.cancel()

    async def list_tools(self, seconds: float) -> Catalogue:
        self.is_stale = False
        self.has_timed_out = False
        try:
            async with asyncio.timeout(seconds):
                client = await asyncio.shield(self._client)
                tools = await _list_all_pages(client)
        except Exception as error:
            failure = self._transport.explain(error, seconds, is_call=False)
            self.close()
            raise failure from None
        if client.server_info and client.server_info.name == "ctxmode":
            tools.pop("codemode", None)  # a script cannot start another
        return list(tools.values())

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        seconds = self._settings.timeout

        async def extend_deadline(*_: object, **__: object) -> None:
            """A server that reports progress has not hung. The script's own limit still holds."""
            with suppress(RuntimeError):  # the call is over
                deadline.reschedule(asyncio.get_running_loop().time() + seconds)

        self.calls_running += 1
        try:
            async with asyncio.timeout(seconds) as deadline:
                client = self._client.result()
                result = await client.call_tool(name, arguments, progress_callback=extend_deadline)
        except asyncio.CancelledError:
            self.is_stale = True
            raise
        except Exception as error:
            self.is_stale = True
            if isinstance(error, TimeoutError):
                self.has_timed_out = True
            failure = self._transport.explain(error, seconds, is_call=True)
            if isinstance(failure, Forgotten | LoginNeeded):
                self._is_rejected = True
            raise failure from None
        finally:
            self.calls_running -= 1
            if not self.is_alive and not self.calls_running:
                self.close()
        return plain_value(result)

    async def _hold_open(self) -> None:
        """The SDK's client must be opened and closed by one task."""
        try:
            async with AsyncExitStack() as stack:
                client = await self._open(stack)
                changes = await _subscribe_to_changes(client, stack)
                self._client.set_result(client)
                if changes:
                    with suppress(Exception):
                        async for _ in changes:
                            self.is_stale = True
                await asyncio.Event().wait()  # until `close`
        except asyncio.CancelledError:
            self._fail_to_open(EOFError("closed"))
        except Exception as error:
            self._fail_to_open(error)

    def _fail_to_open(self, error: Exception) -> None:
        if not self._client.done():
            self._client.set_exception(error)
            _mark_error_as_seen(self._client)

    async def _open(self, stack: AsyncExitStack) -> Client:
        if self._settings.command:
            # Older programs exit, or say nothing, when their first message is the newest protocol's probe.
            try:
                return await stack.enter_async_context(self._new_client("legacy"))
            except* ConnectionClosedError:
                raise
            except* MCPError:
                pass
        try:
            return await stack.enter_async_context(self._new_client("auto"))
        except Exception:
            if self._transport.status in _SSE_REFUSALS:  # it may be on the older transport
                with suppress(Exception):
                    return await stack.enter_async_context(self._new_client("legacy", is_sse=True))
            raise

    def _new_client(self, mode: str, *, is_sse: bool = False) -> Client:
        return Client(
            self._transport.open(is_sse=is_sse),
            mode=mode,
            client_info=types.Implementation(name="ctxmode", version=__version__),
            message_handler=self._on_message,
            validate_tool_results=False,
            cache=None,
        )

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self.is_stale = True


async def _list_all_pages(client: Client) -> dict[str, dict[str, Any]]:
    tools: dict[str, dict[str, Any]] = {}
    if client.server_capabilities.tools is None:
        return tools
    final_cursors: set[str | None] = {None}
    if client.protocol_version < _STRICT_CURSORS_SINCE:
        final_cursors.add("")
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool.meta or {} for tool in page.tools}  # see `RepairedStream`
        cursor = page.next_cursor
        if cursor in final_cursors:
            return tools
        final_cursors.add(cursor)  # a server may go in circles


async def _subscribe_to_changes(client: Client, stack: AsyncExitStack) -> Any:
    """Since protocol 2026-07-28 changes of tools are sent only on request. Before it, asking fails."""
    capability = client.server_capabilities.tools
    if capability and capability.list_changed:
        with suppress(Exception):
            async with asyncio.timeout(_SUBSCRIBE_SECONDS):
                return await stack.enter_async_context(client.listen(tools_list_changed=True))
    return None


def _mark_error_as_seen(future: "asyncio.Future[Any]") -> None:
    """Nobody may be waiting any more, and asyncio would then print the error."""
    if not future.cancelled():
        future.exception()
