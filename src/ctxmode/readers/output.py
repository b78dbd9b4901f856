"""A log or a command's output row by row, with what each row is and which rows repeat."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from ctxmode.readers.cues import FRAMES, PREFIX, Cue, read_cues
from ctxmode.readers.patterns import CLIENT_ERROR, Marks, Numbers, occurrence, patterns
from ctxmode.readers.rows import Rows, read_rows
from ctxmode.readers.skim import Skim, skim
from ctxmode.text.literals import lines_holding
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source
from ctxmode.types import Unit

_TIME = lazy_regex(
    r"""
      .{0,60}? (?: \d\d[:.]\d\d[:.]\d\d | \b\d{6}\ \d{6}\b | \d{4}[-/]\d\d[-/]\d\d )
    | \[ \ * \d+\.\d+ \]  # seconds since boot
    """,
    re.VERBOSE,
)
_RED = lazy_regex(rb"\x1b\[(?:\d{1,3};){0,4}(?:31|41|91)[;m]")  # as text, background or bright text
_DIFF = lazy_regex(PREFIX + r"\s*[-+](?![-+])")
_QUOTED_SOURCE = lazy_regex(PREFIX + r" *(?:\d* \|(?: |$)|--> )")
_GO_RUNNING = r"=== (?:RUN|CONT|NAME) +(\S+)"
_GO_PASSED = r"--- (?:PASS|SKIP): (\S+)"
_GO_FAILED = r"--- FAIL: (\S+)"
_REPORT_ROWS = 120  # how far a failed test's report is taken to reach
_SAMPLED_EVENTS = 100
_ROWS_UNDER_FRAME = 2  # its source, and the marks under that


@dataclass
class Output:
    """Each array has a value for each row: a line that is not blank, or a piece of a long one."""

    table: Rows
    cues: Numbers
    indents: Numbers
    is_red: Marks
    """Whether the tool printed any of the row's line in red."""
    patterns: Numbers
    """The same for rows that differ only in numbers, ids and a name."""
    parents: Numbers
    """The row that a row is never shown without, or -1: a trace's event, a detail's failed test."""
    is_journal: bool = False
    """Whether it is a running program's timed events, rather than a job with an outcome."""

    @property
    def texts(self) -> list[str]:
        return self.table.texts

    @property
    def is_rest(self) -> Marks:
        return self.table.is_rest

    @cached_property
    def rows(self) -> list[Unit]:
        """Every row as a unit, which takes time and memory that only a question needs."""
        return self.units(np.arange(len(self.texts)))

    def units(self, indices: Numbers) -> list[Unit]:
        """Some rows as units. The indices are in order, and include those of their parents."""
        units = self.table.units(indices)
        parents = self.parents[indices]
        children = np.flatnonzero(parents >= 0)
        positions = indices.searchsorted(parents[children])
        for child, position in zip(children.tolist(), positions.tolist(), strict=True):
            units[child].parent = position
        return units

    def are(self, *cues: Cue) -> Marks:
        return _is_among(cues)[self.cues]

    def pattern_counts(self) -> Numbers:
        """How many lines of the source have each pattern."""
        counted = np.bincount(self.patterns, self.table.counts).astype(np.intp)
        return np.maximum(counted, np.bincount(self.patterns, ~self.is_rest).astype(np.intp))

    def pattern_ends(self) -> Numbers:
        """The last line of the source that has each pattern."""
        ends = np.zeros(self.patterns.max(initial=-1) + 1, np.intp)
        np.maximum.at(ends, self.patterns, self.table.ends)
        return ends


def read_output(source: Source) -> Output:
    """A source's rows: all of them, unless it is large."""
    return read_skim(source, skim(source))


