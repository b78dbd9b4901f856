"""The lines on which a tool sums up, and the failures that they count."""

from ctxmode.readers.findings.scanning import Lines, verbose

_LONGEST_LINE = 200
_SUMMARY_SIGNS = (
    verbose(r"ail (?: (?<=\ fail) | (?<=Fail) | (?<=\(fail)ures= )"),
    verbose(r"rror (?: s?\ in\  | (?<=\(error)s= )"),
    " FAILED TEST",
)
_FAILED = verbose(
    r"""
      (?<![\w./:-]) (\d+) \ (?: (?:tests?|specs?|examples?|checks?)\ )? (?i: fail(?:ed|ing|ures?)? ) \b
      (?! [:=]\ *\d )
    | (?: \bFail(?:ures|ed)?: | \bfailures= | ^[#ℹ]\ fail\ ) \ * (\d+) \b
    """
)
_ERRORS = verbose(r"(?<![\w./:-]) (\d+) \ (?:previous\ )? errors? \b | \b (?:Errors:\ |errors=) (\d+)")
# Besides its failures, a summary counts something else, or says nothing else.
_TEST_SUMMARY = verbose(
    r"""
      .* \b \d+\ (?i: passed | passing | tests? | specs? | examples? | runs | total | skipped ) \b
    | .* \b (?: Tests(?:\ run)? | Passed ) : | \s* Tests\ +\d
    | \W* (?: \d+\ (?i:fail\w*|errors?) [,\ ]* )+ (?: in\ \d.* | \W* ) $
    | [#ℹ]\ fail\ \d+ $ | FAILED\ \(
    """
)
_ERRORS_OF_TESTS = verbose(r"= | FAILED | Tests | \d.* \ errors?\ in\ [\d.]+s\b")  # not a compiler's
_COUNTS_FILES = verbose(r"\s* (?:Test\ (?:Suites|Files)|Suites|Snapshots)\b | .*Time\ elapsed | .*Wstat")
_COUNT_OF_DIAGNOSTICS = verbose(r"\  (?<=\d\ ) (?: error | warning | problem | issue | offense | previous )")
_DIAGNOSTIC_SUMMARY = verbose(
    r"""
      \W* (?:Found\ )? \d+\ (?:error|warning|problem|issue|offense) s?
      (?: $ | [.,] | \ (?:\(|in\ |and\ |generated|found) )
    | error:\ (?:could\ not\ compile|aborting) .* \d\ previous
    """
)


def failed_tests_on(line: str) -> int | None:
    """How many failed tests a line counts. None if it is not a summary of tests."""
    if len(line) > _LONGEST_LINE or not _TEST_SUMMARY.match(line):
        return None
    failed = _FAILED.search(line)
    errors = _ERRORS.search(line)
    if not failed and not (errors and _ERRORS_OF_TESTS.match(line)):
        return None
    return sum(int(match[1] or match[2]) for match in (failed, errors) if match)


def test_totals(lines: Lines) -> dict[int, int]:
    """Each line that sums up a run of tests, with the failures that it counts."""
    totals = {}
    for number in lines.holding(*_SUMMARY_SIGNS):
        line = lines[number]
        count = failed_tests_on(line)
        if count is not None and not _COUNTS_FILES.match(line):
            totals[number] = count
    return totals


def diagnostic_totals(lines: Lines) -> dict[int, int]:
    """Each line that sums up a compiler's or a linter's run, with the errors that it counts."""
    totals = {}
    for number in lines.holding(_COUNT_OF_DIAGNOSTICS):
        line = lines[number]
        if _DIAGNOSTIC_SUMMARY.match(line) and "fixable" not in line:
            errors = _ERRORS.search(line)
            totals[number] = int(errors[1] or errors[2]) if errors and " fixed" not in line else 0
    return totals
