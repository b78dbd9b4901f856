"""A failure in a line or two, for a record that outlasts the output."""

from ctxmode.readers.findings import read_failures
from ctxmode.readers.findings.causes import is_error
from ctxmode.readers.findings.failed_tests import failed_tests
from ctxmode.readers.findings.finding import ERROR, TEST, Finding
from ctxmode.readers.findings.scanning import Lines, verbose
from ctxmode.readers.findings.totals import diagnostic_totals, test_totals

_ERROR_SIGNS = ("rror", "xception", "panic", "fatal", "错误")
_TROUBLE_SIGNS = ("FAIL", "ERR", "失败", "rror", "ailed", "not found", "No such", "denied", "refused")
_GAVE_UP = verbose(r"FAIL | .*BUILD\ FAIL | make:\ \*\*\* | \[ERROR\] | npm\ (?:ERR!|error)")
_CAUSE_LINES = 2
_NAMED = 5


def summarise(text: str) -> tuple[list[str], str]:
    """The lines of a failed command's output that best say why, and the names of what failed."""
    raw = text.rstrip().split("\n")
    lines = Lines(text, raw)
    failures = failed_tests(lines, test_totals(lines))
    if not any(test.evidence for test in failures):  # or else diagnostics are not worth a hook's time
        failures = [item for item in read_failures(lines, has_failed=True).items if item.severity == ERROR]
    explained = [item for item in failures if item.evidence or item.kind != TEST]
    numbers = _lines_of(explained[0]) if explained else [_last_words(lines)]
    return [raw[number - 1].strip() for number in numbers], _names(failures)


def reports_failure(text: str) -> bool:
    """Whether the last lines of an output say that its command failed."""
    lines = Lines(text)
    if any(test_totals(lines).values()) or any(diagnostic_totals(lines).values()):
        return True
    if any(_GAVE_UP.match(line) or (line[:1].strip() and is_error(line)) for line in text.split("\n")):
        return True
    return any(" error " in lines[item.line] for item in read_failures(lines, has_failed=False).items)


def _lines_of(finding: Finding) -> list[int]:
    if finding.kind == TEST:
        return list(finding.evidence[:_CAUSE_LINES])
    return [finding.line, *finding.evidence][:_CAUSE_LINES]


def _last_words(lines: Lines) -> int:
    """A traceback ends with its cause, while anything else starts with it."""
    errors = [number for number in lines.holding(*_ERROR_SIGNS) if is_error(lines[number])]
    numbers = errors or lines.holding(*_TROUBLE_SIGNS) or [len(lines)]
    return numbers[-1] if "Traceback (most recent call last):" in lines.text else numbers[0]


def _names(failures: list[Finding]) -> str:
    if not failures:
        return ""
    names = list(dict.fromkeys(item.name if item.kind == TEST else item.place for item in failures))
    more = [f"{len(names) - _NAMED} more"] if len(names) > _NAMED else []
    return f"{len(failures)} failing: {', '.join(names[:_NAMED] + more)}"
