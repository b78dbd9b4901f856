"""Time and peak memory of a call, with those of the processes that serve it. Linux only."""

import os
import re
import resource
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_POLL_SECONDS = 0.02
_IDLE_CPU_MS = 2  # in one poll
_RESET_PEAK = "5"  # see clear_refs in proc(5)


class Cost(NamedTuple):
    """What one call took."""

    wall_ms: float
    cpu_ms: float
    peak_mb: float

    @property
    def work_ms(self):
        """Other programs add to wall time, and work in the background adds to CPU time."""
        return min(self.wall_ms, self.cpu_ms)


def measure(call, is_served):
    """When a call `is_served`, this process is only the client, and is left out of CPU and memory."""

    def pids():
        descendants = list(_descendants(os.getpid()))
        return descendants if is_served else [os.getpid(), *descendants]

    _wait_until_idle(pids)
    for pid in pids():
        Path(f"/proc/{pid}/clear_refs").write_text(_RESET_PEAK)
    cpu_before = _cpu_ms(pids())
    start = time.perf_counter()
    assert call()
    wall_ms = 1000 * (time.perf_counter() - start)
    return Cost(wall_ms, _cpu_ms(pids()) - cpu_before, sum(map(_peak_mb, pids())))


def _wait_until_idle(pids):
    """An earlier call may have left indexing to do in the background."""
    while True:
        before = _cpu_ms(pids())
        time.sleep(_POLL_SECONDS)
        if _cpu_ms(pids()) - before < _IDLE_CPU_MS:
            return


def _descendants(pid):
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # a thread that has ended
            for child in map(int, file.read_text().split()):
                yield child
                yield from _descendants(child)


def _peak_mb(pid):
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak[1]) / 1024 if peak else 0


def _cpu_ms(pids):
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    running = sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)  # what clock_getcpuclockid gives
    return 1000 * (running + ended.ru_utime + ended.ru_stime)
