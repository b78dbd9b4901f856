"""Whether one slice of a tool's output names every finding, and shows every distinct cause.

usage: measure.py FILE.jsonl.gz... [--budget N] [--misses] [--show ID]
The files are as make.py writes them. A name or a cause counts if it stands in the slice word for word.
"""

import argparse
import gzip
import json
import tempfile
from statistics import mean

import ctxmode
from ctxmode.types import Metadata


def rows_in(files):
    for file in files:
        with gzip.open(file, "rt", encoding="utf-8") as lines:
            yield from map(json.loads, lines)


def share(missing, wanted):
    return 1 - len(missing) / len(wanted) if wanted else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--budget", type=int, default=1000)
    parser.add_argument("--misses", action="store_true", help="say what each incomplete slice lacks")
    parser.add_argument("--show", metavar="ID", help="print the slices of the outputs whose id holds this")
    args = parser.parse_args()

    scores = []
    with tempfile.TemporaryDirectory() as folder, ctxmode.Workspace(folder) as workspace:
        for row in rows_in(args.files):
            if args.show and args.show not in row["id"]:
                continue
            metadata = Metadata(f"{row['tool']} --with its flags", exit_code=row["exit_code"])
            source = workspace.capture(row["output"], metadata, searchable=False)
            cut = workspace.slice(source, mode="digest", budget=args.budget)
            names = [name for name in row["names"] if name not in cut.text]
            causes = [signs for signs in row["causes"] if not any(sign in cut.text for sign in signs)]
            is_complete = not names and not causes
            scores.append((share(names, row["names"]), share(causes, row["causes"]), is_complete, cut.tokens))
            if args.show:
                print(cut.text)
            if args.misses and not is_complete:
                print(row["id"], len(names), names[:3], [signs[0] for signs in causes])
    means = [round(mean(column), 3) for column in zip(*scores, strict=True)]
    figures = dict(zip(("names", "causes", "complete", "tokens"), means, strict=True))
    print(json.dumps(figures | {"outputs": len(scores)}))


if __name__ == "__main__":
    main()
