"""Whatever arrives while one batch is at the store goes together in the next."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")
_LARGEST = 256
# Apart from the threads that slice and search, so that an envelope never waits behind those.
QUICK_THREADS = ThreadPoolExecutor(32, "ctxmode-quick")


class Batcher(Generic[T]):
    def __init__(self, work: Callable[[Sequence[T]], Sequence[bytes | Exception]]) -> None:
        self._work = work
        self._waiting: list[tuple[T, asyncio.Future[bytes]]] = []
        self._draining: asyncio.Task[None] | None = None

    def __call__(self, item: T) -> asyncio.Future[bytes]:
        future: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        self._draining = self._draining or asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while batch := self._waiting[:_LARGEST]:
            del self._waiting[:_LARGEST]
            try:
                results = await loop.run_in_executor(QUICK_THREADS, self._work, [item for item, _ in batch])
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
