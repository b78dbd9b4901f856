"""Scores a team's own questions against their workspace."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct

from ctxmode.errors import BadInput
from ctxmode.readers.json import as_strict, decode_at
from ctxmode.text.decoding import valid
from ctxmode.text.terms import fold
from ctxmode.types import Hit
from ctxmode.workspace import Workspace

Row = Mapping[str, Any]

_QUESTION_NAMES = ("question", "query", "问题")
_ANSWER_NAMES = ("answer", "expected", "答案")
_SEPARATORS = ",\t;|"
_FENCE = re.compile(r"^```.*\n(?P<content>(?s:.*?))(?:^```[ \t]*$|\Z)", re.MULTILINE)
_JSON_START = re.compile(r'\s*(?:\{|\[\s*[{\["\]])')
_NOT_SPACE = re.compile(r"\S")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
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
    """Read JSON, JSON Lines or a table, with the columns `question` and `answer`.

    Raises:
        BadInput: The text is malformed, or has no question with an answer.
    """
    try:
        rows = _read_rows(_fenced(text)) or _read_rows(text)  # or else it is a question that quotes code
        cases = [Case(_cell(row, _QUESTION_NAMES), _cell(row, _ANSWER_NAMES)) for row in rows]
    except (ValueError, RecursionError, csv.Error) as error:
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


def _read_rows(text: str) -> list[Row]:
    strict = as_strict(text)
    return list(_json_rows(strict)) if _JSON_START.match(strict) else _table_rows(text)


def _fenced(text: str) -> str:
    """What is copied from a chat stands in a code fence, with words around it. Lines keep their numbers."""
    fence = _FENCE.search(text)
    if not fence:
        return ""
    return "\n" * text.count("\n", 0, fence.start("content")) + fence["content"]


def _json_rows(text: str) -> Iterator[Row]:
    """The objects that have a question, however they are wrapped in arrays and other objects."""
    end = 0
    while True:
        start = _NOT_SPACE.search(text, end)
        if not start:
            return
        value, end = decode_at(text, start.start())
        yield from _rows_in(value)


def _rows_in(value: Any) -> Iterator[Row]:
    if isinstance(value, dict):
        row = {key.strip().lower(): member for key, member in value.items()}
        if not row.keys().isdisjoint(_QUESTION_NAMES):
            yield row
            return
        value = list(value.values())
    if isinstance(value, list):
        for member in value:
            yield from _rows_in(member)


def _table_rows(text: str) -> list[Row]:
    """The rows under each header, whatever stands above it and whichever separator it has."""
    for cells_of_rows in (_markdown_cells(text), *(_cells(text, separator) for separator in _SEPARATORS)):
        rows = list(_under_headers(cells_of_rows))
        if rows:
            return rows
    return []


def _cells(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _markdown_cells(text: str) -> Iterator[list[str] | None]:
    """A spreadsheet is read as Markdown, with a table for each sheet. Any other line is None."""
    for line in text.split("\n"):
        if line.lstrip().startswith("|"):
            yield [cell.replace("\\|", "|") for cell in _CELL_BORDER.split(line)]
        else:
            yield None


def _under_headers(cells_of_rows: Iterable[list[str] | None]) -> Iterator[Row]:
    """None ends a table."""
    header: list[str] = []
    for cells in cells_of_rows:
        if cells is None:
            header = []
        elif _is_header(cells):
            header = [cell.strip().lower() for cell in cells]
        elif header and not _is_rule(cells):
            if "".join(cells[len(header) :]).strip():
                raise ValueError(
                    f"the row that starts {cells[0] or cells[1]!r:.80} has more cells than the header. "
                    "Put quotes around a cell that holds the separator"
                )
            yield dict(zip(header, cells, strict=False))


def _is_header(cells: list[str]) -> bool:
    names = {cell.strip().lower() for cell in cells}
    return not names.isdisjoint(_QUESTION_NAMES) and not names.isdisjoint(_ANSWER_NAMES)


def _is_rule(cells: list[str]) -> bool:
    """The line under a Markdown table's header."""
    return not "".join(cells).strip("-: ")


def _cell(row: Row, names: tuple[str, ...]) -> str:
    value = next((row[name] for name in names if row.get(name) is not None), "")
    if isinstance(value, list | dict):
        raise ValueError(f"each {names[0]} must be one text, and {value!r:.80} is not")
    return valid(str(value)).strip()
