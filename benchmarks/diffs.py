"""One change in the 19 MB Figma file, against jsonpatch.

`diff` times two parsed documents. `files` starts from two files that nothing has read yet: jsonpatch parses
and compares them, and ctxmode also masks and stores both, and words the change. Times are CPU milliseconds.
"""

import gzip
import json
import statistics
import tempfile
import time
from pathlib import Path

import jsonpatch
from common import parser, report

from ctxmode import Workspace
from ctxmode.modes.file_diff.changes import diff


def cpu_ms(action):
    start = time.process_time()
    action()
    return 1000 * (time.process_time() - start)


def median_cpu_ms(action):
    return statistics.median(cpu_ms(action) for _ in range(3))


def from_files(folder):
    with tempfile.TemporaryDirectory() as home, Workspace(home) as workspace:
        for _ in ("first", "stored"):
            yield cpu_ms(lambda: workspace.slice(folder / "new.json", before=folder / "old.json"))


def main():
    content = gzip.decompress(
        (parser(__doc__).parse_args().data / "figma/radix-icons.file.json.gz").read_bytes()
    )
    old, new = json.loads(content), json.loads(content)
    node = new["document"]
    while node.get("children"):
        node = node["children"][len(node["children"]) // 2]
    node["cornerRadius"] = 6
    assert [change.operation() for change in diff(old, new)] == jsonpatch.make_patch(old, new).patch
    figures = {
        "diff_ms": median_cpu_ms(lambda: diff(old, new)),
        "jsonpatch_diff_ms": median_cpu_ms(lambda: jsonpatch.make_patch(old, new)),
    }
    with tempfile.TemporaryDirectory() as name:
        folder, indent = Path(name), 2 if b"\n " in content[:100] else None
        files = [folder / "old.json", folder / "new.json"]
        for path, document in zip(files, (old, new), strict=True):
            path.write_text(json.dumps(document, indent=indent, separators=(",", ": " if indent else ":")))
        old.clear()
        new.clear()
        first, stored = map(
            statistics.median, zip(*(list(from_files(folder)) for _ in range(3)), strict=True)
        )
        peer = median_cpu_ms(lambda: jsonpatch.make_patch(*(json.loads(path.read_bytes()) for path in files)))
        figures |= {"megabytes": files[0].stat().st_size / 1e6}
    figures |= {"files_ms": first, "stored_ms": stored, "jsonpatch_files_ms": peer}
    figures["diff_times_faster"] = figures["jsonpatch_diff_ms"] / figures["diff_ms"]
    figures["files_times_faster"] = peer / first
    report(figures)


main()
