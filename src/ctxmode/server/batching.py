"""Whatever arrives together, or while one batch is at the store, goes in one call."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")
_MAX_BATCH = 256
_FULL_ENOUGH = 32
_TURNS_TO_WAIT = 8  # of the event loop, which take microseconds when it is idle
# Apart from the threads that slice and search, so that an envelope never waits behind those.
QUICK_THREADS = ThreadPoolExecutor(max_workers=32, thread_name_prefix="ctxmode-quick")


class Batcher(Generic[T]):
    """Called with one item, it gives a future of that item's result.

    `work` takes many items, and gives a result or an error for each. It runs in a thread, unless `on_loop`.
    """

    def __init__(
        self, work: Callable[[Sequence[T]], Sequence[bytes | Exception]], *, on_loop: bool = False
    ) -> None:
        self._work = work
        self._on_loop = on_loop
        self._waiting: list[tuple[T, asyncio.Future[bytes]]] = []
        self._draining: asyncio.Task[None] | None = None

    def __call__(self, item: T) -> asyncio.Future[bytes]:
        future: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        await self._wait_for_more()
        while self._waiting:
            batch = self._waiting[:_MAX_BATCH]
            del self._waiting[:_MAX_BATCH]
            results = await self._run([item for item, _ in batch])
            for (_, future), result in zip(batch, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)
        self._draining = None

    async def _wait_for_more(self) -> None:
        """gRPC admits one call in several turns of the loop, so wait for as long as more keep coming."""
        seen = 0
        while seen < len(self._waiting) < _FULL_ENOUGH:
            seen = len(self._waiting)
            for _ in range(_TURNS_TO_WAIT):
                await asyncio.sleep(0)

    async def _run(self, items: list[T]) -> Sequence[bytes | Exception]:
        try:
            if self._on_loop:
                return self._work(items)
            return await asyncio.get_running_loop().run_in_executor(QUICK_THREADS, self._work, items)
        except Exception as error:
            return [error] * len(items)
