"""What a line of output is: a failure, a frame, a total, noise.

The general rules need no knowledge of the tool. Those of the common runners and compilers stand beside
them, each named, where the general ones would miss or misjudge a line.
"""

import re
from bisect import bisect_right
from enum import IntEnum
from itertools import accumulate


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


# What CI systems, `docker compose` and `docker build` put before every line.
_PREFIX = re.compile(
    r"\[?\d{4}-\d\d-\d\dT[\d:.]+Z\]? |\[\d\d:\d\d:\d\d\] |[\w.-]+[-_]\d+ +\| |#\d+ \d+\.\d+ "
)
_TAG = re.compile(r"\s*(?:\[(?:INFO|info|ERROR|error|WARNING|warn)\]\s*)?")
_STARTS = {
    Cue.STEP_PASSED: (r"(?:The command .*|\") exited with 0\.",),
    Cue.STEP_FAILED: (
        r"(?:The command .*|\") exited with [1-9]|The command .* failed and exited",
        r"##\[error\](?:Process completed|The process|Bash exited)|ERROR: Job failed|Exited with code",
        r"Build step .* marked build as failure|ERROR: script returned exit code",
        r"No output has been received|The job exceeded the maximum",
    ),
    Cue.STEP: (r"\$ \S|##\[group\]Run ",),
    Cue.NOISE: (
        r"travis_(?:time|fold)|##\[(?:end)?group\]|section_(?:start|end):|\[Pipeline\]|Done\. Your build",
        r"Download(?:ing|ed)\b|Progress \(|(?:Receiving|Resolving|Unpacking) (?:objects|deltas)|remote: [CE]",
        r"Get:\d|Selecting previously|Preparing to unpack|Requirement already|Collecting \S",
        r"npm (?:ERR!|error)(?:\s*$| (?:This is|A complete|code ELIFE|errno|Exit status|Failed at| +/))",
        r"To see the full stack|Re-run Maven|For more information about|\[Help \d\]|-> \[Help",  # Maven
        r"Please refer to |After correcting the problems",
        r"\* Try:|(?:> )?Run with --|(?:\* |> )Get more help|Deprecated Gradle features",  # Gradle
        r"note: run with `RUST_BACKTRACE|info Visit https://yarn|-- Docs: https://docs.pytest",
    ),
    Cue.SECTION: (
        r"-+ Captured \w+ \w+ -|=+ (?:warnings summary|slowest|PASSES|tests coverage)|-+ coverage:",
    ),
    Cue.TOTALS: (
        r"(?:=+ )?\d+ (?:failed|passed|errors?|skipped|warnings?)\b.* in \d",  # pytest
        r"(?:Tests|Test Suites|Test Files):? +\d+ (?:failed|passed|skipped)",  # Jest, Vitest
        r"test result: ",  # cargo
        r"Tests run: \d+(?!.*Time elapsed)|\d+ tests? completed|BUILD SUCCESS",  # Maven, Gradle
        r"Found \d+ errors?|\d+ (?:warnings? and \d+ )?errors?(?: generated\.)?$",  # tsc, clang, javac
        r"Ran \d+ tests?|FAILED \(\w+=\d|\d+ (?:passing|failing)\b|. \d+ problems? \(|Tests: \d+, ",
        r"\d+ (?:examples?|tests?|runs|specs?), \d+ (?:failure|assertion|passed)",
    ),
    Cue.PASSED: (
        r"[✓✔√]|ok\s|PASS\b|--- (?:PASS|SKIP)|=== (?:RUN|CONT|PAUSE)|\[ +OK +\]|\? .*no test files",
    ),
    Cue.FAILED_TEST: (
        r"_{3,} \S.* _{3,}$|_ \S{40,} _$",  # pytest
        r"● (?!Console)",  # Jest
        r"--- FAIL: ",  # go test
        r"---- \S.* stdout ----",  # cargo
        r".*<<< (?:FAILURE|ERROR)!$|\S.* > .* FAILED$",  # Maven, Gradle
        r"\d{1,3}\)(?: |$)|(?:FAIL|ERROR): \w+ \(|not ok\b|(?:Failure|Error):$",
    ),
    Cue.DETAIL: (
        r"E {3}|> {3}\s*\S|\S+\.py:\d+: \w*(?:Error|Exception|Failed|Exit|Warning)$",  # pytest
        r"> +\d+ \||(?:[-+] )?(?:[Ee]xpected|[Rr]eceived|[Aa]ctual|[Gg]ot|[Ww]ant|left|right)(?: \w+)? ?:",
        r"--> \S+:\d|\S+_test\.go:\d+: |\* What went wrong:|(?:symbol|location) *: ",  # rustc, Go, Gradle, javac
    ),
    Cue.FRAME: (
        r"at (?:\S+ ?\(|\S+:\d|\S+ \S+ ?\(|.*:\d+:\d+\)?$)|File \".*\", line \d|#\d+ +(?:0x|/)|\.\.\. \d+ (?:more|common)",
        r"(?:from |# )?\S+:\d+:in [`']|/\S+\.go:\d+(?: \+0x|$)|\S+\.py:\d+: in |\d+: +(?:0x|\S+::)",
    ),
}
_START = _any(*(f"(?P<{cue.name}>{'|'.join(patterns)})" for cue, patterns in _STARTS.items()))
_FOREIGN = re.compile(
    r"node_modules|-packages/|/lib/python|/gems/|/rustc/|/src/(?:runtime|testing)/|[( ](?:node:|internal/)"
    r"|at (?:java|jdk|sun|scala|junit|System|org\.(?:junit|gradle|apache\.maven|springframework))\.|\.\.\. \d"
    r"|<frozen |: (?:core|std)::"
)

