"""Time and peak memory of a call, with those of the processes that serve it. Linux only."""

import os
import re
import resource
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_POLL_SECONDS = 0.02
_MOST_POLLS = 1000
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
    itself = [] if is_served else [os.getpid()]
    _wait_until_idle(itself + _descendants(os.getpid()))
    others = _descendants(os.getpid())
    for pid in itself + others:
        with suppress(OSError):  # it has ended
            Path(f"/proc/{pid}/clear_refs").write_text(_RESET_PEAK)

    cpu_before = _ended_cpu_ms() + _cpu_ms(others) + _cpu_ms(itself)
    start = time.perf_counter()
    assert call()
    wall_ms = 1000 * (time.perf_counter() - start)
    cpu_after = _cpu_ms(itself)  # before looking for the others, which takes some
    others = _descendants(os.getpid())
    cpu_after += _ended_cpu_ms() + _cpu_ms(others)
    return Cost(wall_ms, cpu_after - cpu_before, sum(map(_peak_mb, itself + others)))


def _wait_until_idle(pids):
    """An earlier call may have left indexing to do in the background."""
    for _ in range(_MOST_POLLS):
        before = _cpu_ms(pids)
        time.sleep(_POLL_SECONDS)
        if _cpu_ms(pids) - before < _IDLE_CPU_MS:
            return


def _descendants(pid):
    found = []
    with suppress(OSError):  # it has ended
        for file in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in _read(file).split():
                found += [int(child), *_descendants(child)]
    return found


def _peak_mb(pid):
    peak = re.search(r"VmHWM:\s*(\d+)", _read(Path(f"/proc/{pid}/status")))
    return int(peak[1]) / 1024 if peak else 0


def _read(file):
    """Nothing, for a thread or process that has ended."""
    with suppress(OSError):
        return file.read_text()
    return ""


def _cpu_ms(pids):
    seconds = 0
    for pid in pids:
        with suppress(OSError):  # it has ended
            seconds += time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid gives
    return 1000 * seconds


def _ended_cpu_ms():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (usage.ru_utime + usage.ru_stime)
