"""The one core behind REST, MCP and gRPC."""

import asyncio
import time
from collections.abc import Awaitable
from typing import Any

from anyio import to_thread

from ctxmode.errors import BadInput, CtxmodeError
from ctxmode.readers import read
from ctxmode.server.auth.callers import Callers
from ctxmode.server.batching import QUICK_THREADS
from ctxmode.server.monitoring import Monitor, log
from ctxmode.server.problems import problem_of
from ctxmode.server.settings import ServiceSettings
from ctxmode.server.tenants import Tenants
from ctxmode.server.workers import Workers
from ctxmode.store.records import Write
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens
from ctxmode.workspace import Workspace

_SWEEP_SECONDS = 300
_GC_SECONDS = 86_400
_READY_SECONDS = 2


class Service:
    """What all requests share: the modes on offer, tenants, callers, workers and metrics."""

    def __init__(self, root: Workspace, settings: ServiceSettings) -> None:
        self.root = root
        self.settings = settings
        self.modes = _modes_on_offer(root, settings)
        self.tenants = Tenants(root, trace_days=settings.trace_days)
        self.callers = Callers(root, settings, self.tenants)
        self.workers = Workers(root)
        self.monitor = Monitor(log_all=settings.access_log)
        self.max_body = int(settings.max_body_mb * 2**20)
        self.max_upload = int(settings.max_upload_mb * 2**20)
        self._tasks: set[asyncio.Task[None]] = set()

    def warm_up(self) -> None:
        """Open the store and load what a first request would otherwise wait for."""
        self.tenants.get("")
        sample = "Warming up. 预热。\n"
        count_tokens(sample)
        units = read(Source(sample.encode())).units
        self.root.modes.get("digest").ranking.score(units, sample)
        self.root.index.hot.segments.state()

    async def is_ready(self) -> bool:
        def probe() -> None:
            self.root.store.records.get("keys", "ready")
            self.root.store.envelopes.get("envelopes", "ready")

        try:
            await asyncio.wait_for(asyncio.wrap_future(QUICK_THREADS.submit(probe)), _READY_SECONDS)
        except (CtxmodeError, TimeoutError):
            return False
        return True

    def in_background(self, work: Awaitable[object]) -> None:
        task = asyncio.create_task(_logged(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            await self.sweep()

    async def sweep(self) -> None:
        for tenant in self.tenants.opened():
            await _logged(to_thread.run_sync(tenant.workspace.store.records.sweep))
        await _logged(self._apply_retention())

    async def _apply_retention(self) -> None:
        """Apply retention, also to the tenants that nobody uses any more."""
        store = self.root.store
        # Whichever process makes this record has the day's turn.
        turn = Write("service", "gc", b"", expect=0, expires=time.time() + _GC_SECONDS)
        (has_turn,) = await to_thread.run_sync(store.records.put, turn)
        if not has_turn:
            return
        tenant_names = await to_thread.run_sync(store.tenants)
        for name in ["", *tenant_names]:
            await _logged(self.workers.run_upkeep(name, self.root, Workspace.gc))

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self.workers.close()
        for tenant in self.tenants.opened():
            tenant.workspace.close()


async def _logged(work: Awaitable[object]) -> None:
    try:
        await work
    except Exception as error:
        log.warning("Background work failed: %s", problem_of(error).error)


def _modes_on_offer(root: Workspace, settings: ServiceSettings) -> dict[str, dict[str, Any]]:
    """Each mode's description by name. Any that the settings mention must load."""
    for name in root.settings.section("modes", dict[str, Any]):
        if name not in root.modes.names():
            raise BadInput(
                f'The setting `modes.{name}` is wrong: a mode of your own needs handler = "module:Class".'
            )
    if settings.modes == ():
        raise BadInput(
            "The setting `service.modes` is empty. Name at least one mode, or leave it out for all."
        )
    working = [mode.name for mode in root.modes]
    try:
        return {name: root.modes.get(name).describe() for name in settings.modes or working}
    except (BadInput, TypeError) as error:
        raise BadInput(f"A mode on offer is wrong (see `service.modes`): {error}") from None
