"""The way to one server, over stdio or HTTP, and what it tells of a failure."""

import errno
import json
import os
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from http import HTTPStatus
from typing import Any

import httpx2
from mcp import MCPError, StdioServerParameters
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import ValidationError

from ctxmode.codemode.gateway.login import user_auth
from ctxmode.codemode.gateway.repair import RepairedStream
from ctxmode.codemode.gateway.settings import ServerSettings
from ctxmode.codemode.tools.tool import MB, ToolError
from ctxmode.errors import CtxmodeError, Unavailable
from ctxmode.masking.secrets import MASK, mask_secrets
from ctxmode.settings.programs import find_program

_LARGEST_EVENT = 256 * MB
_LONGEST_QUOTE = 600  # of its stderr or error page
_LONGEST_MESSAGE = 2000
_SHORTEST_SECRET = 8
# The SDK makes this shell a process group's leader. The group ends when the server exits, or we are gone.
_WATCHDOG = """trap : TERM; sleep=$1; shift
{ while kill -0 $PPID; do "$sleep" 2; done; kill -s KILL -- -$$; } >/dev/null 2>&1 &
"$@"; kill -s KILL -- -$$"""


class Forgotten(Unavailable):
    """The server no longer knows our `Mcp-Session-Id`, so it did not run the request."""


class LoginNeeded(Unavailable):
    """The server refused our credentials, or we have none."""


