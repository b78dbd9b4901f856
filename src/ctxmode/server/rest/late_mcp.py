"""Loads MCP at its first request. The SDK takes longer to import than all the rest of the service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

import anyio
from anyio.abc import TaskStatus
from starlette.types import ASGIApp, Receive, Scope, Send

from ctxmode.server.core import Service


class LateMcp:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._endpoint: ASGIApp | None = None

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        self._loading, self._stopping = anyio.Lock(fast_acquire=True), anyio.Event()
        async with anyio.create_task_group() as self._tasks:
            yield
            self._stopping.set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._loading:
            self._endpoint = endpoint = self._endpoint or await self._tasks.start(self._run)
        await endpoint(scope, receive, send)

    async def _run(self, task_status: TaskStatus[ASGIApp]) -> None:
        module = await anyio.to_thread.run_sync(import_module, "ctxmode.interfaces.mcp.http")
        endpoint = module.McpEndpoint(self._service)
        async with endpoint.running():
            task_status.started(endpoint)
            await self._stopping.wait()
