"""A log or a command's output line by line, with what each line is and which lines repeat."""

import re
from itertools import pairwise

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ctxmode.readers.cues import PREFIX, Cue, cues_of
from ctxmode.readers.patterns import CLIENT_ERROR, Numbers, firsts_of, numbered, occurrence, patterns, shapes
from ctxmode.text.ranges import rows
from ctxmode.text.source import Source
from ctxmode.types import Unit

_LONGEST_ROW = 320  # characters
_TIME = re.compile(r".{0,60}?(?:\d\d[:.]\d\d[:.]\d\d|\b\d{6} \d{6}\b|\d{4}[-/]\d\d[-/]\d\d)|\[ *\d+\.\d+\]")
_DIFF = re.compile(PREFIX + r"\s*[-+](?![-+])")
_EXCERPT = re.compile(PREFIX + r" *(?:\d* \|(?: |$)|--> )")
_GO_RUNNING = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
_GO_PASSED, _GO_FAILED = re.compile(r"--- (?:PASS|SKIP): (\S+)"), re.compile(r"--- FAIL: (\S+)")
_REPORT_ROWS = 120  # how far a failed test's report is taken to reach


class Output(Struct):
    rows: list[Unit]
    """The lines that are not blank, long ones in pieces. A trace's parent is its event or failed test."""
    cues: Numbers
    shapes: Numbers
    """The same for rows that differ only in numbers."""
    distinct_shapes: list[bytes]
    patterns: Numbers
    """The same for rows that differ only in numbers, ids and a name."""
    parents: Numbers
    is_rest: NDArray[np.bool_]
    """Whether a row carries on a long line."""
    is_journal: bool = False
    """Whether it is a running program's timed events, rather than a job with an outcome."""

    def are(self, *cues: Cue) -> NDArray[np.bool_]:
        return np.array([cue in cues for cue in Cue])[self.cues]


def rows_of(source: Source) -> list[Unit]:
    return rows(Unit(source.text), _LONGEST_ROW, source.lines)


def read_output(source: Source) -> Output:
    found = rows_of(source)
    texts = [row.text for row in found]
    shaped = shapes(texts)
    numbers = numbered(shaped)
    firsts = firsts_of(numbers)
    samples = [texts[first] for first in firsts]
    distinct = [shaped[first] for first in firsts]
    cues = np.array(cues_of(samples), np.intp)
    kinds = 2 * cues + [CLIENT_ERROR in shape for shape in distinct]
    output = Output(
        found,
        cues=cues[numbers],
        shapes=numbers,
        distinct_shapes=distinct,
        patterns=patterns(samples, kinds)[numbers] if found else numbers,
        parents=np.full(len(found), -1, np.intp),
        is_rest=np.diff(np.array([row.first for row in found], np.intp), prepend=0) == 0,
    )
    output.is_journal = _is_journal(output)
    if not output.is_journal:
        _excuse_passed_tests(output, source.text)
        _mute_repeated_warnings(output)
    _join_source_lines(output)
    output.parents = _events(output) if output.is_journal else _reports(output)
    for number in np.flatnonzero(output.parents >= 0).tolist():
        found[number].parent = int(output.parents[number])
    return output


