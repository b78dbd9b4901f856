import asyncio
import os

import pytest

from ctxmode.errors import Unavailable
from ctxmode.server import pool


def process_id(_):
    return os.getpid()


def die(_):
    os._exit(1)


def test_a_source_returns_to_its_process_and_idle_or_dead_ones_are_replaced(workspace, monkeypatch):
    async def use():
        workers = pool.Pool(workspace)

        def cut(handle):
            return workers.run("", workspace, process_id, handle=handle)

        first, second = await asyncio.gather(cut("a"), cut("b"))
        assert first != second
        assert [await cut(handle) for handle in "abbac"] == [first, second, second, first, first]
        with pytest.raises(Unavailable, match="died"):
            await workers.run("", workspace, die, handle="a")
        monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
        assert await cut("a") == second
        await asyncio.sleep(0.05)
        assert await cut("a") not in (first, second)

    asyncio.run(use())