class Transport:
    """Opens the SDK's streams to a server, and keeps what the SDK's errors leave out."""

    def __init__(self, name: str, settings: ServerSettings) -> None:
        self.status = 0
        """Of the latest HTTP request."""
        self._error_body = ""
        self._stderr = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self._incoming: RepairedStream | None = None
        self._granted_scopes: tuple[str, ...] = ()

        self._name = name
        self._subject = f"The server {name}"
        self._table = f"[servers.{name}]"
        self._settings = settings
        self._has_key = any(header.lower() == "authorization" for header in settings.headers)

    @property
    def has_ended(self) -> bool:
        """Whether the server has closed its end."""
        incoming = self._incoming
        return incoming is not None and incoming.has_ended

    @asynccontextmanager
    async def open(self, *, is_sse: bool) -> AsyncIterator[Any]:
        """The incoming and outgoing streams, as the SDK's client takes them."""
        async with AsyncExitStack() as stack:
            streams = await self._streams(stack, is_sse=is_sse)
            incoming, outgoing = await stack.enter_async_context(streams)
            self._incoming = RepairedStream(incoming)
            try:
                yield self._incoming, outgoing
            finally:
                self._incoming = None

    def explain(self, error: BaseException, seconds: float, *, is_call: bool) -> CtxmodeError:
        """Our error for the SDK's, from a tool call or else a start, which had so many seconds."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self.status == HTTPStatus.UNAUTHORIZED or isinstance(error, AuthorizationRequiredError):
            return LoginNeeded(f"{self._subject} needs a login. The user can {self._login_remedy(error)}")
        if isinstance(error, TimeoutError):
            setting = "timeout" if is_call else "start_timeout"
            limit = f"{seconds:g} s (`{setting}` under {self._table})"
            return Unavailable(f"{self._subject} did not answer within {limit}.")

        was_answered = isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)
        # The specification says 404, but the reference servers answer 400.
        rejects_our_id = self.status == HTTPStatus.BAD_REQUEST and "session" in self._error_body.lower()
        if isinstance(error, SessionNotFoundError) or (is_call and was_answered and rejects_our_id):
            return Forgotten(f"{self._subject} no longer knows this connection.")
        if was_answered:
            return ToolError(self._describe_refusal(error, is_call=is_call))
        return Unavailable(f"{self._subject} {self._describe_breakdown(error)}".strip())

    async def _streams(self, stack: AsyncExitStack, *, is_sse: bool) -> Any:
        settings = self._settings
        if settings.command:
            command, *args = _command_line(settings)
            process = StdioServerParameters(command=command, args=args, env=settings.env, cwd=settings.cwd)
            return stdio_client(process, self._stderr)
        http = await self._http_client()
        if is_sse:
            return sse_client(
                settings.url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=_LARGEST_EVENT
            )
        return streamable_http_client(
            settings.url,
            http_client=await stack.enter_async_context(http),
            max_sse_event_size=_LARGEST_EVENT,
            keep_open_on_network_error=True,
        )

    async def _http_client(self) -> httpx2.AsyncClient:
        auth = None
        if not self._has_key:
            stored = user_auth(self._settings)
            login = await stored.status()
            self._granted_scopes = login.scopes
            if login.state != "not_authorized":
                auth = stored
        return httpx2.AsyncClient(
            headers=self._settings.headers,
            auth=auth,
            timeout=None,
            event_hooks={"response": [self._note_response]},
        )

    async def _note_response(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            body = await response.aread() if response.is_error else b""
            self.status = response.status_code
            self._error_body = body.decode(errors="replace")

    def _describe_refusal(self, error: BaseException, *, is_call: bool) -> str:
        if self.status >= HTTPStatus.BAD_REQUEST:
            body = " ".join(self._masked(self._error_body).split())
            return f"{self._subject} answered HTTP {self.status}. {body[:_LONGEST_QUOTE]}".strip()
        message = str(error)
        details = getattr(error, "data", None)  # such as the page at which the user must sign in
        if details:
            message += f" {json.dumps(details, ensure_ascii=False)}"
        if not is_call:
            message = f"{self._subject} failed: {message}"
        return self._masked(message)

    def _describe_breakdown(self, error: BaseException) -> str:
        command = self._settings.command
        if command and isinstance(error, OSError):
            return f"cannot start {command}: {error.strerror}. Check {self._table}."
        if command and isinstance(error, ConnectionClosedError):
            return f"exited; the next call starts it again. {self._end_of_stderr()}"
        if isinstance(error, ValidationError):
            flaw = error.errors()[0]
            place = ".".join(map(str, flaw["loc"]))
            return f"gave an answer that is not valid MCP: {flaw['msg']} at {place}."
        return self._masked(f"failed: {error.__cause__ or error!r}")[:_LONGEST_MESSAGE]

    def _end_of_stderr(self) -> str:
        size = os.fstat(self._stderr.fileno()).st_size
        self._stderr.seek(max(size - _LONGEST_QUOTE, 0))
        return self._masked(self._stderr.read().strip())

    def _login_remedy(self, error: BaseException) -> str:
        log_in = f"run: ctxmode servers login {self._name}"
        if isinstance(error, AuthorizationRequiredError) and error.reason == "insufficient_scope":
            scopes = set(self._granted_scopes)
            if error.challenge:
                scopes.update(error.challenge.scopes)
            return f"set scopes = {json.dumps(sorted(scopes))} under {self._table}, and {log_in}"
        if self._has_key:
            return f"check `headers` under {self._table}"
        return log_in

    def _masked(self, text: str) -> str:
        settings = self._settings
        for value in (*settings.env.values(), *settings.headers.values(), settings.url):
            if len(value) >= _SHORTEST_SECRET:
                text = text.replace(value, MASK)
        return mask_secrets(text)


def _command_line(settings: ServerSettings) -> list[str]:
    """Such that none of the server's processes outlives it, or us."""
    command = os.path.expanduser(settings.command)
    if os.path.dirname(command):
        program = find_program(os.path.join(settings.cwd, command))
    else:
        program = find_program(command, settings.env.get("PATH"))
        if sys.platform == "win32":  # where the SDK would look in the working folder first
            if program is None:
                raise FileNotFoundError(errno.ENOENT, "it is not on the PATH")
            command = program

    sleep = find_program("sleep")
    # Without the shell, a missing program is a plain error, and no oddly named variable is dropped.
    suits_shell = program and all(name.isidentifier() for name in settings.env)
    if sys.platform != "win32" and sleep and suits_shell:
        return ["/bin/sh", "-c", _WATCHDOG, "sh", sleep, command, *settings.args]
    return [command, *settings.args]
