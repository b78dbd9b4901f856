"""How often a slice of a failed build's log, asked no question, shows the cause; beside `tail`.

Shown means that half of the labelled lines, or ten of them, stand in the slice word for word, spaces and
colour codes aside. CiDiff is sliced twice: alone, and after its last passing run. Its labels take in Maven's
stock advice, which a digest leaves out, so it is also scored without those lines.

The digest's weights were fitted to these logs. fit_logs.py gives the same figures cross-validated.
"""

import math
import re
import statistics
import tempfile
from collections import defaultdict
from typing import NamedTuple

from common import parser, read_jsonl, report

import ctxmode
from ctxmode.text.decoding import visible
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Metadata

BUDGETS = (500, 1000)
ADVICE = re.compile(
    r"Toseethefullstack|Re-runMaven|Formoreinformation|\[Help1\]|Aftercorrecting|-rf:|Pleasereferto"
)


class Case(NamedTuple):
    """A failed build, with the labelled lines of its cause."""

    project: str
    log: str
    cause: set[str]
    lines: range = range(0)
    """Where the cause stands, in LogChunks."""
    pass_log: str = ""
    """The last passing run, in CiDiff."""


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


def read_cases(data):
    for case in read_jsonl(data / "ci-logchunks" / "logs.jsonl.gz"):
        first, last = case["chunk_lines"][0]
        cause = cause_of(case["log"].split("\n"), [(first, last)])
        if cause:
            yield Case(case["id"].rpartition("/")[0], case["log"], cause, lines=range(first, last + 1))
    for case in read_jsonl(data / "ci-cidiff" / "logs.jsonl.gz"):
        cause = cause_of(re.split(r"\r\n|\r|\n", case["log"]), case["groundtruth"]["E"])
        if cause:
            yield Case(case["id"].rpartition("_")[0], case["log"], cause, pass_log=case["pass_log"])


class Scoreboard:
    """Slices logs, and keeps what each slice showed."""

    def __init__(self):
        self._results = defaultdict(list)

    def measure(self, cases):
        with tempfile.TemporaryDirectory() as folder, ctxmode.Workspace(folder) as workspace:
            for number, case in enumerate(cases):
                if case.pass_log:
                    self._measure_cidiff(workspace, case, origin=f"run:{number}")
                else:
                    self._measure_logchunks(workspace, case)

    def means(self):
        return {name: statistics.fmean(results) for name, results in sorted(self._results.items())}

    def _measure_logchunks(self, workspace, case):
        source = workspace.capture(case.log, Metadata("build.log"), searchable=False)
        for budget in BUDGETS:
            cut = workspace.slice(source, budget=budget)
            self._results[f"logchunks_at_{budget}"].append(shows(case.cause, cut.text))
            self._results[f"logchunks_tokens_at_{budget}"].append(cut.tokens)
            self._results[f"logchunks_tail_at_{budget}"].append(shows(case.cause, tail(case.log, budget)))

    def _measure_cidiff(self, workspace, case, origin):
        failed = workspace.capture(case.log, Metadata("build", origin, exit_code=1))
        texts = {("tail", budget): tail(case.log, budget) for budget in BUDGETS}
        for name in ("alone", "after_pass"):
            texts |= {(name, budget): workspace.slice(failed, budget=budget).text for budget in BUDGETS}
            workspace.capture(case.pass_log, Metadata("build", origin, exit_code=0))
        proper = {line for line in case.cause if not ADVICE.search(line[:40])} or case.cause
        for (name, budget), text in texts.items():
            self._results[f"cidiff_{name}_at_{budget}"].append(shows(case.cause, text))
            self._results[f"cidiff_without_advice_{name}_at_{budget}"].append(shows(proper, text))


def main():
    scoreboard = Scoreboard()
    scoreboard.measure(read_cases(parser(__doc__).parse_args().data))
    report(scoreboard.means())


if __name__ == "__main__":
    main()
