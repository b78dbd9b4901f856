"""`ctxmode bill` beside ccusage, on a folder of Claude Code transcripts: their totals, and their time.

    npm install ccusage@18
    python benchmarks/bill_speed.py TRANSCRIPTS node_modules/.bin/ccusage

Each is timed as a whole process, with its start and its price list. The median run is reported.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import report

CCUSAGE_NAMES = {
    "input": "inputTokens",
    "cache_write": "cacheCreationTokens",
    "cache_read": "cacheReadTokens",
}


def cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def timed(command, environment, runs):
    """What a command prints, and its median seconds by the clock and of CPU."""
    walls = []
    cpus = []
    for _ in range(runs):
        wall_start = time.perf_counter()
        cpu_start = cpu_seconds()
        done = subprocess.run(command, env=environment, capture_output=True, check=True)
        walls.append(time.perf_counter() - wall_start)
        cpus.append(cpu_seconds() - cpu_start)
    return json.loads(done.stdout), statistics.median(walls), statistics.median(cpus)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("ccusage", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        projects = Path(scratch, "projects")  # ccusage reads only a host's own layout
        shutil.copytree(args.transcripts, projects / "all")
        environment = os.environ | {"CLAUDE_CONFIG_DIR": scratch, "CTXMODE_HOME": str(Path(scratch, "home"))}
        our_command = [sys.executable, "-m", "ctxmode", "bill", projects, "--json"]
        ours, our_wall, our_cpu = timed(our_command, environment, args.runs)
        their_command = [args.ccusage, "daily", "--offline", "--json"]
        theirs, their_wall, their_cpu = timed(their_command, environment, args.runs)
    differences = {
        f"{name}_difference": ours["tokens"][name] - theirs["totals"][their_name]
        for name, their_name in CCUSAGE_NAMES.items()
    }
    report(
        {
            "input_tokens": sum(ours["tokens"][name] for name in CCUSAGE_NAMES),
            **differences,
            "seconds": our_wall,
            "ccusage_seconds": their_wall,
            "cpu_seconds": our_cpu,
            "ccusage_cpu_seconds": their_cpu,
        }
    )


if __name__ == "__main__":
    main()
