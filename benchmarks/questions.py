"""How often one slice answers a question about a large output.

questions.jsonl holds model-labelled questions, in English and Chinese, about outputs in the public data sets.
A question is answered when every string of its answer stands in the slice, spaces aside.

The ranking and the glossary were tuned on the part `tuned`. The part `final` is about other outputs and was
never tuned on, so its misses are not printed.
"""

import gzip
import re
import statistics
import tempfile
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from common import parser, read_jsonl, report

import ctxmode
from ctxmode.types import Metadata

QUESTIONS = read_jsonl(Path(__file__).with_name("questions.jsonl"))


@cache
def _by_id(path):
    return {record["id"]: record for record in read_jsonl(path)}


@cache
def output_of(data, reference):
    """The name and text of `FILE`, `FILE#LOG` or `FILE#RUN#MESSAGE`."""
    file, *inside = reference.split("#")
    if not inside:
        content = (data / file).read_bytes()
        text = (gzip.decompress(content) if file.endswith(".gz") else content).decode()
        return Path(file).name.removesuffix(".gz"), text
    record = _by_id(data / file)[inside[0]]
    return "output", record["messages"][int(inside[1])]["content"] if inside[1:] else record["log"]


def answers(case, text):
    squeezed = re.sub(r"\s+", "", text)
    return all(re.sub(r"\s+", "", part) in squeezed for part in case["answer"])


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--budget", type=int, default=500)
    arguments.add_argument("--part", choices=["tuned", "final"], help="only this part")
    arguments.add_argument("--misses", action="store_true", help="print the missed questions of `tuned`")
    args = arguments.parse_args()
    results = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, ctxmode.Workspace(folder) as workspace:
        for case in (case for case in QUESTIONS if args.part in (None, case["part"])):
            name, text = output_of(args.data, case["output"])
            source = workspace.capture(text, Metadata(name, f"file:{name}"), searchable=False)
            cut = workspace.slice(source, case["question"], "digest", args.budget)
            part, language = case["part"], "english" if case["question"].isascii() else "chinese"
            is_answered = answers(case, cut.text)
            results[f"{part}_answered"].append(is_answered)
            results[f"{part}_answered_{language}"].append(is_answered)
            results[f"{part}_tokens"].append(cut.tokens)
            if args.misses and part == "tuned" and not is_answered:
                print(case, cut.text, sep="\n")
    counts = Counter(f"{case['part']}_questions" for case in QUESTIONS)
    report({name: statistics.fmean(own) for name, own in sorted(results.items())} | counts)


if __name__ == "__main__":
    main()
