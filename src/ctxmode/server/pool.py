"""Worker processes. One starts only when all are busy, and ends when it has been idle for a while."""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import lru_cache, partial
from typing import Any, TypeVar

from ctxmode.connectors.access import Access
from ctxmode.errors import Unavailable
from ctxmode.settings.files import Settings
from ctxmode.workspace import Workspace

T = TypeVar("T")
PROCESSES = 4
IDLE_SECONDS = 300
_REMEMBERED_HANDLES = 16
_OPEN_TENANTS = 8
_NICENESS = 5  # the service's own process comes first

_root: tuple[str, Settings]
"""In a worker: the location and settings of the service's workspace."""


class _Worker:
    """One process, which starts at its first job."""

    def __init__(self, root: Workspace) -> None:
        self.process = ProcessPoolExecutor(
            max_workers=1,
            mp_context=multiprocessing.get_context("spawn"),
            initializer=_start,
            initargs=(root.location, root.settings),
        )
        self.handles: deque[str] = deque(maxlen=_REMEMBERED_HANDLES)
        """The sources that it cut last, and may still have parsed."""
        self.retirement: asyncio.TimerHandle


class Pool:
    """Up to PROCESSES workers, each doing one job at a time."""

    def __init__(self, root: Workspace) -> None:
        self._root = root
        self._idle: list[_Worker] = []  # the latest first, so that those beyond need grow old
        self._room = asyncio.Semaphore(PROCESSES)

    async def run(
        self, tenant: str, workspace: Workspace, job: Callable[..., T], *arguments: Any, handle: str = ""
    ) -> T:
        """`job(workspace, *arguments)`, in a process that opens the same workspace with the same access.

        Jobs on one `handle` go to one process whenever that is free.
        """
        await self._room.acquire()
        worker = self._take(handle)
        task = partial(_run, tenant, workspace.access, workspace.recall, job, *arguments)
        done = asyncio.create_task(self._work(worker, task))
        result: T = await asyncio.shield(done)  # a caller can give up, but its worker is still busy
        return result

    def _take(self, handle: str) -> _Worker:
        if self._idle:
            holders = [worker for worker in self._idle if handle in worker.handles]
            worker = (holders or self._idle)[0]
            self._idle.remove(worker)
            worker.retirement.cancel()
        else:
            worker = _Worker(self._root)
        if handle and handle not in worker.handles:
            worker.handles.append(handle)
        return worker

    async def _work(self, worker: _Worker, task: Callable[[], T]) -> T:
        loop = asyncio.get_running_loop()
        is_alive = True
        try:
            return await loop.run_in_executor(worker.process, task)
        except BrokenExecutor:
            is_alive = False
            raise Unavailable("A worker process died, perhaps for lack of memory. Try again.") from None
        finally:
            self._room.release()
            if is_alive:
                self._idle.insert(0, worker)
                worker.retirement = loop.call_later(IDLE_SECONDS, self._retire, worker)

    def _retire(self, worker: _Worker) -> None:
        self._idle.remove(worker)
        worker.process.shutdown(wait=False)


def _start(location: str, settings: Settings) -> None:
    global _root
    _root = (location, settings)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)  # the service ends us, once its requests are answered
    if sys.platform != "win32":
        os.nice(_NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent:
        parent.join()
        os._exit(1)


@lru_cache(maxsize=_OPEN_TENANTS)
def _workspace(tenant: str) -> Workspace:
    location, settings = _root
    return Workspace(location, settings=settings, tenant=tenant)


def _run(tenant: str, access: Access, recall: str, job: Callable[..., T], *arguments: Any) -> T:
    return job(_workspace(tenant).acting_for(access, recall, "service"), *arguments)