# A line is read closely only if it holds one of these, which are far quicker to look for.
_TRIGGERS = (
    "err fail fatal exception panic assert traceback warn abort crash kill denied refused not n't unable "
    "invalid missing unexpected undefined unknown timeout timed exceed exit *** segm critical severe "
    "conflict violat pass skip deprecat out.of no.such expected ✗ ✖ ✘ × ❌ 错误 失败 异常 超时 警告 无法 拒绝"
)
_NOTHING_WRONG = re.compile(
    r"\b(?:0|no|without) (?:tests? )?(?:errors?|fail\w+|warnings?)|(?:errors?|fail\w*|warnings?)\s*[:=]?\s*(?:0|false|null|nil|none)\b",
    re.IGNORECASE,
)
_PASSED = re.compile(r"(?:PASS(?:ED)?|SKIP(?:PED)?|XFAIL|\.\.\. ?(?:ok|OK|skipped|ignored))\b|[✓✔]")
_COUNT = re.compile(r"(?<![\w.])\d+ (?:tests? )?(?:passed|failed|failures?|skipped|ok)\b")
_VERDICT = _any(
    r"\*\*\* .*Error \d|BUILD FAIL|Build (?:FAILED|failed)|Command failed|Test failed\.|could not compile",
    r"exit(?:ed)?(?: with)?(?: exit)? (?:code|status):? [1-9]|exited with [1-9]|non-zero exit|aborting due to",
)
_FAILURE = _any(
    r"[\d)]:? (?:- )?(?:fatal )?error\b|^error(?:\[\w+\]| TS\d+)?: |^e: ",  # gcc, clang, tsc, rustc, Kotlin
    r"\.\w+:\[\d+,\d+\] |undefined reference|^\S+\.go:\d+:\d+: ",  # javac under Maven, ld, go build
    r"(?:Error|Exception|Failure)(?:: | \[|$)|Traceback \(|panic(?::|ked)|Caused by: |Exception in thread",
    r"[Aa]ssert\w*\b.* fail|Segmentation fault|Fatal error|FATAL|CRITICAL|PANIC|[Oo]ut of memory",
)
_ERROR = re.compile(
    r"(?:ERROR|ERR|FAIL(?:ED|URES?)?|SEVERE)\b|[✗✖✘❌]|^× |(?:[Ee]rror|[Ff]atal|Failed|Failures?)[:\]!]"
    r"|level[\"=: ]+(?:error|fatal)|\d E \w|错误|失败|异常"
)
_WORD = r"(?<![\w/.$-])(?:{})(?![\w/(-]|\.\w)"
_WARNING = re.compile(_WORD.format(r"warn(?:ing)?|deprecated") + r"|warning: |警告")
_TROUBLE = re.compile(
    _WORD.format(
        "errors?|fail(?:s|ed|ing|ures?)?|fatal|exception|abort(?:ed|ing)?|crash(?:ed)?|killed|denied|refused"
        "|not (?:found|defined|exist|match)|can ?not|can't|could not|couldn't|doesn't|does not|unable to|invalid"
        "|missing|unexpected|expected|undefined|timed out|timeout|exceeded|no such|conflict|violations?"
    )
    + "|超时|无法|拒绝"
)
_LOCATED = re.compile(r"[\w./\\-]+\.\w{1,5}(?::\d+:|\(\d+,\d+\))")
_SERVER_ERROR = re.compile(r'(?:HTTP/[\d.]+"?|status(?:_code)?[=:]) ?5\d\d\b')


