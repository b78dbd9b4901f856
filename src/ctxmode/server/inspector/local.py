"""The inspector under `ctxmode ui`: on loopback, for the one who holds its link."""

import hmac
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

import uvicorn
from anyio import to_thread
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Router
from starlette.types import Receive, Scope, Send

from ctxmode.connectors.inbound import SiteCheck
from ctxmode.errors import NotFound, Unavailable
from ctxmode.server.inspector.page import HEADERS, Job, page
from ctxmode.server.inspector.viewer import Viewer
from ctxmode.server.problems import Unauthenticated, problem_of
from ctxmode.server.rest.replies import refuse
from ctxmode.workspace import Workspace

_COOKIE = "ctxmode_ui"
_SITE = SiteCheck()
_PATH_BYTES = 12
_SECRET_BYTES = 24
_SHUTDOWN_SECONDS = 2


class LocalInspector:
    """`announce` is given each link, which signs in one browser and is then replaced."""

    def __init__(self, workspace: Workspace, announce: Callable[[str], None]) -> None:
        self._root = workspace
        self._announce = announce
        self._tenants = {"": workspace}
        # A cookie goes to every port of its host, other users' too. Only its secret path keeps it ours.
        self._path = f"/{secrets.token_urlsafe(_PATH_BYTES)}"
        self._session = secrets.token_urlsafe(_SECRET_BYTES)
        self._router = Router([Mount(self._path, page(self._run))])
        self._renew()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            _SITE.check(request.headers.get("host", ""), request.headers.get("origin"))
            if scope["path"] == "/":
                redirect = self._sign_in(request.query_params.get("token", ""))
                return await redirect(scope, receive, send)
            if not _same(request.cookies.get(_COOKIE, ""), self._session):
                raise Unauthenticated(
                    "This browser is not signed in. Open the link that `ctxmode ui` printed."
                )
            await self._router(scope, receive, send)
        except Exception as error:
            problem = problem_of(error)
            if request.method == "POST":
                return await refuse(send, problem)
            response = PlainTextResponse(problem.message, problem.status, HEADERS)
            await response(scope, receive, send)

    def _renew(self) -> None:
        self._token = secrets.token_urlsafe(_SECRET_BYTES)
        self._announce(f"/?token={self._token}")

    def _sign_in(self, token: str) -> Response:
        if not _same(token, self._token):
            raise Unauthenticated("A link works only once. Open the latest one that `ctxmode ui` printed.")
        self._renew()
        response = RedirectResponse(f"{self._path}/", HTTPStatus.SEE_OTHER, {"cache-control": "no-store"})
        response.set_cookie(_COOKIE, self._session, path=self._path, httponly=True, samesite="strict")
        return response

    async def _run(self, request: Request, job: Job) -> bytes:
        tenant = request.headers.get("x-ctxmode-tenant", "")
        return await to_thread.run_sync(lambda: job(Viewer(self._workspace(tenant), tenant)))

    def _workspace(self, tenant: str) -> Workspace:
        root = self._root
        if tenant not in self._tenants:
            if tenant not in root.store.tenants():
                raise NotFound(f"This workspace has no tenant {tenant!r:.80}.")
            opened = Workspace(root.location, settings=root.settings, tenant=tenant)
            self._tenants[tenant] = opened.acting_for(root.access, root.recall)
        return self._tenants[tenant]


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode("utf-8", "replace"), secret.encode())


def serve(workspace: Workspace, port: int, *, browse: bool) -> None:
    """Run until interrupted."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise Unavailable(f"Cannot listen on port {port} ({error}). Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    links: list[str] = []

    def announce(path: str) -> None:
        label = "For another browser:" if links else "Inspector:"
        links.append(f"http://127.0.0.1:{listener.getsockname()[1]}{path}")
        with suppress(BrokenPipeError):  # whoever started us may have read only the first
            print(label, links[-1], flush=True)

    app = LocalInspector(workspace, announce)
    if browse:
        threading.Thread(target=webbrowser.open, args=links[:1], daemon=True).start()
    config = uvicorn.Config(
        app,
        http="h11",
        lifespan="off",
        ws="none",
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
