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
from ctxmode.server.operations import OPERATIONS
from ctxmode.server.operations.operation import Operation
from ctxmode.server.rest import login, openapi
from ctxmode.server.rest.endpoints import Endpoint
from ctxmode.server.rest.gate import OAUTH_METADATA, Gate, call_of
from ctxmode.server.rest.mcp import LazyMcp, McpLoader
from ctxmode.server.service import Service

_EXPOSED_HEADERS = [
    "x-mcp-context-mode",
    "x-mcp-context-mode-version",
    "x-mcp-context-id",
    "www-authenticate",
]


def build_app(
    service: Service, pages: Mapping[str, ASGIApp] = {}, *, load_mcp: McpLoader | None = None
) -> ASGIApp:
    """Each of `pages` is mounted at its path. `call_of(request.scope)` tells it who is asking."""
    public = _public_routes(service)
    public += [login.route(service, path) for path in pages]
    routes = [*_rest_routes(), Route("/metrics", _metrics), *public]
    routes += [Mount(path, _for_readers(page)) for path, page in pages.items()]
    lifespan = None
    if load_mcp:
        mcp = LazyMcp(service, load_mcp)
        routes.append(Route("/mcp", mcp))
        lifespan = mcp.lifespan

    router = Router(routes, lifespan=lifespan)
    gate = Gate(router, service, public=[route.path for route in public], pages=list(pages))
    if not service.settings.origins:
        return gate
    return CORSMiddleware(
        gate,
        allow_origins=service.settings.origins,
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=_EXPOSED_HEADERS,
    )


def _for_readers(page: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        call_of(scope).caller.require("read")
        await page(scope, receive, send)

    return guarded


def _rest_routes() -> list[BaseRoute]:
    by_path: dict[str, list[Operation]] = {}
    for operation in OPERATIONS:
        by_path.setdefault(operation.path, []).append(operation)
    routes: list[BaseRoute] = []
    # Routes are tried in order, and an envelope's are the busiest.
    for path in sorted(by_path, key=lambda path: "/contexts/" not in path):
        methods = [operation.method for operation in by_path[path]]
        routes.append(Route(path, Endpoint(by_path[path]), methods=methods))
    return routes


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
    oauth = service.settings.oauth
    if oauth:

        async def metadata(request: Request) -> Response:
            path = request.url.path.removeprefix(OAUTH_METADATA)
            resource = str(request.url.replace(path=path, query=""))
            scopes = [oauth.scope_prefix + scope for scope in ("read", "write")]
            return JSONResponse(
                {"resource": resource, "authorization_servers": [oauth.issuer], "scopes_supported": scopes}
            )

        routes += [Route(OAUTH_METADATA, metadata), Route(f"{OAUTH_METADATA}/mcp", metadata)]
    return routes
