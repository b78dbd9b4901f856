"""The lines that say that a test failed: a verdict or a sign beside a name, a numbered title, a banner."""

from collections import defaultdict

from ctxmode.readers.findings.causes import STATED, Explanation, is_error, without_numbers
from ctxmode.readers.findings.scanning import Form, Lines, indent_of, verbose

_MOST_TITLE_LINES = 6
_MOST_LINES_TO_SEARCH = 3000
_CAUSE_WITHIN = 5  # lines
_SIGNS_OF_TESTS = ("✓", "✔", "ailed tests:")
_TAGS = r"\s* (?: \[ [^\]]{1,12} \] \ + ){0,2}?"  # [gw1] [ 42%], [ERROR]

VERDICT_FIRST = Form(
    rf"""
    {_TAGS}
    (?: (?:---\ )? FAIL(?:ED)?:? | \[\ *FAIL(?:ED)?\ *\] | \(fail\) | Failed (?=\ .+\ \[[<\d].*s\]$)
      | ERROR:? (?= \ \S+::\w | \ \w+\ \([\w.]+\) | \ \S+\.py(?:$|\ -\ ) )  # before a test's id, not a log
    )
    \s+ (?:\[\ *[\d.]+s\]\ +)? (?! \( | \d+\ test | to\ )
    (?! \[ [\ \d%/]+ \] $ | [\d.]+[mun]?s $ | \d+[hm]\ \d+[ms] $ )  # progress or a time, with no name
    (?P<name> \S.* )
    """,
    *("FAIL", "ERROR", "(fail)", "Failed "),
)
VERDICT_LAST = Form(
    rf"""
    {_TAGS} (?! >\ Task | : | Tests\ run | [A-Za-z\ ]+\ FAILED )  # a step of a build is no test
    (?: test\ | -\ | \d+/\d+\ +Test\ +\#\d+:\ )?
    (?P<name> \S.*? ) (?<=\S) (?: \ + (?=\ [^\ ]) )?
    (?: \ +(?:--\ )?Time\ elapsed.* )?
    (?: \ (?: \.\.\.+ | --- | <<< | \*\*\* ) \ ? \**
        (?: FAIL | FAILED | FAILURE | Failed | ERROR | Timeout | Exception:\ \w+ ) !? (?:\ \*\*\*)?
      | \ FAILED | \ \[FAIL(?:ED)?\] | \ \(FAILED\ -\ \d+\) | (?<=[\w\]]) \ ERROR (?=\ +\[) )
    (?: \ +[\[(] [^\])]* [\])] | \ +[\d.]+\ sec )? $              # progress, or a time
    """,
    *("FAIL", "ERROR", "***"),
)
SIGN = Form(
    r"""
    \s* (?: [✗✘✕✖×●❌⨯] | \[-\] ) \s+ (?: \[fail\]:\  | \d+\ (?=\[) )?
    (?! Console $ | \d+\ \w+ (?:$|\ \(|\ fail) )  # not a section, nor a count
    (?P<name> .*[^:] ) $
    """,
    *"✗✘✕✖×●❌⨯",
    "[-] ",
)
TAP = Form(r"\s* not\ ok\b \ * \d* \ * (?:-\ )? (?! .*\#\ (?i:todo|skip) ) (?P<name> .* )", "not ok")
QUOTED = Form(
    r"(?: \#\s+Failed\ test | Test\ Case (?=.*'\ failed) ) \ '(?P<name>.*)'", "Failed test", "Test Case"
)
NUMBERED = Form(r"\s* (?P<number>\d{1,4}) \) (?:\ (?P<name>.*))? $", ") ")
BANNER = Form(r"_+\ (?:ERROR\ (?:at\ \w+\ of|collecting)\ )? (?P<name> [^_\s].* | _\w.* ) \ _+ $", "_ ")
ECHO = Form(
    r"""
    (?: ----\  | thread\ ' | Test\ Case\ ' ) (?P<name>.+?)
    (?: \ stdout\ ---- | '\ (?:\(\d+\)\ )?panicked | '\ started )
    """,
    *(" stdout --", " panicked", "' started"),
)
"""These name a test whether or not it failed."""

_TRAILER = verbose(
    r"""
    (?: \ \#\ time=.* | \ [(\[] <?\ ?[\d.]+\ ?(?:[mµn]?s|seconds) [)\]] | \ [\d.]+m?s | \t.*  # a time
      | \ \[\S+:\d+\]:? | \ ─+ | :                                                           # a place
    ) $
    """
)
_AFTER_NUMBER = verbose(r"\) (?<=\d\)) [ \n]")
_SECTION = Form(r"=+\ (?P<title>.+?)\ =+ $", "= ")
_NOT_FAILURES = verbose(r"(?i) pending | skipped | risky | incomplete | warning | deprecat")
_VERDICTS = ("Error:", "Failure:")
_VERDICT_ABOVE = Form(r"(?:Error|Failure): $", "Error:\n", "Failure:\n")


