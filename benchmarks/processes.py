"""The cost of a whole process. Needs GNU time, as a child's peak memory would start from its parent's."""

import resource
import subprocess
import time
from typing import NamedTuple


class Cost(NamedTuple):
    """What one run of a command took."""

    seconds: float
    cpu_seconds: float
    peak_mb: float


def cost_of(command, **options):
    """Run a command, which must succeed, and drop what it prints. `options` are `subprocess.run`'s."""
    cpu_before = _childrens_cpu_seconds()
    start = time.perf_counter()
    timed = ["time", "--format=%M", *command]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr.decode(errors='replace')}")
    peak_kb = int(done.stderr.split()[-1])
    return Cost(seconds, _childrens_cpu_seconds() - cpu_before, peak_kb / 1024)


def _childrens_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
