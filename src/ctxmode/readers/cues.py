"""What a line of output is: a failure, a frame, a total, noise. The rules here hold for any tool."""

import re
from enum import IntEnum

import numpy as np

from ctxmode.readers import runners
from ctxmode.readers.patterns import Numbers
from ctxmode.readers.substrings import hold_any
from ctxmode.text.regexes import lazy_regex


class Cue(IntEnum):
    """What a line is."""

    PLAIN = 0
    NOISE = 1
    """Progress, downloads, a CI system's markers and a tool's stock advice."""
    PASSED = 2
    FRAME = 3
    FOREIGN_FRAME = 4
    """A stack frame in a runtime, a test runner or an installed package."""
    WARNING = 5
    TROUBLE = 6
    """It has a word for something going wrong."""
    ERROR = 7
    """It is marked as an error."""
    FAILURE = 8
    """An exception, a failed assertion or a compiler's error."""
    FAILED_TEST = 9
    """The title of a failed test's report."""
    DETAIL = 10
    """Expected and actual values, the failing statement, its location."""
    TOTALS = 11
    VERDICT = 12
    """A tool gives up. The cause stands above."""
    STEP_FAILED = 13
    STEP_PASSED = 14
    STEP = 15
    """A CI step or a command starts."""
    SECTION = 16
    """A runner moves on from a failure to what it captured, or to warnings."""
    BLANK = 17
    """Only a time or a level, with nothing after it."""


FRAMES = (Cue.FRAME, Cue.FOREIGN_FRAME)
_CUES_BY_NAME = dict(Cue.__members__)


def _any(*patterns: str) -> str:
    return "|".join(patterns)


_PREFIXES = _any(
    # GitHub Actions and GitLab. `gh run view --log` adds the job and the step, and GitLab the stream.
    r"(?:[^\t]++\t[^\t]++\t\ufeff?)?\[?\d{4}-\d\d-\d\dT[\d:.]+Z\]?(?: [\da-f]{2}[OE](?:\+|\b))?",
    r"\[\d\d:\d\d:\d\d\]",
    r"[\w.-]++(?<=\d) +\|",  # docker compose
    r"#\d+ \d+\.\d+",  # docker build
)
PREFIX = f"(?>(?:{_PREFIXES})(?: |$|(?<=[OE]\\+))|)"
"""What a CI system or a container puts before every line."""

_MARGIN = r"\s*+(?>(?:\[(?:INFO|info|ERROR|error|WARNING|warn)\]\s*+)?)"
_DATE = r"\[?\d{4}[-/]\d\d[-/]\d\d[ T]|\w{3} +\d\d? \d\d:\d\d"
_FILE_AND_LINE = r"[\w./\\-]++(?<!\d)(?::\d+:|\(\d+,\d+\))(?!.* note: )"
_STARTS = {
    Cue.BLANK: ("$",),
    Cue.PASSED: runners.PASSED,
    Cue.STEP_PASSED: runners.STEP_PASSED,
    Cue.STEP_FAILED: runners.STEP_FAILED,
    Cue.STEP: runners.STEP,
    Cue.NOISE: runners.NOISE,
    Cue.SECTION: runners.SECTION,
    Cue.TOTALS: runners.TOTALS,
    Cue.FAILED_TEST: runners.FAILED_TEST,
    Cue.DETAIL: runners.DETAIL,
    Cue.FRAME: runners.FRAME,
    Cue.TROUBLE: (_FILE_AND_LINE,),  # a compiler's or a linter's complaint
}
_KNOWN_START = _any(*(f"(?P<{cue.name}>{_any(*starts)})" for cue, starts in _STARTS.items()))
# No runner starts a line with a date, and most logs do: that spares trying each of the known starts.
_START = lazy_regex(f"{PREFIX}(?P<margin>{_MARGIN})(?:(?={_DATE})|{_KNOWN_START}|)")
_FOREIGN = lazy_regex(_any(*runners.FOREIGN))
_FAILED_TEST_END = lazy_regex(_any(*runners.FAILED_TEST_END))

