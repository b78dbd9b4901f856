"""Large sources are stored, indexed and cut in other processes, as a thread would hold the GIL."""

import multiprocessing
from collections.abc import Callable
from typing import TypeVar

from anyio import to_thread

from ctxmode.server.pool import Pool
from ctxmode.server.tenants import Tenant
from ctxmode.workspace import Workspace

T = TypeVar("T")
LARGE = 256 << 10  # bytes
_SOURCE_OVERHEAD = 1024  # what indexing a source costs beside its content, in bytes


class Workers:
    """Two pools: `run` stores and cuts, and `run_upkeep` indexes and applies retention."""

    def __init__(self, root: Workspace) -> None:
        # Apart, so that indexing neither takes the process that holds a source nor grows to its size.
        self.run = Pool(root).run
        self.run_upkeep = Pool(root).run

    async def search(self, tenant: Tenant, workspace: Workspace, job: Callable[[Workspace], T]) -> T:
        """A search indexes whatever it finds waiting, and a large upload can land at any moment."""
        uploads_before = tenant.uploads
        await self.catch_up(tenant)
        if uploads_before or tenant.uploads:
            return await self.run_upkeep(tenant.name, workspace, job)
        return await to_thread.run_sync(job, workspace)

    async def catch_up(self, tenant: Tenant) -> None:
        """Index a large backlog, so that the search which follows has little left to do here."""
        if tenant.indexing.locked() or await to_thread.run_sync(_is_far_behind, tenant.workspace):
            async with tenant.indexing:
                if await to_thread.run_sync(_is_far_behind, tenant.workspace):
                    await self.run_upkeep(tenant.name, tenant.workspace, _catch_up)

    def close(self) -> None:
        """Indexing that is cut short is taken up again by the next search."""
        for process in multiprocessing.active_children():
            process.kill()


def _is_far_behind(workspace: Workspace) -> bool:
    last_indexed = workspace.index.hot.segments.state().entry
    waiting = workspace.store.sources.listing.after(last_indexed, False, LARGE // _SOURCE_OVERHEAD)
    return sum(size + _SOURCE_OVERHEAD for _, _, size, _ in waiting) >= LARGE


def _catch_up(workspace: Workspace) -> None:
    workspace.index.catch_up()
    workspace.index.hot.index_deferred(lambda _: True)  # here it holds up no other request
