"""Time and peak memory of a call, with those of the processes that serve it. Linux only."""

import os
import re
import resource
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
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
        return list(_family(os.getpid()))[is_served:]

    cpu = _cpu_ms(pids())
    while True:  # indexing that an earlier call left in the background
        time.sleep(0.02)
        if (cpu - (cpu := _cpu_ms(pids()))) > -2:
            break
    for pid in pids():
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak
    cpu, start = _cpu_ms(pids()), time.perf_counter()
    assert call()
    wall, after = 1000 * (time.perf_counter() - start), pids()
    peaks = (re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()) for pid in after)
    return Cost(wall, _cpu_ms(after) - cpu, sum(int(peak[1]) for peak in peaks if peak) / 1024)


def _family(pid):
    yield pid
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # a thread that has ended
            for child in file.read_text().split():
                yield from _family(int(child))


def _cpu_ms(pids):
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    running = sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)  # what clock_getcpuclockid gives
    return 1000 * (running + ended.ru_utime + ended.ru_stime)
