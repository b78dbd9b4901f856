"""How often one slice answers a question about a large output.

questions.jsonl asks about outputs in the public data sets. repository_questions.json asks about what git
prints in public repositories, and has `terms` that were guessed before the answers were looked up. Both are
model-labelled, in English and Chinese. A question is answered when every string of its answer stands in
the slice, spaces aside. One with no such strings has no answer in its output.

The weights were fitted, and the features chosen, on the part `tuned`. The part `final` is about other
outputs, so its misses are not printed.
"""

import gzip
import json
import os
import re
import statistics
import subprocess
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path

from common import parser, read_jsonl, report

import ctxmode
from ctxmode.types import Metadata

QUESTIONS = read_jsonl(Path(__file__).with_name("questions.jsonl"))
REPOSITORIES = json.loads(Path(__file__).with_name("repository_questions.json").read_text("utf-8"))
PLAIN_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "LC_ALL": "C",
    "TZ": "UTC",
    "COLUMNS": "80",
}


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


def printed(clones, name):
    """What git prints for one of the outputs in repository_questions.json."""
    output = REPOSITORIES["outputs"][name]
    git_dir = clones / output["repo"].replace("/", "+") / "repo"
    command = ["git", "--git-dir", git_dir, *output["git"]]
    return subprocess.check_output(command, env=os.environ | PLAIN_GIT)


def answers(case, text):
    squeezed = re.sub(r"\s+", "", text)
    return all(re.sub(r"\s+", "", part) in squeezed for part in case["answer"])


def question_parser(description):
    arguments = parser(description)
    arguments.add_argument(
        "--clones", type=Path, help="holds each repository's git directory, as OWNER+NAME/repo"
    )
    return arguments


def cases_of(workspace, args):
    """Every question with its `source`. One that has terms comes twice: with them, and without."""
    cases = [case | {"set": "data", "terms": []} for case in QUESTIONS]
    for case in REPOSITORIES["questions"] if args.clones else ():
        part = REPOSITORIES["outputs"][case["output"]]["part"]
        case = case | {"part": part, "answer": case["must"]}
        cases += [case | {"set": "alone", "terms": []}, case | {"set": "with_terms"}]

    @cache
    def source_of(output):
        if output in REPOSITORIES["outputs"]:
            name, content = output, printed(args.clones, output)
        else:
            name, content = output_of(args.data, output)
        return workspace.capture(content, Metadata(name, f"file:{name}"), searchable=False)

    return [case | {"source": source_of(case["output"])} for case in cases]


def measure(workspace, cases, budget, results, *, print_misses=False):
    """Add each case's outcomes to the lists in `results`."""
    for case in cases:
        cut = workspace.slice(case["source"], case["question"], "digest", budget, terms=case["terms"])
        name = f"{case['part']}_{case['set']}"
        is_doubted = cut.data.get("matched") is False
        if not case["answer"]:
            results[f"{name}_doubted_absent"].append(is_doubted)
            continue
        is_answered = answers(case, cut.text)
        results[f"{name}_answered"].append(is_answered)
        if is_answered:
            results[f"{name}_doubted_answered"].append(is_doubted)
        elif print_misses and case["part"] == "tuned":
            print(case, cut.text, sep="\n")


def means(results):
    return {name: statistics.fmean(outcomes) for name, outcomes in sorted(results.items())}


def main():
    arguments = question_parser(__doc__)
    arguments.add_argument("--budget", type=int, default=500)
    arguments.add_argument("--part", choices=["tuned", "final"], help="only this part")
    arguments.add_argument("--misses", action="store_true", help="print the missed questions of `tuned`")
    args = arguments.parse_args()
    results = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, ctxmode.Workspace(folder) as workspace:
        cases = [case for case in cases_of(workspace, args) if args.part in (None, case["part"])]
        measure(workspace, cases, args.budget, results, print_misses=args.misses)
    counts = {f"{name}_of": len(outcomes) for name, outcomes in results.items() if "doubted" not in name}
    report(means(results) | counts)


if __name__ == "__main__":
    main()
