"""Scores a team's own questions against their workspace."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct

from ctxmode.errors import BadInput
from ctxmode.text.terms import fold
from ctxmode.types import Hit
from ctxmode.workspace import Workspace

_QUESTION_NAMES = ("question", "query", "问题")
_ANSWER_NAMES = ("answer", "expected", "答案")
_SEPARATORS = ",\t;|"
_THRESHOLDS = [step / 100 for step in range(20, 151, 2)]
_SHARE_KEPT = 0.95  # of the answers that search finds, when no question is out of scope


class Case(Struct):
    """A question, and a passage's id or file, or words that it holds. With none, it is out of scope."""

    question: str
    answer: str = ""


class Miss(Struct):
    """A question that went wrong, and the best passage for it."""

    question: str
    answer: str
    why: str
    best: str


class Evaluation(Struct):
    """Counts of questions."""

    answerable: int = 0
    first: int = 0
    relevant: int = 0
    answered: int = 0
    """With the right passage among the relevant ones, or the possibly relevant."""
    out_of_scope: int = 0
    claimed: int = 0
    """Out of scope, and yet given a passage as relevant."""
    threshold: float = 0.0
    suggested_threshold: float = 0.0
    misses: list[Miss] = []


def read_cases(text: str, name: str) -> list[Case]:
    """Read JSON, JSON Lines or a table, with the columns `question` and `answer`."""
    text = text.strip()
    try:
        rows = _json_rows(text) if text.startswith(("[", "{")) else _table_rows(text)
        cases = [Case(_cell(row, _QUESTION_NAMES), _cell(row, _ANSWER_NAMES)) for row in rows]
    except (ValueError, AttributeError, csv.Error) as error:
        raise BadInput(f"{name} cannot be read: {error}.") from None
    cases = [case for case in cases if case.question]
    if not any(case.answer for case in cases):
        raise BadInput(f"{name} has no question with an answer. Give the columns `question` and `answer`.")
    return cases


def evaluate(workspace: Workspace, cases: Iterable[Case], budget: int | None = None) -> Evaluation:
    """Ask `retrieve` each question."""
    report = Evaluation(threshold=workspace.index.settings.threshold)
    right_relevances = []
    wrong_relevances = []
    for case in cases:
        candidates = workspace.candidates(case.question)
        cut = workspace.unrecorded().retrieve(case.question, budget)
        best = candidates[0].title or candidates[0].id if candidates else ""
        if not case.answer:
            report.out_of_scope += 1
            wrong_relevances.append(max((hit.relevance for hit in candidates), default=0.0))
            if cut.hits:
                report.claimed += 1
                report.misses.append(Miss(case.question, "", "out of scope, but claimed as relevant", best))
            continue
        right = [hit for hit in candidates if _answers(hit, case.answer)]
        report.answerable += 1
        report.first += bool(right) and right[0] is candidates[0]
        report.relevant += any(hit in right for hit in cut.hits)
        if right:
            right_relevances.append(max(hit.relevance for hit in right))
        if any(hit in right for hit in (*cut.hits, *cut.weak)):
            report.answered += 1
        else:
            why = f"ranked {candidates.index(right[0]) + 1}, but not shown" if right else "not found"
            report.misses.append(Miss(case.question, case.answer, why, best))
    report.suggested_threshold = _best_threshold(right_relevances, wrong_relevances, report.threshold)
    return report


def _answers(hit: Hit, answer: str) -> bool:
    if answer in (hit.id, hit.name, PurePosixPath(hit.name).name):
        return True
    text = fold(f"{hit.title}\n{hit.text}")
    if not answer.isdigit():
        return fold(answer) in text
    # Where ids are numbers, one such as 12 must not be met by chance in a text.
    return not hit.id.isdigit() and fold(answer) in re.findall(r"\d+", text)


def _best_threshold(right: list[float], wrong: list[float], present: float) -> float:
    """The one that best parts the two, and of equals the nearest to the present one."""
    if not right:
        return present

    def merit(threshold: float) -> tuple[float, float]:
        kept = sum(relevance >= threshold for relevance in right) / len(right)
        if wrong:
            gain = kept + sum(relevance < threshold for relevance in wrong) / len(wrong)
        else:
            gain = min(kept, _SHARE_KEPT)
        return gain, -abs(threshold - present)

    return max([present, *_THRESHOLDS], key=merit)


def _json_rows(text: str) -> list[Mapping[str, Any]]:
    if text.startswith("["):
        return list(json.loads(text))
    return [json.loads(line) for line in text.split("\n") if line.strip()]


def _table_rows(text: str) -> list[Mapping[str, Any]]:
    """The rows under the header, whatever stands above it and whichever separator it has."""
    for separator in _SEPARATORS:
        rows = csv.reader(io.StringIO(text), delimiter=separator)
        for row in rows:
            header = [cell.strip().lower() for cell in row]
            if len(header) > 1 and not set(header).isdisjoint(_QUESTION_NAMES):
                return [dict(zip(header, cells, strict=False)) for cells in rows if not _is_rule(cells)]
    return []


def _is_rule(cells: list[str]) -> bool:
    """The line under a Markdown table's header, which is what a spreadsheet is read as."""
    return not "".join(cells).strip("-: ")


def _cell(row: Mapping[str, Any], names: tuple[str, ...]) -> str:
    values = [row[name] for name in names if row.get(name) is not None]
    return str(values[0]).strip() if values else ""
