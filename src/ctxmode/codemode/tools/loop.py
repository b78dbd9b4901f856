"""An event loop in a thread, on which synchronous calls run coroutines. Most scripts never load asyncio."""

import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from ctxmode.codemode.tools.tool import Caller, ToolError

T = TypeVar("T")
_loops: dict[str, Any] = {}
_lock = threading.Lock()


def wait(loop_name: str, work: Coroutine[Any, Any, T], caller: Caller) -> T:
    """Run `work` on the named loop. It is cancelled when the caller ends."""
    import asyncio

    with _lock:
        if loop_name not in _loops:
            _loops[loop_name] = asyncio.new_event_loop()
            threading.Thread(target=_loops[loop_name].run_forever, name=loop_name, daemon=True).start()
    future = asyncio.run_coroutine_threadsafe(work, _loops[loop_name])
    try:
        with caller.stopping(future.cancel):
            return future.result()
    finally:
        if future.cancelled():
            raise ToolError("The call was cancelled.")
