"""What a line of output is: a failure, a frame, a total, noise. The rules here hold for any tool."""

import re
from enum import IntEnum

import numpy as np

from ctxmode.readers import runners
from ctxmode.readers.substrings import holders


class Cue(IntEnum):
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


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# What CI systems, `docker compose` and `docker build` put before every line. `gh run view --log` adds the
# job and the step before the time, and GitLab the stream after it.
PREFIX = (
    r"(?>(?:[^\t]++\t[^\t]++\t\ufeff?)?\[?\d{4}-\d\d-\d\dT[\d:.]+Z\]? (?:[\da-f]{2}[OE][ +])?"
    r"|\[\d\d:\d\d:\d\d\] |[\w.-]++(?<=\d) +\| |#\d+ \d+\.\d+ |)"
)
_TAG = r"\s*+(?>(?:\[(?:INFO|info|ERROR|error|WARNING|warn)\]\s*+)?)"
_STARTS = {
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
    # What starts with a file and a line is a compiler's or a linter's complaint.
    Cue.TROUBLE: (r"[\w./\\-]++(?<!\d)(?::\d+:|\(\d+,\d+\))(?!.* note: )",),
}
_KNOWN = "|".join(f"(?P<{cue.name}>{'|'.join(starts)})" for cue, starts in _STARTS.items())
# No runner starts a line with a date, and most logs do: that spares trying each of the known starts.
_DATE = r"\[?\d{4}[-/]\d\d[-/]\d\d[ T]|\w{3} +\d\d? \d\d:\d\d"
_START = re.compile(f"{PREFIX}(?P<tagged>{_TAG})(?:(?={_DATE})|{_KNOWN}|)")
_FOREIGN, _FAILED_TEST = re.compile(runners.FOREIGN), re.compile(runners.FAILED_TEST_END)

# A line is read closely only if it holds one of these, which are far quicker to look for.
_TRIGGERS = (
    "err|fail|fatal|exception|panic|traceback|warn|abort|crash|killed|denied|refused|not |n't|unable|invalid|"
    "missing|expected|undefined|timeout|timed out|exceed|exit|segmentation|critical|severe|conflict|violat|"
    "pass|skip|deprecated|of memory|no such|caused by| e | ok|http/|status|"
    "✓|✗|✕|✖|✘|× |❌|错误|失败|异常|超时|警告|无法|拒绝"
)
# Where each alternative starts with a fixed character, `re` skips ahead to it, several times faster.
_NOTHING_WRONG = _any(
    r"(?:0(?<!\w0)|no(?<!\wno)|without) (?:tests? )?(?:error|fail|warning)\w*",
    r"(?:error|fail|warning)\w*\"?\s*[:=]?\s*(?:0|false|null|nil|none)\b(?![.:]\d)",
)
_PASSED = re.compile(r"(?:PASS(?:ED)?|SKIP(?:PED)?|XFAIL|\.\.\. ?(?:ok|OK|skipped|ignored))\b|✓|✔")
_COUNT = re.compile(r" (?<=\d )(?:tests? )?(?:passed|failed|failures?|skipped|ok)\b(?=[,;. ]|$)")
_VERDICT = _any(
    r"aborting due to|\*\*\* .*Error \d|BUILD FAIL|Build (?:FAILED|failed)|Command failed",
    r"Test failed\.|could not compile",
    r"exit(?:ed)?(?: with)?(?: exit)? (?:code|status):? [1-9]|exited with [1-9]|non-zero exit",
)
_FAILURE = _any(
    r"error(?:(?<=[\d)]: error)|(?<=\d - error)|(?<=fatal error))\b",  # gcc, clang, tsc
    r"error(?<![\s\S]error)(?:\[\w+\]| TS\d+)?: |e(?<![\s\S]e): ",  # rustc, tsc, Kotlin
    r"\.\w+:\[\d+,\d+\] |undefined reference|\.go:\d+:\d+: ",  # javac under Maven, ld, go build
    r"Error(?:: | \[|$)|Exception(?:: |$| in thread)|Failure(?:: |$)|Traceback \(|panic(?::|ked)|Caused by: ",
    r"ssert\w*\b.* fail|Segmentation fault|Fatal error|FATAL|CRITICAL|PANIC|ut of memory",
)
_ERROR = _any(
    r"ERR(?:OR)?\b|FAIL(?:ED|URES?)?\b|SEVERE|✗|✕|✖|✘|❌|×(?<!\S×) \w|错误|失败|异常",
    r"rror[:\]!]|atal[:\]!]|Fail(?:ed|ures?)[:\]!]|level[\"=: ]+(?:error|fatal)|E(?<=\d E) \w",
)
_SERVER_ERROR = re.compile(r'HTTP/[\d.]+"? 5\d\d\b|status(?:_code)?[=:] ?5\d\d\b')
_ROUTINE = re.compile(r"\d\]?[ -]+\[?(?:INFO|DEBUG|TRACE)\b")  # a level that follows a time
# A word inside a path or a name is no alarm.
_WORD = r"[^\w/.$-](?:{})(?![\w/(-]|\.\w)"
_WARNING = re.compile(_WORD.format(r"warn(?:ing)?|deprecated|\w+warning(?=: )"))
_TROUBLE = re.compile(
    _WORD.format(
        "errors?|fail(?:s|ed|ing|ures?)?|fatal|exception|abort(?:ed|ing)?|crash(?:ed)?|killed|denied|refused"
        "|not (?:found|defined|exist|match)|can ?not|can't|could not|couldn't|doesn't|does not|unable to"
        "|invalid|missing|unexpected|expected|undefined|timed out|timeout|exceeded|no such"
        "|conflict|violations?"
    )
)
_CHINESE_TROUBLE = re.compile("超时|无法|拒绝|错误|失败|异常")


