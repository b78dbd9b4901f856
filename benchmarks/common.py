"""What the benchmarks share. Each prints one line of JSON."""

import argparse
import gzip
import json
import statistics
import time
from pathlib import Path


def parser(description):
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    made.add_argument("--data", type=Path, default=default, help="the folder of public data sets")
    return made


def read_jsonl(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_retrieval_set(folder):
    """Return the documents, and each labelled question with the ids that answer it."""
    relevant = {}
    for row in (folder / "qrels.tsv").read_text(encoding="utf-8").splitlines()[1:]:
        question, document, score = row.split("\t")
        if int(score) > 0:
            relevant.setdefault(question, set()).add(document)
    documents = [
        {"id": d["_id"], "title": d["title"], "text": d["text"]}
        for d in read_jsonl(folder / "corpus.jsonl.gz")
    ]
    asked = read_jsonl(folder / "queries.jsonl")
    return documents, [(q["text"], relevant[q["_id"]]) for q in asked if q["_id"] in relevant]


def milliseconds(action, *arguments, **keywords):
    start = time.perf_counter()
    action(*arguments, **keywords)
    return 1000 * (time.perf_counter() - start)


def median_ms(action, times=9):
    return statistics.median(milliseconds(action) for _ in range(times))


def p95(values):
    return statistics.quantiles(values, n=20)[-1]


def report(figures):
    print(json.dumps({k: round(v, 3) if isinstance(v, float) else v for k, v in figures.items()}))
