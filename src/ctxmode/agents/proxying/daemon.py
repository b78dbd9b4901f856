"""The process that serves one route, for every project. It ends with its route, or when long unused."""

import secrets
import signal
import sys
import threading
import time
from functools import lru_cache
from pathlib import Path

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ctxmode.agents.proxying import keeper, sessions
from ctxmode.agents.proxying.recall import installed_recall
from ctxmode.agents.proxying.routes import LOOPBACK, Route, route_on_port
from ctxmode.chat.follower import Follower
from ctxmode.chat.proxy import Proxy
from ctxmode.chat.proxy.agents import NO_BUDGET, Project
from ctxmode.chat.proxy.calls import Call
from ctxmode.chat.proxy.serving import listen, serve
from ctxmode.chat.proxy.windows import Fitted, Fitter
from ctxmode.errors import warn
from ctxmode.masking.secrets import mask_secrets
from ctxmode.settings import places
from ctxmode.settings.files import Settings
from ctxmode.text.times import SECONDS_A_DAY
from ctxmode.workspace import Workspace

_IDLE_SECONDS = 2 * 3600
_WATCH_SECONDS = 1
_OPEN_PROJECTS = 32
_UPGRADE_REQUIRED = 426


class SessionFitter(Fitter):
    """Retires each session's history to its own project. Whatever fails, the request goes on as it came."""

    def fit(self, request: Request, format: str, body: bytes) -> Fitted | None:
        try:
            return super().fit(request, format, body)
        except Exception as error:
            warn(mask_secrets(f"a request was passed on unchanged. {type(error).__name__}: {error}"))
            return None

    def project_of(self, session: str) -> Project | None:
        folder = sessions.project_of(session)
        return _open_project(folder, places.current_context()) if folder else None

    def recall_for(self, call: Call) -> str:
        return installed_recall(call)


@lru_cache(_OPEN_PROJECTS)
def _open_project(folder: Path, context: str) -> Project:
    """The named context is an argument so that `context use` opens another workspace."""
    return Project(sessions.KEEP_DAYS * SECONDS_A_DAY, Workspace(settings=Settings.load(folder)))


class Daemon:
    """The proxy as an ASGI app, with what its keeper and its hosts need besides."""

    def __init__(self, route: Route, key: bytes) -> None:
        self.last_used = time.monotonic()
        self._key = key
        follower = Follower(
            mode="agent",
            max_context_len=NO_BUDGET,
            summarizer=False,
            semantic=False,
            keep_days=sessions.KEEP_DAYS,
        )
        self._proxy = Proxy(
            route.upstream,
            follower,
            fitter=SessionFitter(follower, is_local=True, agent_budget=NO_BUDGET),
            advice=f"To go there directly, {route.undo}.",
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.last_used = time.monotonic()
        await self._app_for(scope)(scope, receive, send)

    def _app_for(self, scope: Scope) -> ASGIApp:
        if scope["type"] != "http":
            return self._proxy
        if scope["path"].startswith(keeper.PROOF_PATH):
            return Response(keeper.proof(self._key, scope["path"].removeprefix(keeper.PROOF_PATH)))
        if Headers(scope=scope).get("upgrade", "").lower() == "websocket":
            return Response(status_code=_UPGRADE_REQUIRED)  # on which Codex turns to HTTP, with no retries
        return self._proxy


def main(folder: Path, port: int) -> None:
    """Serve the route that has this port, among those in a host's folder."""
    route = route_on_port(folder, port)
    if not route:
        raise SystemExit("it is no longer installed")
    try:
        listener = listen(LOOPBACK, port)
    except OSError:
        raise SystemExit(f"another program has port {port}") from None
    with listener:
        key = secrets.token_bytes()
        keeper.key_file(route).write_bytes(key)
        sessions.forget_old()
        daemon = Daemon(route, key)
        threading.Thread(target=_stop_when_unwanted, args=(daemon, folder, route), daemon=True).start()
        serve(daemon, listener)


def _stop_when_unwanted(daemon: Daemon, folder: Path, route: Route) -> None:
    while route_on_port(folder, route.port) == route and time.monotonic() - daemon.last_used < _IDLE_SECONDS:
        time.sleep(_WATCH_SECONDS)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
