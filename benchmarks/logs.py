"""How often a slice of a failed build's log, asked no question, shows the cause; beside `tail`.

Shown means that half of the labelled lines, or ten of them, stand in the slice word for word, spaces and
colour codes aside. LogChunks is also reported by halves of its projects. CiDiff is sliced twice: alone,
and after its last passing run. Its labels take in Maven's stock advice, which a digest leaves out, so it is
also scored without those lines.
"""

import math
import re
import statistics
import tempfile
from collections import defaultdict

from common import parser, read_jsonl, report

import ctxmode
from ctxmode.text.decoding import visible
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Metadata

BUDGETS = (500, 1000)
ADVICE = re.compile(
    r"Toseethefullstack|Re-runMaven|Formoreinformation|\[Help1\]|Aftercorrecting|-rf:|Pleasereferto"
)


def squeezed(text):
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\s+", "", text)


def cause_of(lines, ranges):
    chosen = (
        squeezed(line.rstrip("\r").rpartition("\r")[2])
        for first, last in ranges
        for line in lines[first - 1 : last]
    )
    return {line for line in chosen if len(line) >= 8}


def shows(cause, text):
    text = squeezed(text)
    return sum(line in text for line in cause) >= min(math.ceil(len(cause) / 2), 10)


def tail(log, budget):
    kept = []
    for line in reversed(visible(log).split("\n")):
        if (budget := budget - count_tokens(line + "\n")) < 0:
            break
        kept.append(line)
    return "\n".join(reversed(kept))


def log_chunks(data):
    """Each log with its cause, and which half its project is in."""
    cases = read_jsonl(data / "ci-logchunks" / "logs.jsonl.gz")
    projects = sorted({case["id"].rpartition("/")[0] for case in cases})
    for case in cases:
        if cause := cause_of(case["log"].split("\n"), case["chunk_lines"][:1]):
            yield case["log"], cause, "ab"[projects.index(case["id"].rpartition("/")[0]) % 2]


def main():
    data = parser(__doc__).parse_args().data
    shown = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, ctxmode.Workspace(folder) as workspace:
        for log, cause, half in log_chunks(data):
            source = workspace.capture(log, Metadata("build.log"), searchable=False)
            for budget in BUDGETS:
                cut = workspace.slice(source, budget=budget)
                for name in ("logchunks", f"half_{half}"):
                    shown[f"{name}_at_{budget}"].append(shows(cause, cut.text))
                shown[f"logchunks_tokens_at_{budget}"].append(cut.tokens)
                shown[f"logchunks_tail_at_{budget}"].append(shows(cause, tail(log, budget)))
        for case in read_jsonl(data / "ci-cidiff" / "logs.jsonl.gz"):
            if not (cause := cause_of(re.split(r"\r\n|\r|\n", case["log"]), case["groundtruth"]["E"])):
                continue
            failed = workspace.capture(case["log"], Metadata("build", f"run:{case['id']}", exit_code=1))
            texts = {("tail", budget): tail(case["log"], budget) for budget in BUDGETS}
            for name in ("alone", "after_pass"):
                texts |= {(name, budget): workspace.slice(failed, budget=budget).text for budget in BUDGETS}
                workspace.capture(case["pass_log"], Metadata("build", f"run:{case['id']}", exit_code=0))
            proper = {line for line in cause if not ADVICE.search(line[:40])}
            for (name, budget), text in texts.items():
                shown[f"cidiff_{name}_at_{budget}"].append(shows(cause, text))
                shown[f"cidiff_without_advice_{name}_at_{budget}"].append(shows(proper or cause, text))
    report({name: statistics.fmean(own) for name, own in sorted(shown.items())})


if __name__ == "__main__":
    main()