def counts_failures(totals: str) -> bool:
    return bool(re.search("fail|error", _NOTHING_WRONG.sub("", totals).lower()))


def cues_of(lines: list[str]) -> list[Cue]:
    triggered = _holding_triggers(lines)
    return [_cue(line, number in triggered) for number, line in enumerate(lines)]


def _holding_triggers(lines: list[str]) -> set[int]:
    text = "\n".join(lines).lower()
    ends = list(accumulate(len(line) + 1 for line in text.split("\n")))
    found: set[int] = set()
    for trigger in (
        *(word.replace(".", " ") for word in _TRIGGERS.split()),
        " e ",
        "... ",
        "✓",
        "http/",
        "status",
    ):
        at = text.find(trigger)
        while at >= 0:
            found.add(number := bisect_right(ends, at))
            at = text.find(trigger, ends[number])
    return found


def _cue(line: str, is_triggered: bool) -> Cue:
    if prefix := _PREFIX.match(line):
        line = line[prefix.end() :]
    body = _TAG.sub("", line, 1).rstrip()
    if start := _START.match(body):
        cue = Cue[start.lastgroup or ""]
        return Cue.FOREIGN_FRAME if cue is Cue.FRAME and _FOREIGN.search(body) else cue
    if not body:
        return Cue.NOISE
    cue = _by_words(line, body) if is_triggered else Cue.PLAIN
    if cue in (Cue.PLAIN, Cue.TROUBLE, Cue.ERROR) and _LOCATED.match(body) and " note: " not in body:
        return Cue.TROUBLE if cue is Cue.PLAIN else Cue.FAILURE
    return cue


def _by_words(line: str, body: str) -> Cue:
    if _PASSED.search(body) and "FAIL" not in body.replace("XFAIL", ""):
        return Cue.PASSED
    if len(_COUNT.findall(body)) > 1:
        return Cue.TOTALS
    line = _NOTHING_WRONG.sub("", line)
    if _VERDICT.search(line):
        return Cue.VERDICT
    lowered = line.lower()
    is_warning = bool(_WARNING.search(lowered))
    if _FAILURE.search(body):
        return Cue.TROUBLE if is_warning and "error" not in line else Cue.FAILURE
    if _ERROR.search(line) or _SERVER_ERROR.search(line):
        return Cue.ERROR
    return Cue.WARNING if is_warning else Cue.TROUBLE if _TROUBLE.search(lowered) else Cue.PLAIN
