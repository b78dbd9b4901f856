"""Large sources are stored, indexed and cut in other processes, as a thread would hold the GIL."""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import lru_cache
from typing import Any, TypeVar

from anyio import to_thread

from ctxmode.connectors.access import Access
from ctxmode.errors import Unavailable
from ctxmode.interfaces.service.tenants import Tenant
from ctxmode.settings.files import Settings
from ctxmode.workspace import Workspace

T = TypeVar("T")
LARGE = 256 << 10  # bytes
_PROCESSES = 4
_root: tuple[str, Settings]


class Workers:
    def __init__(self, root: Workspace) -> None:
        self._root = (root.location, root.settings)
        self._pool = self._new_pool()

    async def run(self, tenant: str, workspace: Workspace, job: Callable[..., T], *arguments: Any) -> T:
        """`job(workspace, *arguments)`, in a process that opens the same workspace with the same access."""
        pool = self._pool
        try:
            return await asyncio.wrap_future(
                pool.submit(_run, tenant, workspace.access, workspace.recall, job, *arguments)
            )
        except BrokenExecutor:
            if pool is self._pool:
                self._pool = self._new_pool()
            raise Unavailable("A worker process died, perhaps for lack of memory. Try again.") from None

    async def search(self, tenant: Tenant, workspace: Workspace, job: Callable[[Workspace], T]) -> T:
        """A search indexes whatever it finds waiting, and a large upload can land at any moment."""
        may_land = tenant.uploads
        await self.catch_up(tenant)
        if may_land or tenant.uploads:
            return await self.run(tenant.name, workspace, job)
        return await to_thread.run_sync(job, workspace)

    async def catch_up(self, tenant: Tenant) -> None:
        """Index a large backlog, so that the search which follows has little left to do here."""
        if tenant.indexing.locked() or await to_thread.run_sync(_is_far_behind, tenant.workspace):
            async with tenant.indexing:
                if await to_thread.run_sync(_is_far_behind, tenant.workspace):
                    await self.run(tenant.name, tenant.workspace, _catch_up)

    def close(self) -> None:
        """Indexing that is cut short is taken up again by the next search."""
        self._pool.shutdown(wait=False, cancel_futures=True)
        for process in multiprocessing.active_children():
            process.kill()

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(_PROCESSES, multiprocessing.get_context("spawn"), _start, self._root)


def _is_far_behind(workspace: Workspace) -> bool:
    waiting = workspace.store.sources.listing.after(workspace.index.hot.segments.state().entry, False, 256)
    return sum(size + 1024 for _, _, size in waiting) >= LARGE


def _catch_up(workspace: Workspace) -> None:
    workspace.index.catch_up()


def _start(location: str, settings: Settings) -> None:
    global _root
    _root = (location, settings)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)  # the service ends us, once its requests are answered
    if sys.platform != "win32":
        os.nice(5)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@lru_cache(maxsize=8)
def _workspace(tenant: str) -> Workspace:
    return Workspace(_root[0], settings=_root[1], tenant=tenant)


def _run(tenant: str, access: Access, recall: str, job: Callable[..., T], *arguments: Any) -> T:
    return job(_workspace(tenant).acting_for(access, recall), *arguments)
