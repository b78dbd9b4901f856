"""The way to one server, over stdio or HTTP, and what it tells of a failure."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import httpx2
from mcp import MCPError, StdioServerParameters
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import ValidationError

from ctxmode.codemode.gateway.answers import Mended
from ctxmode.codemode.gateway.login import user_auth
from ctxmode.codemode.gateway.settings import ServerSettings
from ctxmode.codemode.tools.tool import ToolError
from ctxmode.errors import CtxmodeError, Unavailable
from ctxmode.masking.secrets import MASK, mask_secrets

_LARGEST_EVENT = 256 << 20
_SAID = 600  # how much of its stderr or error page is quoted
# The SDK makes this shell a process group's leader. The group ends when the server exits, or we are gone.
_GUARD = """trap : TERM; sleep=$1; shift
{ while kill -0 $PPID; do "$sleep" 2; done; kill -s KILL -- -$$; } >/dev/null 2>&1 &
"$@"; kill -s KILL -- -$$"""


class SessionLost(Unavailable):
    """The server has forgotten us, so it did not run the request."""


class LoginNeeded(Unavailable):
    pass


class Transport:
    def __init__(self, name: str, server: ServerSettings) -> None:
        self.incoming: Mended | None = None
        self.status, self._refusal = 0, ""
        """The status and error body of the latest HTTP request, which the SDK's errors leave out."""
        self._name, self._server = name, server
        self._scopes: tuple[str, ...] = ()
        self._has_key = any(header.lower() == "authorization" for header in server.headers)
        self._stderr = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115

    @asynccontextmanager
    async def open(self, *, is_sse: bool) -> AsyncIterator[Any]:
        server = self._server
        async with AsyncExitStack() as stack:
            if server.command:
                command, *args = _command_line(server)
                process = StdioServerParameters(command=command, args=args, env=server.env, cwd=server.cwd)
                streams = stdio_client(process, self._stderr)
            elif is_sse:
                http = await self._http_client()
                streams = sse_client(
                    server.url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=_LARGEST_EVENT
                )
            else:
                streams = streamable_http_client(
                    server.url,
                    http_client=await stack.enter_async_context(await self._http_client()),
                    max_sse_event_size=_LARGEST_EVENT,
                    keep_open_on_network_error=True,
                )
            incoming, outgoing = await stack.enter_async_context(streams)
            self.incoming = Mended(incoming)
            try:
                yield self.incoming, outgoing
            finally:
                self.incoming = None

    async def _http_client(self) -> httpx2.AsyncClient:
        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                body = await response.aread() if response.is_error else b""
                self.status, self._refusal = response.status_code, body.decode(errors="replace")

        auth = None if self._has_key else user_auth(self._server)
        if auth:
            login = await auth.status()
            auth, self._scopes = (None if login.state == "not_authorized" else auth), login.scopes
        return httpx2.AsyncClient(
            headers=self._server.headers, auth=auth, timeout=None, event_hooks={"response": [note]}
        )

    def explain(self, error: BaseException, seconds: float, setting: str) -> CtxmodeError:
        """`setting` names the time limit that applied, which is `timeout` for a call."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        subject, table, command = f"The server {self._name}", f"[servers.{self._name}]", self._server.command
        if self.status == 401 or isinstance(error, AuthorizationRequiredError):
            return LoginNeeded(f"{subject} needs a login. The user can {self._login_remedy(error)}")
        if isinstance(error, TimeoutError):
            return Unavailable(f"{subject} did not answer within {seconds:g} s (`{setting}` under {table}).")
        was_answered = isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)
        # The specification says 404, but the reference servers answer 400.
        is_forgotten = setting == "timeout" and self.status == 400 and "session" in self._refusal.lower()
        if (was_answered and is_forgotten) or isinstance(error, SessionNotFoundError):
            return SessionLost(f"{subject} lost its session.")
        if isinstance(error, OSError) and command:
            return Unavailable(f"{subject} cannot start {command}: {error.strerror}. Check {table}.")
        if isinstance(error, ConnectionClosedError) and command:
            self._stderr.seek(max(os.fstat(self._stderr.fileno()).st_size - _SAID, 0))
            said = self._masked(self._stderr.read().strip())
            return Unavailable(f"{subject} exited; the next call starts it again. {said}".strip())
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            return Unavailable(f"{subject} gave an answer that is not valid MCP: {first['msg']} at {place}.")
        if not was_answered:
            return Unavailable(self._masked(f"{subject} failed: {error.__cause__ or error!r}")[:2000])
        if self.status >= 400:
            said = " ".join(self._masked(self._refusal).split())[:_SAID]
            return ToolError(f"{subject} answered HTTP {self.status}. {said}".strip())
        # `data` holds the details, such as the page at which the user must sign in.
        data = getattr(error, "data", None)
        details = f" {json.dumps(data, ensure_ascii=False)}" if data else ""
        said = self._masked(f"{error}{details}")
        return ToolError(said if setting == "timeout" else f"{subject} failed: {said}")

    def _login_remedy(self, error: BaseException) -> str:
        table, login = f"[servers.{self._name}]", f"run: ctxmode servers login {self._name}"
        if isinstance(error, AuthorizationRequiredError) and error.reason == "insufficient_scope":
            scopes = sorted({*self._scopes, *(error.challenge.scopes if error.challenge else ())})
            return f"set scopes = {json.dumps(scopes)} under {table}, and {login}"
        return f"check `headers` under {table}" if self._has_key else login

    def _masked(self, text: str) -> str:
        for value in (*self._server.env.values(), *self._server.headers.values(), self._server.url):
            text = text.replace(value, MASK) if len(value) >= 8 else text
        return mask_secrets(text)


def _command_line(server: ServerSettings) -> list[str]:
    """Such that none of the server's processes outlives it, or us."""
    command = os.path.expanduser(server.command)
    program = os.path.join(server.cwd, command) if os.sep in command else command
    sleep = shutil.which("sleep")
    # Without the shell, a missing program is a plain error, and no oddly named variable is dropped.
    is_plain = shutil.which(program, path=server.env.get("PATH")) and all(map(str.isidentifier, server.env))
    if sys.platform != "win32" and sleep and is_plain:
        return ["/bin/sh", "-c", _GUARD, "sh", sleep, command, *server.args]
    return [command, *server.args]
