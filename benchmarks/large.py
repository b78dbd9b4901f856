"""What `ctxmode slice` costs on large files, each in a new process and workspace. Needs GNU time and gzip.

Each FILE, and generated short lines and CSV, is sliced beside `gzip -6` on it. search_after_csv is the next
search, of a one-line note, once the CSV is in the workspace. Each figure is from the median run.
"""

import os
import random
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

from common import parser, report
from processes import cost_of

CTXMODE = Path(sys.executable).with_name("ctxmode")
MB = 1_000_000


def write_short_lines(path, size):
    """Numbers, as `seq` prints them."""
    write_lines(path, size, lambda number: f"{number}\n")


def write_csv(path, size):
    chance = random.Random(0)
    words = [chance.randbytes(3).hex() for _ in range(5000)]

    def row(number):
        if not number:
            return "id,customer,total,note\n"
        return f"{number},{chance.choice(words)},{number % 97}.5,{' '.join(chance.choices(words, k=3))}\n"

    write_lines(path, size, row)


def write_lines(path, size, line_at):
    written = 0
    number = 0
    with path.open("w") as file:
        while written < size:
            written += file.write(line_at(number))
            number += 1


@contextmanager
def new_project():
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as project, chdir(project):
        os.environ["CTXMODE_HOME"] = home
        Path("ctxmode.toml").touch()
        yield


def slice_cost(file):
    with new_project():
        return cost_of([CTXMODE, "slice", file])


def search_cost(after):
    with new_project():
        Path("note.md").write_text("The kumquat policy.\n")
        cost_of([CTXMODE, "add", "note.md"])
        cost_of([CTXMODE, "search", "kumquat"])
        cost_of([CTXMODE, "slice", after])
        return cost_of([CTXMODE, "search", "kumquat"])


def median(costs):
    return sorted(costs)[len(costs) // 2]


def beside_gzip(file, runs):
    """They take turns, so that a busy spell slows both."""
    ours = []
    theirs = []
    for _ in range(runs):
        ours.append(slice_cost(file))
        theirs.append(cost_of(["gzip", "-6", "--stdout", file]))
    return {
        "mb": file.stat().st_size / MB,
        **median(ours)._asdict(),
        "over_gzip": median(ours).seconds / median(theirs).seconds,
        "cpu_over_gzip": median(ours).cpu_seconds / median(theirs).cpu_seconds,
    }


def main():
    options = parser(__doc__)
    options.add_argument("files", nargs="*", type=Path, metavar="FILE")
    options.add_argument("--short-lines-mb", type=int, default=55)
    options.add_argument("--csv-mb", type=int, default=16)
    options.add_argument("--runs", type=int, default=3)
    args = options.parse_args()
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        short_lines = Path(scratch, "short-lines.txt")
        csv = Path(scratch, "rows.csv")
        write_short_lines(short_lines, args.short_lines_mb * MB)
        write_csv(csv, args.csv_mb * MB)
        for file in [*map(Path.resolve, args.files), short_lines, csv]:
            figures[file.name] = beside_gzip(file, args.runs)
        figures["search_after_csv"] = median([search_cost(after=csv) for _ in range(args.runs)])._asdict()
    report(figures)


if __name__ == "__main__":
    main()
