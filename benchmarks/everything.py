"""Every feature through every interface that offers it, as a Markdown table. Needs Linux and GNU time.

A cell is `cold/warm → cold/warm ms, peak MB`: a small input, then one ten times larger. Cold is the first
call on an input never seen, and warm is the next call. Each CLI call starts a process; the other interfaces
have answered one call already, and `start` is the time until their first answer.
Memory is that of the whole server with its workers, or of the Python process that made the input.
A cell is flagged, and the exit code is 1, when its time or its memory above a tiny input's grows over 1.5
times as fast as its input. Time must do so on three inputs, so a worker's start shows only on standard error.

--targets instead runs each of the other benchmarks, which hold the peers, and prints their figures.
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
sys.path.append(str(HERE.parent))
from features.inputs import Inputs  # noqa: E402
from features.interfaces import INTERFACES, Cli, Python  # noqa: E402
from features.meter import measure  # noqa: E402
from features.table import FEATURES  # noqa: E402

TINY, GROWTH, LIMIT = 100, 10, 15
NOISE_MS, NOISE_MB = 5, 4


@contextmanager
def started(kind):
    with tempfile.TemporaryDirectory() as folder, kind(Path(folder)) as interface:
        yield interface


def costs(interface, name, size, attempt, calls):
    method, arguments = FEATURES[name]
    folder = Path(tempfile.mkdtemp(dir=interface.place.project))
    call = getattr(interface, method)(**arguments(Inputs(folder, f"{name} {size} {attempt}", size)))
    for _ in range(calls):
        cost = measure(call, is_served=not isinstance(interface, Python))
        yield cost._replace(peak_mb=interface.peak_kb / 1024) if isinstance(interface, Cli) else cost


def cell(interface, name, args, attempt=0):
    (tiny,) = costs(interface, name, TINY, attempt, 1)
    small, large = (list(costs(interface, name, n, attempt, 2)) for n in (args.size, GROWTH * args.size))
    is_slow = any(b.work_ms > LIMIT * max(a.work_ms, NOISE_MS) for a, b in zip(small, large, strict=True))
    low, high = (max(cost.peak_mb for cost in own) for own in (small, large))
    # A server keeps memory from earlier rows, so only a new process shows what a row needs.
    is_new = isinstance(interface, Cli | Python)
    is_large = is_new and high - tiny.peak_mb > LIMIT * max(low - tiny.peak_mb, NOISE_MB)
    times = ("/".join(f"{c.work_ms if args.busy else c.wall_ms:.0f}" for c in own) for own in (small, large))
    text = f"{' → '.join(times)}, {high:.0f} MB" + " **time!**" * is_slow + " **memory!**" * is_large
    print(f"{type(interface).__name__}, {name}: {text}", file=sys.stderr)
    return cell(interface, name, args, attempt + 1) if is_slow and not is_large and attempt < 2 else text


def cells(kind, names, args):
    with started(kind) as interface:
        return {name: cell(interface, name, args) for name in names}


def start(kind):
    began = time.perf_counter()
    with started(kind) as interface:
        inputs = Inputs(interface.place.project, "start", 1)
        can_slice = hasattr(kind, "slice")
        (interface.slice(inputs.log()) if can_slice else interface.conversation(inputs.messages()))()
        return {"start": f"{1000 * (time.perf_counter() - began):.0f}"}


def column(kind, names, args):
    """Slices share one server. Any other feature, and each in Python, has a process and workspace anew."""
    offered = [name for name in names if hasattr(kind, FEATURES[name][0])]
    groups = groupby(offered, lambda name: name if kind is Python else FEATURES[name][0])
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        jobs = [pool.submit(start, kind), *(pool.submit(cells, kind, list(own), args) for _, own in groups)]
        return {name: text for job in jobs for name, text in job.result().items()}


def table(args):
    compileall.compile_dir(HERE.parent / "src", quiet=1)  # as an installer does
    set_forkserver_preload(["tests.server.running", "tests.chat.proxy.provider"])
    names = [name for name in FEATURES if re.search(args.only, name)]
    columns = [column(INTERFACES[through], names, args) for through in args.through]
    rows = [[name, *(own.get(name, "") for own in columns)] for name in ["start", *names]]
    for row in (["Feature", *args.through], ["---"] * (len(columns) + 1), *rows):
        print(f"| {' | '.join(row)} |")
    return any("!" in text for row in rows for text in row)


def targets(args):
    has_failed = False
    for script in sorted(HERE.glob("*.py")):
        is_benchmark = re.search(r"(?<!def )\breport\(", script.read_text("utf-8"))
        if is_benchmark and re.search(args.only, script.stem):
            done = subprocess.run([sys.executable, script, "--data", args.data], stdout=subprocess.PIPE)
            figures = {"failed": True} if done.returncode else json.loads(done.stdout.splitlines()[-1])
            print(json.dumps({"benchmark": script.stem, **figures}), flush=True)
            has_failed |= bool(done.returncode)
    return has_failed


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", default="", metavar="REGEX", help="these features, or benchmarks")
    options.add_argument("--through", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    options.add_argument("--size", type=int, default=1000, help="of the small input; 1000 is about 100 KB")
    options.add_argument("--busy", action="store_true", help="show CPU time where it is below wall time")
    options.add_argument("--targets", action="store_true")
    parsed = options.parse_args()
    sys.exit(targets(parsed) if parsed.targets else table(parsed))
