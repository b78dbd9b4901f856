"""An event loop in a thread, on which synchronous calls run coroutines."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import CancelledError
from functools import cache
from typing import Any, TypeVar

from ctxmode.toolsets.tool import Caller, ToolError

T = TypeVar("T")
_lock = threading.Lock()


@cache
def _started(name: str) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=f"ctxmode-{name}", daemon=True).start()
    return loop


def wait(loop_name: str, work: Coroutine[Any, Any, T], caller: Caller) -> T:
    """Run `work` on the named loop. It is cancelled when the caller ends."""
    with _lock:
        loop = _started(loop_name)
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        with caller.stopping(future.cancel):
            return future.result()
    except CancelledError:
        raise ToolError("The call was cancelled.") from None
