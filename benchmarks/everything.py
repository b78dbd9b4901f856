"""Every feature through every interface that offers it, as a Markdown table. Needs Linux and GNU time.

A cell is `cold/warm → cold/warm ms, peak MB`: a small input, then one ten times larger. Cold is the first
call on an input never seen, and warm is the next call. Each CLI call starts a process; the other interfaces
have answered one call already, and `start` is the time until their first answer.
Memory is that of the whole server with its workers, or of the Python process that made the input.
A cell is flagged, and the exit code is 1, when its time or its memory above a tiny input's grows over 1.5
times as fast as its input. Time must do so on three inputs, so a worker's start shows only on standard error.

--targets instead runs the other benchmarks that need no argument, and prints their figures.
"""

import compileall
import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import groupby
from multiprocessing import get_context, set_forkserver_preload
from pathlib import Path

from common import parser

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))  # for the tests' servers and sample files
from features import histories, outputs  # noqa: E402
from features.inputs import Inputs  # noqa: E402
from features.interfaces import INTERFACES, Python  # noqa: E402
from features.table import FEATURES  # noqa: E402

TINY_SIZE = 100
GROWTH = 10
MOST_GROWTH = 1.5 * GROWTH
NOISE_MS = 5
NOISE_MB = 4
ATTEMPTS = 3
SLOW = " **time!**"
LARGE = " **memory!**"
TARGETS = (
    *("agent_speed", "chat", "chat_sets", "chat_speed", "codemode", "diffs", "faq", "inspector", "large"),
    *("logs", "masking", "modes_scale", "overhead", "proxy", "questions", "replay", "scale", "search"),
    *("selection", "sent", "service", "slicing", "tool_lookup", "updates", "workflow"),
)


@contextmanager
def started(kind):
    with tempfile.TemporaryDirectory() as folder, kind(Path(folder)) as interface:
        yield interface


def costs(interface, name, *, size, seed, calls=2):
    """Of some calls in a row, on one new input."""
    folder = Path(tempfile.mkdtemp(dir=interface.place.project))
    call = FEATURES[name].prepare(interface, Inputs(folder, f"{name} {size} {seed}", size))
    return [interface.measure(call) for _ in range(calls)]


def peak_mb(costs):
    return max(cost.peak_mb for cost in costs)


def time_outgrows(small, large):
    pairs = zip(small, large, strict=True)
    return any(more.work_ms > MOST_GROWTH * max(less.work_ms, NOISE_MS) for less, more in pairs)


def memory_outgrows(tiny, small, large):
    floor = peak_mb(tiny)
    return peak_mb(large) - floor > MOST_GROWTH * max(peak_mb(small) - floor, NOISE_MB)


def times(costs, *, is_busy):
    return "/".join(f"{cost.work_ms if is_busy else cost.wall_ms:.0f}" for cost in costs)


def attempt_cell(interface, name, args, seed):
    tiny = costs(interface, name, size=TINY_SIZE, seed=seed, calls=1)
    small = costs(interface, name, size=args.size, seed=seed)
    large = costs(interface, name, size=GROWTH * args.size, seed=seed)
    text = f"{times(small, is_busy=args.busy)} → {times(large, is_busy=args.busy)}, {peak_mb(large):.0f} MB"
    if time_outgrows(small, large):
        text += SLOW
    if interface.shows_memory_growth and memory_outgrows(tiny, small, large):
        text += LARGE
    return text


def cell(interface, name, args):
    for seed in range(args.seed, args.seed + ATTEMPTS):
        text = attempt_cell(interface, name, args, seed)
        print(f"{type(interface).__name__}, {name}: {text}", file=sys.stderr)
        if SLOW not in text or LARGE in text:
            break
    return text


def cells(kind, names, args):
    with started(kind) as interface:
        return {name: cell(interface, name, args) for name in names}


def start_cell(kind):
    began = time.perf_counter()
    with started(kind) as interface:
        inputs = Inputs(interface.place.project, "start", size=1)
        if hasattr(kind, "slice"):
            interface.slice(outputs.log(inputs))()
        else:
            interface.conversation(histories.messages(inputs))()
        return {"start": f"{1000 * (time.perf_counter() - began):.0f}"}


def column(kind, names, args):
    """Slices share one server. Any other feature, and each in Python, has a process and workspace anew."""

    def group_of(name):
        return "slices" if FEATURES[name].method == "slice" and kind is not Python else name

    offered = [name for name in names if hasattr(kind, FEATURES[name].method)]
    texts = {}
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        texts |= pool.submit(start_cell, kind).result()
        for _, group in groupby(offered, group_of):
            texts |= pool.submit(cells, kind, list(group), args).result()
    return texts


def print_row(texts):
    print(f"| {' | '.join(texts)} |")


def print_table(args):
    """Returns whether any cell is flagged."""
    compileall.compile_dir(HERE.parent / "src", quiet=1)  # as an installer does
    set_forkserver_preload(["tests.server.running", "tests.chat.proxy.provider"])
    names = [name for name in FEATURES if re.search(args.only, name)]
    columns = [column(INTERFACES[through], names, args) for through in args.through]
    print_row(["Feature", *args.through])
    print_row(["---"] * (len(columns) + 1))
    is_flagged = False
    for name in ["start", *names]:
        row = [texts.get(name, "") for texts in columns]
        print_row([name, *row])
        is_flagged |= any(SLOW in text or LARGE in text for text in row)
    return is_flagged


def print_targets(args):
    """Returns whether any benchmark failed."""
    has_failed = False
    for name in filter(re.compile(args.only).search, TARGETS):
        command = [sys.executable, HERE / f"{name}.py", "--data", args.data]
        done = subprocess.run(command, stdout=subprocess.PIPE)
        if done.returncode:
            has_failed = True
            figures = {"failed": True}
        else:
            figures = json.loads(done.stdout.splitlines()[-1])
        print(json.dumps({"benchmark": name, **figures}), flush=True)
    return has_failed


def main():
    options = parser(__doc__)
    options.add_argument("--only", default="", metavar="REGEX", help="these features, or benchmarks")
    options.add_argument("--through", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    options.add_argument("--size", type=int, default=1000, help="of the small input; 1000 is about 100 KB")
    options.add_argument("--seed", type=int, default=0, help="another one makes other inputs")
    options.add_argument("--busy", action="store_true", help="show CPU time where it is below wall time")
    options.add_argument("--targets", action="store_true")
    args = options.parse_args()
    sys.exit(print_targets(args) if args.targets else print_table(args))


if __name__ == "__main__":
    main()
