"""How often one slice answers a question about a large output.

questions.jsonl holds model-labelled questions, in English and Chinese, about outputs in the public data
sets and of commands on Debian 12. A question is answered when every string of its answer stands in the slice,
spaces aside. One whose command does not print its answer here is skipped.

The ranking was tuned on the parts `tuning`, `held_out`, `later` and `working`. It was not tuned on `unseen`,
though the glossary was extended after that part was written. `final` was written last, on other outputs.
"""

import gzip
import re
import statistics
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from common import parser, read_jsonl, report

import ctxmode
from ctxmode.text.decoding import visible
from ctxmode.types import About

EVERY = read_jsonl(Path(__file__).with_name("questions.jsonl"))
QUESTIONS = [case for case in EVERY if not case["output"].startswith("$ ")]
"""Those about the public data sets, whose outputs are the same on any machine."""


@cache
def _by_id(path):
    return {record["id"]: record for record in read_jsonl(path)}


def output_of(data, reference):
    """The name and text of `FILE`, `FILE#LOG` or `FILE#RUN#MESSAGE`."""
    file, *inside = reference.split("#")
    if not inside:
        content = (data / file).read_bytes()
        text = (gzip.decompress(content) if file.endswith(".gz") else content).decode()
        return Path(file).name.removesuffix(".gz"), text
    record = _by_id(data / file)[inside[0]]
    return "output", record["messages"][int(inside[1])]["content"] if inside[1:] else record["log"]


@cache
def _captured(data, reference):
    if reference.startswith("$ "):
        command = reference[2:]
        ran = subprocess.run(
            command, shell=True, capture_output=True, text=True, cwd=Path(__file__).parents[1]
        )
        return ran.stdout, About(command, f"run:{command}", exit_code=0)
    name, text = output_of(data, reference)
    return text, About(name, f"file:{name}")


def answers(case, text):
    squeezed = re.sub(r"\s+", "", text)
    return all(re.sub(r"\s+", "", part) in squeezed for part in case["answer"])


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--budget", type=int, default=500)
    arguments.add_argument("--part", choices=sorted({case["part"] for case in EVERY}), help="only this part")
    arguments.add_argument("--misses", action="store_true", help="print the questions that were missed")
    args = arguments.parse_args()
    results, tokens = {}, []
    with tempfile.TemporaryDirectory() as folder, ctxmode.Workspace(folder) as workspace:
        for case in (case for case in EVERY if args.part in (None, case["part"])):
            text, about = _captured(args.data, case["output"])
            if not answers(case, visible(text)):
                continue
            source = workspace.capture(text, about, searchable=False)
            cut = workspace.slice(source, case["question"], "digest", args.budget)
            is_answered = answers(case, cut.text)
            for group in ("all", case["part"], "english" if case["question"].isascii() else "chinese"):
                results.setdefault(group, []).append(is_answered)
            tokens.append(cut.tokens)
            if args.misses and not is_answered:
                print(case, cut.text, sep="\n")
    shares = {f"answered_{group}": statistics.fmean(own) for group, own in sorted(results.items())}
    report(shares | {"questions": len(tokens), "mean_tokens": statistics.fmean(tokens)})


if __name__ == "__main__":
    main()
