"""What the benchmarks share. Each prints one line of JSON."""

import argparse
import gzip
import json
import statistics
import time
from collections import defaultdict
from pathlib import Path

_DIGITS = 3


def parser(description):
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    made.add_argument("--data", type=Path, default=default, help="the folder of public data sets")
    return made


def read_text(path):
    content = path.read_bytes()
    if path.suffix == ".gz":
        content = gzip.decompress(content)
    return content.decode()


def read_json(path):
    return json.loads(read_text(path))


def read_jsonl(path):
    return [json.loads(line) for line in read_text(path).split("\n") if line]


def read_retrieval_set(folder):
    """Return the documents, and each labelled question with the ids that answer it."""
    relevant = defaultdict(set)
    for row in read_text(folder / "qrels.tsv").splitlines()[1:]:
        question, document, score = row.split("\t")
        if int(score) > 0:
            relevant[question].add(document)
    documents = [
        {"id": document["_id"], "title": document["title"], "text": document["text"]}
        for document in read_jsonl(folder / "corpus.jsonl.gz")
    ]
    labelled = [query for query in read_jsonl(folder / "queries.jsonl") if query["_id"] in relevant]
    return documents, [(query["text"], relevant[query["_id"]]) for query in labelled]


def milliseconds(action, *arguments, **keywords):
    start = time.perf_counter()
    action(*arguments, **keywords)
    return 1000 * (time.perf_counter() - start)


def cpu_milliseconds(action, *arguments, **keywords):
    start = time.process_time()
    action(*arguments, **keywords)
    return 1000 * (time.process_time() - start)


def median_ms(action, times=9):
    return statistics.median(milliseconds(action) for _ in range(times))


def p95(values):
    return statistics.quantiles(values, n=20)[-1]


def report(figures):
    print(json.dumps(_rounded(figures)))


def _rounded(value):
    if isinstance(value, dict):
        return {name: _rounded(figure) for name, figure in value.items()}
    return round(value, _DIGITS) if isinstance(value, float) else value
