"""Reads an output into findings, by its structure and not by the tool that wrote it.

Hooks use this on every failure, so it imports little and compiles a pattern only when it needs it.
"""

from collections import defaultdict

from ctxmode.readers.findings.causes import Explanation
from ctxmode.readers.findings.diagnostics import diagnostics
from ctxmode.readers.findings.failed_tests import failed_tests
from ctxmode.readers.findings.finding import ERROR, Finding, Findings
from ctxmode.readers.findings.scanning import Lines, verbose
from ctxmode.readers.findings.totals import diagnostic_totals, test_totals

LONGEST_OUTPUT = 16_000_000
"""The characters beyond which an output is not read for findings."""
_END = 120_000  # characters: all that is read of a CI job, and of a long text that reports nothing there
_LAST_WORDS = 3000  # characters: most tools name a finding there, which saves reading all of the end
_SAMPLE = 30_000  # characters
_JOURNAL_LINES = 20
_SHOWN_TOTALS = 2
_STEP_MARKS = ("\n$ ", "##[group]", "[Pipeline] ", "section_start:", "\tRun ")
_FEWEST_STEPS = 3
_JOB_ENDS = ("\nFinished: FAILURE", "\nFinished: UNSTABLE")  # a freestyle job in Jenkins marks no steps
_TIMED = verbose(r".{0,60}? \d\d [:.] \d\d [:.] \d\d")


def read_findings(text: str, lines: list[str] | None = None, *, has_failed: bool = False) -> Findings:
    """Find what a command's output reports.

    Args:
        text: The output, without colour codes.
        lines: Its lines, if they have been split already.
        has_failed: Whether the command is known to have failed, which lets weaker signs count.
    """
    from ctxmode.readers.findings import states

    if len(text) > LONGEST_OUTPUT:
        return Findings([])
    report = read_report(text)
    if report.items:
        return report

    def read_from(start: int) -> Findings:
        output = Lines(text, lines, start)
        findings = read_failures(output, has_failed=has_failed)
        findings.items += states.threads(output) + states.planned_changes(output)
        findings.items = findings.items or states.unusual_rows(output)
        findings.is_partial = output.is_skimmed
        return findings

    def ends_with_findings() -> bool:
        return any(read_from(len(text) - size).items for size in (_LAST_WORDS, _END))

    end = max(len(text) - _END, 0)
    if _is_job(text):
        findings = read_from(end)
        findings.is_job = True
        return findings
    if not has_failed and (_is_journal(text) or (end and not ends_with_findings())):
        return Findings([])
    return read_from(0)


def read_report(text: str) -> Findings:
    """The findings of a JSON or XML report. Any other text has none."""
    from ctxmode.readers.findings import reports

    if len(text) > LONGEST_OUTPUT:
        return Findings([])
    streamed = reports.streamed_output(text)
    if not streamed:
        return Findings(reports.read_report(text), is_report=True)
    items = read_failures(Lines(streamed), has_failed=True).items
    for item in items:
        item.line = item.heading = 0
        item.evidence = item.context = ()
        item.blocks = ()
    return Findings(items, is_report=True)


def read_failures(lines: Lines, *, has_failed: bool) -> Findings:
    """The failed tests and the diagnostics of a text, checked against the tool's own totals."""
    test_counts = test_totals(lines)
    tests = failed_tests(lines, test_counts)
    in_reports = {number for test in tests for block in test.blocks for number in block}
    certain, doubtful = diagnostics(lines, skip=in_reports)
    if tests:
        names = {test.name for test in tests}  # as in `CartTest.adds:12`
        certain = [item for item in certain if item.name.rpartition(".")[2] not in names]
        _pair_with_causes(lines, tests, sorted(doubtful, key=lambda item: item.line))
    elif has_failed:
        certain = sorted(certain + doubtful, key=lambda item: item.line)

    counts = test_counts if tests else diagnostic_totals(lines) if certain else {}
    errors = len(tests) or sum(item.severity == ERROR for item in certain)
    failing = [number for number, count in counts.items() if count] or list(counts)
    missed = max(max(counts.values(), default=0) - errors, 0)
    return Findings(tests + _once_each(certain), totals=failing[-_SHOWN_TOTALS:], missed=missed)


def _is_job(text: str) -> bool:
    sample = text if len(text) < 2 * _SAMPLE else text[:_SAMPLE] + text[-_SAMPLE:]
    if sample.rstrip().endswith(_JOB_ENDS):
        return True
    return any(sample.count(mark) >= _FEWEST_STEPS for mark in _STEP_MARKS)


def _is_journal(text: str) -> bool:
    """Whether it is a running program's log: its lines have a time, to the very end."""
    last_lines = text[-_SAMPLE:].rstrip().rsplit("\n", _JOURNAL_LINES)[1:]
    is_timed = len(last_lines) == _JOURNAL_LINES and all(map(_TIMED.match, last_lines))
    return is_timed and not test_totals(Lines("\n".join(last_lines)))


def _once_each(found: list[Finding]) -> list[Finding]:
    """A build repeats a diagnostic in its summary, and for each file that includes the faulty one."""
    firsts: dict[tuple[str, str], Finding] = {}
    repeats = defaultdict[Finding, list[range]](list)
    for finding in found:
        first = firsts.setdefault((finding.place, finding.cause), finding)
        if first is not finding:
            repeats[first] += finding.blocks
    for first, blocks in repeats.items():
        first.blocks += tuple(blocks)
    return list(firsts.values())


def _pair_with_causes(lines: Lines, tests: list[Finding], messages: list[Finding]) -> None:
    """Some runners list a located message for each failure, and then the tests' names in the same order."""
    if len(tests) != len(messages) or any(test.evidence for test in tests):
        return
    first = messages[0].line
    while first > 1 and lines[first - 1][:2] in ("", "E ", "  "):
        first -= 1
    for test, message in zip(tests, messages, strict=True):
        report = Explanation(lines, first, message.line + 1)
        test.cause = report.cause or message.cause
        test.place = message.place
        test.blocks += (range(message.line, message.line + 1),)
        first = message.line + 1
