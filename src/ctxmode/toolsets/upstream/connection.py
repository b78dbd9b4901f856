"""One run of one upstream server. Everything here happens on the gateway's event loop."""

import asyncio
import logging
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import ValidationError

from ctxmode import __version__
from ctxmode.errors import CtxmodeError, Unavailable
from ctxmode.text.masking import MASK, mask_secrets
from ctxmode.toolsets.tool import SessionLost, ToolError
from ctxmode.toolsets.upstream.launch import command_line
from ctxmode.toolsets.upstream.login import user_auth
from ctxmode.toolsets.upstream.settings import ServerSettings
from ctxmode.toolsets.upstream.values import plain_value

_MOST_PAGES = 1000
_LARGEST_EVENT = 256 << 20
_STDERR_BYTES = 600

# Otherwise each stray line that a server prints becomes a traceback on stderr.
logging.getLogger("mcp.client").addHandler(logging.NullHandler())


class Connection:
    def __init__(self, name: str, server: ServerSettings) -> None:
        self.is_stale = True
        """Whether its tools must be listed again: they changed, or it has stopped answering."""
        self.calls_running = 0
        self._name, self._server = name, server
        self._opened: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._stderr = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self._incoming: Any = None
        self._was_refused = self._is_closed = False
        self.task = asyncio.create_task(self._hold())

    @property
    def is_alive(self) -> bool:
        has_exited = self._incoming is not None and not self._incoming.statistics().open_send_streams
        return not (self._is_closed or has_exited or self.task.done())

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self.task.cancel()

    async def list_tools(self, seconds: float) -> list[dict[str, Any]]:
        self.is_stale = False
        tools: dict[str, dict[str, Any]] = {}
        cursors: list[str | None] = [None]
        try:
            async with asyncio.timeout(seconds):
                client = await asyncio.shield(self._opened)
                while client.server_capabilities.tools is not None and len(cursors) <= _MOST_PAGES:
                    page = await client.list_tools(cursor=cursors[-1])
                    tools |= {
                        one.name: one.model_dump(mode="json", by_alias=True, exclude_none=True)
                        for one in page.tools
                    }
                    if not page.next_cursor or page.next_cursor in cursors:
                        break
                    cursors.append(page.next_cursor)
        except Exception as error:
            failure = self._explain(error, seconds, "start_timeout")
            self.close()
            raise failure from None
        if client.server_info and client.server_info.name == "ctxmode":
            tools.pop("codemode", None)  # a script cannot start another
        return list(tools.values())

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        self.calls_running += 1
        try:
            async with asyncio.timeout(self._server.timeout):
                result = await self._opened.result().call_tool(name, arguments)
        except asyncio.CancelledError:
            self.is_stale = True
            raise
        except Exception as error:
            self.is_stale = True
            failure = self._explain(error, self._server.timeout, "timeout")
            if isinstance(error, SessionNotFoundError):
                self.close()
            raise failure from None
        finally:
            self.calls_running -= 1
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
                self._opened.set_exception(
                    error if isinstance(error, Exception) else EOFError("it was closed")
                )
                self._opened.exception()  # nobody may be waiting any more

    async def _open(self, stack: AsyncExitStack) -> Client:
        def client(mode: str) -> Client:
            return Client(
                self._transport(),
                mode=mode,
                client_info=types.Implementation(name="ctxmode", version=__version__),
                message_handler=self._hear,
                validate_tool_results=False,
                cache=None,
            )

        if self._server.command:
            # Older programs exit, or say nothing, when their first message is the newest protocol's probe.
            try:
                return await stack.enter_async_context(client("legacy"))
            except* ConnectionClosedError:
                raise
            except* MCPError:
                self._incoming = None
        return await stack.enter_async_context(client("auto"))

    async def _hear(self, message: object) -> None:
        self.is_stale |= isinstance(message, types.ToolListChangedNotification)

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        server = self._server
        if server.command:
            command, *args = command_line(server)
            process = StdioServerParameters(command=command, args=args, env=server.env, cwd=server.cwd)
            async with stdio_client(process, self._stderr) as streams:
                self._incoming = streams[0]
                yield streams
            return

        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._was_refused = response.status_code == 401

        auth = None if self._has_key else user_auth(server)
        if auth and (await auth.status()).state == "not_authorized":
            auth = None
        hooks = {"response": [note]}
        async with (
            httpx2.AsyncClient(headers=server.headers, auth=auth, timeout=None, event_hooks=hooks) as http,
            streamable_http_client(
                server.url,
                http_client=http,
                max_sse_event_size=_LARGEST_EVENT,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    @property
    def _has_key(self) -> bool:
        return any(name.lower() == "authorization" for name in self._server.headers)

    def _explain(self, error: BaseException, seconds: float, setting: str) -> CtxmodeError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        subject, table = f"The server {self._name}", f"[servers.{self._name}]"
        if self._was_refused or isinstance(error, AuthorizationRequiredError):
            self.close()
            remedy = (
                f"check `headers` under {table}"
                if self._has_key
                else f"run: ctxmode servers login {self._name}"
            )
            return Unavailable(f"{subject} needs a login. The user can {remedy}")
        if isinstance(error, TimeoutError):
            return Unavailable(f"{subject} did not answer within {seconds:g} s (`{setting}` under {table}).")
        if isinstance(error, SessionNotFoundError):
            return SessionLost(f"{subject} lost its session.")
        if isinstance(error, OSError) and self._server.command:
            return Unavailable(
                f"{subject} cannot start {self._server.command}: {error.strerror}. Check {table}."
            )
        if isinstance(error, ConnectionClosedError) and self._server.command:
            self._stderr.seek(max(os.fstat(self._stderr.fileno()).st_size - _STDERR_BYTES, 0))
            said = self._stderr.read().strip()
            return Unavailable(
                self._masked(f"{subject} exited; the next call starts it again. {said}".strip())
            )
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            return Unavailable(f"{subject} gave an answer that is not valid MCP: {first['msg']} at {place}.")
        if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
            return ToolError(
                self._masked(str(error) if setting == "timeout" else f"{subject} failed: {error}")
            )
        return Unavailable(self._masked(f"{subject} failed: {error.__cause__ or error!r}"[:2000]))

    def _masked(self, text: str) -> str:
        for value in (*self._server.env.values(), *self._server.headers.values(), self._server.url):
            text = text.replace(value, MASK) if len(value) >= 8 else text
        return mask_secrets(text)
