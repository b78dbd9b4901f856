"""How long a log takes to capture and slice in a warm process, when its content is new each time.

The logs are Loghub's service logs and LogChunks' build logs, joined and repeated to the size.
"""

import gzip
import statistics
import tempfile
import time
from itertools import count

from common import parser, read_jsonl, report

import ctxmode

QUESTION = "which connection timed out, and on what port?"
MB = 1_000_000


def texts(data):
    services = sorted((data / "loghub").glob("*_2k.log.gz"))
    builds = read_jsonl(data / "ci-logchunks" / "logs.jsonl.gz")
    yield "service", b"\n".join(gzip.decompress(file.read_bytes()) for file in services)
    yield "build", "\n".join(case["log"][-200_000:] for case in builds[::10]).encode()
    yield "one_line", b" ".join(gzip.decompress(services[0].read_bytes()).split())


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sizes", type=int, nargs="+", default=[1, 10], help="in MB; try 100")
    args = arguments.parse_args()
    figures, serial = {}, count()
    with tempfile.TemporaryDirectory() as folder, ctxmode.Workspace(folder) as workspace:
        for name, text in texts(args.data):
            workspace.slice(text[:200_000], QUESTION)
            for size in args.sizes:
                repeated = text * (size * MB // len(text) + 2)
                for asked, question in (("", None), ("_asked", QUESTION)):
                    captures, totals = [], []
                    for _ in range(7 if size == 1 else 1):
                        start = next(serial) * 100_003 % len(text)
                        content = repeated[start : start + size * MB].decode(errors="ignore").encode()
                        began = time.process_time()
                        source = workspace.capture(content)
                        captures.append(1000 * (time.process_time() - began))
                        workspace.slice(source, question)
                        totals.append(1000 * (time.process_time() - began))
                    figures[f"{name}_{size}mb{asked}_cpu_ms"] = round(statistics.median(totals))
                figures[f"{name}_{size}mb_capture_cpu_ms"] = round(statistics.median(captures))
    report(figures)


if __name__ == "__main__":
    main()