# A line is read closely only if it holds one of these, which are far quicker to look for.
_TRIGGERS = (
    "err|fail|fatal|exception|panic|traceback|warn|abort|crash|killed|denied|refused|not |n't|unable|invalid|"
    "missing|expected|undefined|timeout|timed out|exceed|exit|segmentation|critical|severe|conflict|violat|"
    "pass|skip|deprecated|of memory|no such|caused by| e | ok|http/|status|"
    "✓|✗|✕|✖|✘|× |❌|错误|失败|异常|超时|警告|无法|拒绝"
)

# Below, an alternative starts with a fixed character and then looks behind: `re` finds that far faster.
_NOTHING_WRONG = lazy_regex(
    _any(
        r"(?:0(?<!\w0)|no(?<!\wno)|without) (?:tests? )?(?:error|fail|warning)\w*",  # 0 errors
        r"(?:error|fail|warning)\w*\"?\s*[:=]?\s*(?:0|false|null|nil|none)\b(?![.:]\d)",  # errors: 0
    )
)
_PASSED = lazy_regex(r"(?:PASS(?:ED)?|SKIP(?:PED)?|XFAIL|\.\.\. ?(?:ok|OK|skipped|ignored))\b|✓|✔")
_COUNT = lazy_regex(r" (?<=\d )(?:tests? )?(?:passed|failed|failures?|skipped|ok)\b(?=[,;. ]|$)")
_VERDICT = lazy_regex(
    _any(
        r"aborting due to|could not compile|BUILD FAIL|Build (?:FAILED|failed)|Command failed|Test failed\.",
        r"\*\*\* .*Error \d",  # make
        r"exit(?:ed)?(?: with)?(?: exit)? (?:code|status):? [1-9]|exited with [1-9]|non-zero exit",
    )
)
_FAILURE = lazy_regex(
    _any(
        r"error(?:(?<=[\d)]: error)|(?<=\d - error)|(?<=fatal error))\b",  # gcc, clang, tsc
        r"error(?<![\s\S]error)(?:\[\w+\]| TS\d+)?: ",  # at the line's start: rustc, tsc
        r"e(?<![\s\S]e): ",  # the same for Kotlin
        r"\.\w+:\[\d+,\d+\] ",  # javac under Maven
        r"\.go:\d+:\d+: ",  # go build
        r"Error(?:: | \[|$)|Exception(?:: |$| in thread)|Failure(?:: |$)|ssert\w*\b.* fail",
        r"Traceback \(|panic(?::|ked)|Caused by: |undefined reference",
        r"Segmentation fault|Fatal error|FATAL|CRITICAL|PANIC|ut of memory",
    )
)
_ERROR = lazy_regex(
    _any(
        r"ERR(?:OR)?\b|FAIL(?:ED|URES?)?\b|SEVERE|错误|失败|异常",
        r"✗|✕|✖|✘|❌|×(?<!\S×) \w",
        r"rror[:\]!]|atal[:\]!]|Fail(?:ed|ures?)[:\]!]",
        r"level[\"=: ]+(?:error|fatal)",
        r"E(?<=\d E) \w",  # Android's level
    )
)
_SERVER_ERROR = lazy_regex(r'HTTP/[\d.]+"? 5\d\d\b|status(?:_code)?[=:] ?5\d\d\b')
_ROUTINE_LEVEL = lazy_regex(r"\d\]?[ -]+\[?(?:INFO|DEBUG|TRACE)\b")  # it follows a time
_LEVEL_REACH = 120  # characters
_WORD = r"[^\w/.$-](?:{})(?![\w/(-]|\.\w)"  # a word inside a path or a name is no alarm
_WARNING = lazy_regex(_WORD.format(r"warn(?:ing)?|deprecated|\w+warning(?=: )"))
_TROUBLE = lazy_regex(
    _WORD.format(
        "errors?|fail(?:s|ed|ing|ures?)?|fatal|exception|abort(?:ed|ing)?|crash(?:ed)?|killed|denied|refused"
        "|not (?:found|defined|exist|match)|can ?not|can't|could not|couldn't|doesn't|does not|unable to"
        "|invalid|missing|unexpected|expected|undefined|timed out|timeout|exceeded|no such"
        "|conflict|violations?"
    )
)
_CHINESE_TROUBLE = lazy_regex("超时|无法|拒绝|错误|失败|异常")


