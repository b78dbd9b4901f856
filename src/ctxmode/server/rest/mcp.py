"""MCP at /mcp. It loads at its first request, as the SDK takes longer to import than all else."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

import anyio
from anyio.abc import TaskStatus
from starlette.types import ASGIApp, Receive, Scope, Send

from ctxmode.server.service import Service

McpLoader = Callable[[Service], AbstractAsyncContextManager[ASGIApp]]
"""It is called in a thread, and may be slow. Its result is entered for as long as the service runs."""


class LazyMcp:
    """Starts the MCP endpoint when it is first called, and stops it with the application."""

    def __init__(self, service: Service, load: McpLoader) -> None:
        self._service = service
        self._load = load
        self._endpoint: ASGIApp | None = None

    @asynccontextmanager
    async def lifespan(self, _app: object) -> AsyncIterator[None]:
        self._loading = anyio.Lock(fast_acquire=True)
        self._stopping = anyio.Event()
        async with anyio.create_task_group() as self._tasks:
            yield
            self._stopping.set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._loading:
            endpoint = self._endpoint or await self._tasks.start(self._run)
            self._endpoint = endpoint
        await endpoint(scope, receive, send)

    async def _run(self, task_status: TaskStatus[ASGIApp]) -> None:
        running = await anyio.to_thread.run_sync(self._load, self._service)
        async with running as endpoint:
            task_status.started(endpoint)
            await self._stopping.wait()
