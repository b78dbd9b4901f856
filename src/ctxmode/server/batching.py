"""Whatever arrives together, or while one batch is at the store, goes in one call."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")
_LARGEST, _ENOUGH = 256, 32
_PATIENCE = 8  # turns of the event loop, which take microseconds when it is idle
# Apart from the threads that slice and search, so that an envelope never waits behind those.
QUICK_THREADS = ThreadPoolExecutor(32, "ctxmode-quick")


class Batcher(Generic[T]):
    def __init__(
        self, work: Callable[[Sequence[T]], Sequence[bytes | Exception]], *, on_loop: bool = False
    ) -> None:
        self._work, self._on_loop = work, on_loop
        self._waiting: list[tuple[T, asyncio.Future[bytes]]] = []
        self._draining: asyncio.Task[None] | None = None

    def __call__(self, item: T) -> asyncio.Future[bytes]:
        future: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        self._draining = self._draining or asyncio.create_task(self._drain())
        return future

    async def _gather(self) -> None:
        """gRPC admits one call in several turns of the loop, so wait for as long as more keep coming."""
        seen = 0
        while seen < len(self._waiting) < _ENOUGH:
            seen = len(self._waiting)
            for _ in range(_PATIENCE):
                await asyncio.sleep(0)

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        await self._gather()
        while batch := self._waiting[:_LARGEST]:
            del self._waiting[:_LARGEST]
            items = [item for item, _ in batch]
            try:
                if self._on_loop:
                    results = self._work(items)
                else:
                    results = await loop.run_in_executor(QUICK_THREADS, self._work, items)
            except Exception as error:
                results = [error] * len(batch)
            for (_, future), result in zip(batch, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)
        self._draining = None