def counts_failures(totals: str) -> bool:
    """Whether a line of totals counts any failure."""
    said = _NOTHING_WRONG.sub("", totals.lower())
    return "fail" in said or "error" in said


def read_cues(lines: list[str]) -> tuple[Numbers, Numbers]:
    """Each line's cue, and how far it is indented after any prefix."""
    cues = [Cue.PLAIN] * len(lines)
    indents = [0] * len(lines)
    is_triggered = hold_any(lines, tuple(_TRIGGERS.split("|"))).tolist()
    for index, start in enumerate(map(_START.match, map(str.rstrip, lines))):
        assert start  # every part of the pattern is optional
        indents[index] = len(start["margin"])
        if start.lastgroup != "margin" or is_triggered[index]:
            cues[index] = _cue(start)
    return np.array(cues, np.intp), np.array(indents, np.intp)


def _cue(start: re.Match[str]) -> Cue:
    known = _CUES_BY_NAME.get(start.lastgroup or "", Cue.PLAIN)
    body = start.string[start.end("margin") :]
    if known is Cue.FRAME and _FOREIGN.search(body):
        return Cue.FOREIGN_FRAME
    if known not in (Cue.PLAIN, Cue.TROUBLE):
        return known
    cue = _by_words(start.string[start.start("margin") :], body)
    if known is Cue.TROUBLE and cue is Cue.PLAIN:
        return Cue.TROUBLE
    if known is Cue.TROUBLE and cue in (Cue.TROUBLE, Cue.ERROR):
        return Cue.FAILURE  # it has both a place and a word for trouble
    return cue


def _by_words(line: str, body: str) -> Cue:
    """The cue of a line that starts in no known way. Its body is without a level such as `[ERROR]`."""
    if _PASSED.search(body) and "FAIL" not in body.replace("XFAIL", "") and "ERROR" not in line:
        return Cue.PASSED
    if _FAILED_TEST_END.search(body):
        return Cue.FAILED_TEST
    if len(_COUNT.findall(body)) > 1:
        return Cue.TOTALS
    lowered = f" {line.lower()}"
    if _NOTHING_WRONG.search(lowered):
        line = re.sub(_NOTHING_WRONG.pattern, "", line, flags=re.IGNORECASE)
        lowered = f" {line.lower()}"
    if _VERDICT.search(line):
        return Cue.VERDICT
    if _SERVER_ERROR.search(line):
        return Cue.ERROR
    return _severity(line, lowered, body)


def _severity(line: str, lowered: str, body: str) -> Cue:
    if _ROUTINE_LEVEL.search(line, 0, _LEVEL_REACH):
        return Cue.WARNING if _FAILURE.search(body) or _is_trouble(lowered) else Cue.PLAIN
    if _FAILURE.search(body):
        return Cue.TROUBLE if _is_warning(lowered) and "error" not in line else Cue.FAILURE
    if _ERROR.search(line):
        return Cue.ERROR
    if _is_warning(lowered):
        return Cue.WARNING
    return Cue.TROUBLE if _is_trouble(lowered) else Cue.PLAIN


def _is_warning(lowered: str) -> bool:
    if "警告" in lowered:
        return True
    return ("warn" in lowered or "deprec" in lowered) and bool(_WARNING.search(lowered))


def _is_trouble(lowered: str) -> bool:
    if _TROUBLE.search(lowered):
        return True
    return not lowered.isascii() and bool(_CHINESE_TROUBLE.search(lowered))
