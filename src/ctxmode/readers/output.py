"""A log or a command's output line by line, with what each line is and which lines repeat."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.readers.cues import Cue, cues_of
from ctxmode.readers.patterns import Numbers, numbered, patterns, shapes
from ctxmode.text.ranges import rows
from ctxmode.text.source import Source
from ctxmode.types import Unit

LONGEST_ROW = 320  # characters
_TIME = re.compile(r".{0,60}?(?:\d\d[:.]\d\d[:.]\d\d|\b\d{6} \d{6}\b|\d{4}[-/]\d\d[-/]\d\d)|\[ *\d+\.\d+\]")
_REPORT_ROWS = 120  # how far a failed test's report is taken to reach


class Output(NamedTuple):
    rows: list[Unit]
    """The lines that are not blank, long ones in pieces. A trace's parent is its event or failed test."""
    cues: Numbers
    shapes: Numbers
    """The same for rows that differ only in numbers."""
    distinct_shapes: list[bytes]
    patterns: Numbers
    """The same for rows that differ only in numbers, ids and a name."""
    sizes: Numbers
    after_blank: NDArray[np.bool_]
    is_rest: NDArray[np.bool_]
    """Whether a row carries on a long line."""
    is_journal: bool
    """Whether it is a running program's timed events, rather than a job with an outcome."""

    def are(self, *cues: Cue) -> NDArray[np.bool_]:
        wanted = np.zeros(len(Cue), bool)
        wanted[list(cues)] = True
        return wanted[self.cues]


def rows_of(source: Source) -> list[Unit]:
    return rows(Unit(source.text), LONGEST_ROW)


def read_output(source: Source) -> Output:
    found = rows_of(source)
    texts = [row.text for row in found]
    shaped = shapes(texts)
    numbers = numbered(shaped)
    firsts = np.unique(numbers, return_index=True)[1].tolist()
    samples = [texts[first] for first in firsts]
    cues = np.array(cues_of(samples), np.intp)
    steps = np.diff(np.array([row.first for row in found], np.intp), prepend=0)
    output = Output(
        found,
        cues[numbers],
        numbers,
        [shaped[first] for first in firsts],
        patterns(samples, cues)[numbers] if found else numbers,
        np.fromiter(map(len, texts), np.intp, len(texts)),
        steps > 1,
        steps == 0,
        False,
    )
    if _is_journal(output):
        output = output._replace(is_journal=True)
    _attach_traces(output)
    return output


def _is_journal(output: Output) -> bool:
    if output.are(Cue.STEP_FAILED, Cue.STEP_PASSED, Cue.TOTALS, Cue.STEP).any():
        return False
    events = np.flatnonzero(~output.is_rest & ~output.are(Cue.FRAME, Cue.FOREIGN_FRAME))
    sample = [output.rows[at].text for at in events[:: len(events) // 100 + 1]]
    return sum(bool(_TIME.match(text)) for text in sample) * 2 > len(sample)


def latest(marked: NDArray[np.bool_]) -> Numbers:
    """For each row, the last marked one at or before it, or -1."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), -1))


def _attach_traces(output: Output) -> None:
    """Give a report's lines their failed test as parent, and a frame the line that its trace hangs from."""
    at = np.arange(len(output.rows))
    is_frame = output.are(Cue.FRAME, Cue.FOREIGN_FRAME)
    in_trace = is_frame | output.is_rest
    in_trace[1:-1] |= is_frame[:-2] & is_frame[2:] & output.are(Cue.PLAIN, Cue.TROUBLE)[1:-1]
    parents = np.where(is_frame, latest(~in_trace), -1)
    if output.is_journal:
        for number in np.flatnonzero(output.are(Cue.FAILURE, Cue.FRAME, Cue.FOREIGN_FRAME)).tolist():
            if number and parents[number] < 0 and not _TIME.match(output.rows[number].text):
                parents[number] = _event_above(output, number)
    else:
        title = latest(output.are(Cue.FAILED_TEST))
        ended = latest(output.are(Cue.PASSED, Cue.TOTALS, Cue.VERDICT, Cue.STEP, Cue.SECTION))
        in_report = (title > ended) & (title < at) & (at - title < _REPORT_ROWS)
        parents = np.where(in_report & output.are(Cue.DETAIL, Cue.FAILURE), title, parents)
    for number in np.flatnonzero(parents >= 0).tolist():
        output.rows[number].parent = int(parents[number])


def _event_above(output: Output, number: int) -> int:
    for above in range(number - 1, max(number - _REPORT_ROWS, -1), -1):
        if _TIME.match(output.rows[above].text):
            return above
    return -1
