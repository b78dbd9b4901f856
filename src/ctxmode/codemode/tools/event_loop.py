"""Event loops in threads, on which synchronous calls run coroutines. Most scripts never load asyncio."""

import threading
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from ctxmode.codemode.tools.tool import Caller, ToolError

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")


class BackgroundLoop:
    """An event loop that starts on first use, and lasts as long as the process."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._loop: AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def run(self, work: Coroutine[Any, Any, T], caller: Caller) -> T:
        """Wait for `work`, which is cancelled when the caller ends."""
        import asyncio

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name=self._name, daemon=True).start()
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            with caller.stopping(future.cancel):
                return future.result()
        finally:
            if future.cancelled():
                raise ToolError("The call was cancelled.")
