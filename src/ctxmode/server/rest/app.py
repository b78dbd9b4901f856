"""The HTTP application: every route, behind the one gate."""

from collections.abc import Mapping
from functools import cache

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from ctxmode.errors import Unavailable
from ctxmode.server.core import Service
from ctxmode.server.operations import OPERATIONS
from ctxmode.server.rest import login, openapi
from ctxmode.server.rest.endpoints import Endpoint
from ctxmode.server.rest.gate import OAUTH_METADATA, Gate, call_of
from ctxmode.server.rest.late_mcp import LateMcp


def build_app(service: Service, pages: Mapping[str, ASGIApp] = {}) -> ASGIApp:
    """Each of `pages` is mounted at its path. `call_of(request.scope)` tells it who is asking."""
    mcp = LateMcp(service)
    public = [*_public_routes(service), *(login.route(service, path) for path in pages)]
    mounts = [Mount(path, _for_readers(app)) for path, app in pages.items()]
    routes = [*_rest_routes(), Route("/mcp", mcp), Route("/metrics", _metrics), *public, *mounts]
    gate = Gate(Router(routes, lifespan=mcp.lifespan), service, [route.path for route in public], list(pages))
    if origins := service.settings.origins:
        exposed = ["x-mcp-context-mode", "x-mcp-context-mode-version", "x-mcp-context-id", "www-authenticate"]
        return CORSMiddleware(gate, origins, ["*"], ["*"], expose_headers=exposed)
    return gate


def _for_readers(page: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        call_of(scope).caller.require("read")
        await page(scope, receive, send)

    return guarded


def _rest_routes() -> list[BaseRoute]:
    # Routes are tried in order, and an envelope's are the busiest.
    paths = sorted(dict.fromkeys(one.path for one in OPERATIONS), key=lambda path: "/contexts/" not in path)
    by_path = {path: [one for one in OPERATIONS if one.path == path] for path in paths}
    return [Route(path, Endpoint(own), methods=[one.method for one in own]) for path, own in by_path.items()]


async def _metrics(request: Request) -> Response:
    call = call_of(request.scope)
    call.caller.require("metrics")
    return Response(call.service.monitor.metrics(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _public_routes(service: Service) -> list[Route]:
    document = cache(openapi.document)

    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def readiness(_: Request) -> Response:
        if not await service.is_ready():
            raise Unavailable("The store does not answer.")
        return JSONResponse({"status": "ready"})

    async def schema(_: Request) -> Response:
        return JSONResponse(document())

    routes = [Route("/healthz", health), Route("/readyz", readiness), Route("/openapi.json", schema)]
    if oauth := service.settings.oauth:

        async def metadata(request: Request) -> Response:
            resource = str(request.url.replace(path=request.url.path.removeprefix(OAUTH_METADATA), query=""))
            scopes = [oauth.scope_prefix + scope for scope in ("read", "write")]
            return JSONResponse(
                {"resource": resource, "authorization_servers": [oauth.issuer], "scopes_supported": scopes}
            )

        routes += [Route(OAUTH_METADATA, metadata), Route(f"{OAUTH_METADATA}/mcp", metadata)]
    return routes