class Mention:
    """A line that names a failed test.

    Args:
        form: How it is written.
        name: As it is written there.
        lines: The output.
        line: Its number there.
        series: Which list of that form it is in. One list names each test once.
    """

    __slots__ = ("form", "indent", "last", "line", "message", "name", "series")

    def __init__(self, form: Form, name: str, lines: Lines, line: int, series: object = "") -> None:
        self.form = form
        self.series = series
        self.line = line
        self.indent = indent_of(lines[line])
        self.last = line
        """The last line of a title that takes several."""
        self.message = ""
        """What follows the name on its line."""
        if "::" in name or ".py - " in name:
            name, self.message = _split_message(name)
        self.name = _TRAILER.sub("", name).strip().removesuffix(":")


def find_mentions(lines: Lines, *, has_totals: bool) -> list[Mention]:
    """Every mention, in order. Signs and numbered lists mean failed tests only where tests are counted."""
    forms = [VERDICT_FIRST, VERDICT_LAST, TAP, QUOTED, ECHO]
    if has_totals or any(sign in lines.text for sign in _SIGNS_OF_TESTS):
        forms.append(SIGN)
    mentions: dict[int, Mention] = {}
    for form in forms:
        if form is ECHO and not mentions:
            continue
        for number, match in lines.matching(form, skip=mentions):
            series = lines[number].lstrip()[:1] if form in (SIGN, ECHO) else ""
            mentions[number] = Mention(form, match["name"] or match[0].strip(), lines, number, series)
    for mention in _banners(lines) + (_numbered(lines) + _under_verdicts(lines) if has_totals else []):
        mentions.setdefault(mention.line, mention)
    return [mentions[number] for number in sorted(mentions) if mentions[number].name]


def mentions_by_count(lines: Lines, count: int) -> list[Mention]:
    """For an unknown form: as many lines as the tool counts, which start alike and stand above a cause."""
    if count < 2 or len(lines) > _MOST_LINES_TO_SEARCH:
        return []
    alike = defaultdict(list)
    for number in range(1, len(lines) + 1):
        line = lines[number]
        words = line.split(None, 1)
        if len(words) == 2 and not is_error(line) and words[0] not in ("at", "File"):
            alike[indent_of(line), without_numbers(words[0])].append((number, words[1]))
    for members in alike.values():
        if not len(members) == count == len({without_numbers(name) for _, name in members}):
            continue
        reports = [Explanation(lines, number + 1, number + _CAUSE_WITHIN) for number, _ in members]
        if all(report.strength == STATED for report in reports):
            return [Mention(SIGN, name, lines, number) for number, name in members]
    return []


def _split_message(text: str) -> tuple[str, str]:
    """`path::test[a - b] - message`, as its name and its message."""
    name, _, message = text.partition(" - ")
    if name.count("[") > name.count("]"):
        name, closer, message = text.partition("] - ")
        name += closer[:1]
    return name, message


def _banners(lines: Lines) -> list[Mention]:
    """Titles between underscores, apart from those in a section on tests that did not fail."""
    banners = dict(lines.matching(BANNER))
    if not banners:
        return []
    sections = dict(lines.matching(_SECTION))
    mentions = []
    is_about_failures = True
    for number in sorted(banners | sections):
        if number in sections:
            is_about_failures = sections[number]["title"] in ("FAILURES", "ERRORS")
        elif is_about_failures and not banners[number]["name"].startswith(("summary", "coverage")):
            mentions.append(Mention(BANNER, banners[number]["name"], lines, number))
    return mentions


def _numbered(lines: Lines) -> list[Mention]:
    """Titles that count up from 1. Each list is a series."""
    mentions = []
    start = 0
    expected = 0
    for number in lines.holding(_AFTER_NUMBER):
        match = NUMBERED.regex.match(lines[number])
        if not match:
            continue
        if int(match["number"]) == 1:
            start = number
            introduction = lines[lines.nearest(number, -1)].strip()
            is_other_list = introduction.endswith((":", ")", "status")) and _NOT_FAILURES.search(introduction)
            expected = 0 if is_other_list else 1
        if int(match["number"]) != expected:
            continue
        expected += 1
        name, last = _whole_title(lines, number, match["name"] or "")
        if not name.startswith("Skipped:"):
            mentions.append(Mention(NUMBERED, name, lines, number, start))
            mentions[-1].last = last
    return mentions


def _under_verdicts(lines: Lines) -> list[Mention]:
    """Names that stand below a line with only a verdict."""
    mentions = []
    for number, _ in lines.matching(_VERDICT_ABOVE):
        if lines[number + 1].endswith(":"):
            mentions.append(Mention(_VERDICT_ABOVE, lines[number + 1], lines, number))
            mentions[-1].last = number + 1
    return mentions


def _whole_title(lines: Lines, number: int, name: str) -> tuple[str, int]:
    """A title can go on below, a level to a line, to a colon. Returns it with its last line."""
    if name in _VERDICTS:
        return lines[number + 1].strip(), number + 1
    parts = [name]
    for below in range(number + 1, number + _MOST_TITLE_LINES):
        line = lines[below]
        if indent_of(line) <= indent_of(lines[below - 1]) or is_error(line) or NUMBERED.match(line):
            break
        if line.strip() == "Message:":
            break
        parts.append(line.strip())
        if line.endswith(":"):
            return " › ".join(filter(None, parts)), below
    return name, number