def latest(marked: Marks) -> Numbers:
    """For each row, the last marked one at or before it, or -1."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), -1))


def read_skim(source: Source, skimmed: Skim) -> Output:
    """The rows of a skim. Those of one shape are alike, so only one example of each is read."""
    table = read_rows(skimmed)
    cues, indents = read_cues(table.examples)
    is_client_error = [CLIENT_ERROR in shape for shape in table.distinct_shapes]
    pattern_of_shape = patterns(table.examples, kinds=2 * cues + np.array(is_client_error, np.intp))
    output = Output(
        table,
        cues=cues[table.shapes],
        indents=indents[table.shapes],
        is_red=np.isin(table.lines, _red_lines(source.content)),
        patterns=pattern_of_shape[table.shapes],
        parents=np.full(len(table.texts), -1, np.intp),
    )
    output.is_journal = _is_journal(output)
    if not output.is_journal:
        _excuse_passed_go_tests(output, source.buffer)
        _excuse_pytest_passes(output)
        _mute_repeated_warnings(output)
    _join_source_lines(output)
    output.parents = _events(output) if output.is_journal else _reports(output)
    return output


@cache
def _is_among(cues: tuple[Cue, ...]) -> Marks:
    return np.array([cue in cues for cue in Cue])


def _red_lines(content: bytes) -> list[int]:
    if b"\x1b" not in content:
        return []
    lines = []
    line = 1
    position = 0
    for red in _RED.finditer(content):
        line += content.count(b"\n", position, red.start())
        position = red.start()
        lines.append(line)
    return lines


def _indices(marked: Marks) -> list[int]:
    return list(np.flatnonzero(marked).tolist())


def _is_journal(output: Output) -> bool:
    """Whether nothing marks a job, and most rows start with a time."""
    if output.are(Cue.STEP_FAILED, Cue.STEP_PASSED, Cue.TOTALS, Cue.STEP).any():
        return False
    events = np.flatnonzero(~output.is_rest & ~output.are(*FRAMES))
    sample = events[:: len(events) // _SAMPLED_EVENTS + 1]
    timed = sum(bool(_TIME.match(output.texts[index])) for index in sample)
    return len(sample) > 1 and timed > len(sample) / 2


def _excuse_passed_go_tests(output: Output, buffer: bytes) -> None:
    """`go test -v` prints what a passing test logged in the same form as a failure."""
    is_detail = output.are(Cue.DETAIL)
    if not is_detail.any():
        return
    results = lines_holding(buffer, "--- PASS: ", "--- SKIP: ", "--- FAIL: ")
    text = b"".join(buffer[start:end] for start, end in results).decode("utf-8", "replace")
    passed = set(re.findall(_GO_PASSED, text)) - set(re.findall(_GO_FAILED, text))
    if not passed:
        return
    titles = latest(output.are(Cue.PASSED, Cue.FAILED_TEST))
    for index in _indices(is_detail):
        running = re.search(_GO_RUNNING, output.texts[titles[index]])
        if running and running[1] in passed:
            output.cues[index] = Cue.PASSED


def _excuse_pytest_passes(output: Output) -> None:
    """`pytest -rA` reports the tests that passed in the same form as those that failed."""
    headings = _indices(output.are(Cue.SECTION, Cue.TOTALS))
    sections = [index for index in headings if "Captured" not in output.texts[index]]
    for start, end in pairwise(sections):
        if "= PASSES =" in output.texts[start]:
            output.cues[start + 1 : end] = Cue.PASSED


def _mute_repeated_warnings(output: Output) -> None:
    """The source that a compiler quotes under a warning says nothing once that warning has been heard."""
    texts = output.texts
    warnings = np.flatnonzero(output.are(Cue.WARNING))
    repeats = occurrence(output.patterns[warnings])
    for index, is_repeat in zip(warnings.tolist(), repeats.tolist(), strict=True):
        if output.cues[index] != Cue.WARNING:
            continue  # it is itself quoted under a warning
        above = texts[index - 1]
        if is_repeat and ": In " in above and above.endswith(":"):
            output.cues[index - 1] = Cue.NOISE  # gcc names the function there
        below = index + 1
        while below < len(texts) and _QUOTED_SOURCE.match(texts[below]):
            output.cues[below] = Cue.NOISE if is_repeat else Cue.PLAIN
            below += 1


def _join_source_lines(output: Output) -> None:
    """Python prints a frame's source, and marks under it, indented below the frame."""
    texts = output.texts
    for index in _indices(output.are(*FRAMES)):
        indent = texts[index].find('File "')
        if indent < 0:
            continue
        for below in range(index + 1, min(index + 1 + _ROWS_UNDER_FRAME, len(texts))):
            if not texts[below].startswith("  ", indent):
                break
            output.cues[below] = output.cues[index]


def _events(output: Output) -> Numbers:
    """For each row without a time of its own, the event above it."""
    is_timed = np.array([bool(_TIME.match(example)) for example in output.table.examples])
    starts = is_timed[output.table.shapes] & ~output.is_rest
    return np.where(starts, -1, latest(starts))


def _reports(output: Output) -> Numbers:
    """For a report's details, their failed test; for a frame, the line that its trace hangs from."""
    indices = np.arange(len(output.texts))
    is_frame = output.are(*FRAMES)
    parents = np.where(is_frame, latest(~is_frame & ~output.is_rest), -1)
    titles = latest(output.are(Cue.FAILED_TEST))
    ends = latest(output.are(Cue.PASSED, Cue.TOTALS, Cue.VERDICT, Cue.STEP, Cue.SECTION))
    in_report = (titles > ends) & (titles < indices) & (indices - titles < _REPORT_ROWS)
    _mark_details(output, titles, in_report)
    return np.where(in_report & output.are(Cue.DETAIL, Cue.FAILURE), titles, parents)


def _mark_details(output: Output, titles: Numbers, in_report: Marks) -> None:
    """In a failed test's report, a diff is the assertion, and the first frame of its own code the place."""
    for index in _indices(in_report & output.are(Cue.PLAIN, Cue.TROUBLE)):
        if _DIFF.match(output.texts[index]):
            output.cues[index] = Cue.DETAIL
    frames = np.flatnonzero(in_report & output.are(Cue.FRAME))
    _, firsts = np.unique(titles[frames], return_index=True)
    output.cues[frames[firsts]] = Cue.DETAIL