def _is_journal(output: Output) -> bool:
    if output.are(Cue.STEP_FAILED, Cue.STEP_PASSED, Cue.TOTALS, Cue.STEP).any():
        return False
    events = np.flatnonzero(~output.is_rest & ~output.are(Cue.FRAME, Cue.FOREIGN_FRAME))
    sample = [output.rows[at].text for at in events[:: len(events) // 100 + 1]]
    return sum(bool(_TIME.match(text)) for text in sample) * 2 > len(sample) > 1


def latest(marked: NDArray[np.bool_]) -> Numbers:
    """For each row, the last marked one at or before it, or -1."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), -1))


def _excuse_passed_tests(output: Output, text: str) -> None:
    """`go test -v` and `pytest -rA` report the tests that passed in the same form as those that failed."""
    rows, cues = output.rows, output.cues
    details = np.flatnonzero(output.are(Cue.DETAIL))
    if len(details) and "=== RUN" in text:
        passed = set(_GO_PASSED.findall(text)) - set(_GO_FAILED.findall(text))
        marks = latest(output.are(Cue.PASSED, Cue.FAILED_TEST))[details]
        for number, mark in zip(details.tolist(), marks.tolist(), strict=True):
            if (running := _GO_RUNNING.search(rows[mark].text)) and running[1] in passed:
                cues[number] = Cue.PASSED
    ends = np.flatnonzero(output.are(Cue.SECTION, Cue.TOTALS)).tolist()
    for start, end in pairwise(number for number in ends if "Captured" not in rows[number].text):
        if "= PASSES =" in rows[start].text:
            cues[start + 1 : end] = Cue.PASSED


def _mute_repeated_warnings(output: Output) -> None:
    """The source that a compiler quotes under a warning says nothing once that warning has been heard."""
    rows = output.rows
    warnings = np.flatnonzero(output.are(Cue.WARNING))
    for number, is_repeat in zip(warnings.tolist(), occurrence(output.patterns[warnings]), strict=True):
        if output.cues[number] != Cue.WARNING:
            continue  # it is itself quoted under a warning
        if is_repeat and ": In " in rows[number - 1].text and rows[number - 1].text.endswith(":"):
            output.cues[number - 1] = Cue.NOISE  # gcc names the function above it
        while (number := number + 1) < len(rows) and _EXCERPT.match(rows[number].text):
            output.cues[number] = Cue.NOISE if is_repeat else Cue.PLAIN


def _join_source_lines(output: Output) -> None:
    """Python prints a frame's source, and marks under it, indented below the frame."""
    rows, cues = output.rows, output.cues
    for number in np.flatnonzero(output.are(Cue.FRAME, Cue.FOREIGN_FRAME)).tolist():
        if (indent := rows[number].text.find('File "')) >= 0:
            for below in range(number + 1, min(number + 3, len(rows))):
                if rows[below].text[indent : indent + 2] != "  ":
                    break
                cues[below] = cues[number]


def _events(output: Output) -> Numbers:
    """For each row without a time of its own, the event above it."""
    is_timed = [bool(_TIME.match(output.rows[first].text)) for first in firsts_of(output.shapes)]
    starts = np.array(is_timed)[output.shapes] & ~output.is_rest
    return np.where(starts, -1, latest(starts))


def _reports(output: Output) -> Numbers:
    """For a report's details, their failed test; for a frame, the line that its trace hangs from."""
    at = np.arange(len(output.rows))
    is_frame = output.are(Cue.FRAME, Cue.FOREIGN_FRAME)
    parents = np.where(is_frame, latest(~is_frame & ~output.is_rest), -1)
    title = latest(output.are(Cue.FAILED_TEST))
    ended = latest(output.are(Cue.PASSED, Cue.TOTALS, Cue.VERDICT, Cue.STEP, Cue.SECTION))
    in_report = (title > ended) & (title < at) & (at - title < _REPORT_ROWS)
    _find_details(output, title, in_report)
    return np.where(in_report & output.are(Cue.DETAIL, Cue.FAILURE), title, parents)


def _find_details(output: Output, title: Numbers, in_report: NDArray[np.bool_]) -> None:
    """In a failed test's report, a diff is the assertion, and the first frame of its own code the place."""
    for number in np.flatnonzero(in_report & output.are(Cue.PLAIN, Cue.TROUBLE)).tolist():
        if _DIFF.match(output.rows[number].text):
            output.cues[number] = Cue.DETAIL
    frames = np.flatnonzero(in_report & output.are(Cue.FRAME))
    output.cues[frames[np.unique(title[frames], return_index=True)[1]]] = Cue.DETAIL