def counts_failures(totals: str) -> bool:
    return bool(re.search("fail|error", _NOTHING_WRONG.sub("", totals.lower())))


def cues_of(lines: list[str]) -> list[Cue]:
    cues = [Cue.PLAIN] * len(lines)
    triggered = set(np.concatenate(list(holders(lines, _TRIGGERS.split("|")).values())).tolist())
    for number, start in enumerate(map(_START.match, map(str.rstrip, lines))):
        if start and (start.lastgroup != "tagged" or number in triggered):
            cues[number] = _cue(start)
    return cues


def _cue(start: re.Match[str]) -> Cue:
    known = Cue.__members__.get(start.lastgroup or "", Cue.PLAIN)
    body = start.string[start.end("tagged") :]
    if known not in (Cue.PLAIN, Cue.TROUBLE):
        return Cue.FOREIGN_FRAME if known is Cue.FRAME and _FOREIGN.search(body) else known
    cue = _by_words(start.string[start.start("tagged") :], body)
    if known is Cue.TROUBLE and cue in (Cue.PLAIN, Cue.TROUBLE, Cue.ERROR):
        return Cue.TROUBLE if cue is Cue.PLAIN else Cue.FAILURE
    return cue


def _by_words(line: str, body: str) -> Cue:
    if _PASSED.search(body) and "FAIL" not in body.replace("XFAIL", "") and "ERROR" not in line:
        return Cue.PASSED
    if _FAILED_TEST.search(body):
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
    if _ROUTINE.search(line, 0, 120):
        return Cue.WARNING if _FAILURE.search(body) or _is_trouble(lowered) else Cue.PLAIN
    is_warning = "警告" in line or (("warn" in lowered or "deprec" in lowered) and _WARNING.search(lowered))
    if _FAILURE.search(body):
        return Cue.TROUBLE if is_warning and "error" not in line else Cue.FAILURE
    if _ERROR.search(line):
        return Cue.ERROR
    return Cue.WARNING if is_warning else Cue.TROUBLE if _is_trouble(lowered) else Cue.PLAIN


def _is_trouble(lowered: str) -> bool:
    return bool(_TROUBLE.search(lowered) or (not lowered.isascii() and _CHINESE_TROUBLE.search(lowered)))
