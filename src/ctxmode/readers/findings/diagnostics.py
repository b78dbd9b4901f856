"""What compilers and linters say about a place in a file.

A diagnostic has one of three layouts: its position and its message on one line; a line and column under the
file's name; or its message above an arrow to its position.
"""

import re
from collections.abc import Container
from functools import lru_cache

from ctxmode.readers.findings.finding import DIAGNOSTIC, ERROR, NOTE, WARNING, Finding, severity_of
from ctxmode.readers.findings.scanning import Form, Lines, indent_of, verbose

_MOST_BLOCK_LINES = 40
_MOST_CONTEXT_LINES = 6
_MOST_LABELS = 2
_WRAPPED_WITHIN = 3  # lines, in which a message that was wrapped ends with its rule
_MESSAGE_WITHIN = 3  # lines above an arrow
_REMEMBERED = 1024  # messages: a linter repeats most of its own

_FILE = r"""
    (?:file://)?
    (?P<file> (?:[A-Za-z]:(?=[\\/]))? [^\s:"'<>|,=]{0,300}? (?: \.[A-Za-z]\w{0,9} | [a-z]file ) )
"""
_POSITION = r"""
    (?: :\ ?[\[(]?(?:line\ )? | \( )   # :3:7, (3,7), :[3,7] or `: line 3, col 7`
    (?P<line>\d+) (?: [:,.]\ ?(?:col\ )? (?P<column>\d+) )? (?:[-,:]\d+)* [)\]]?
"""
_SEVERITY = r"""
    (?i: (?:fatal\ )?error | fatal | warn(?:ing)? | note | info(?:rmation)? | hint | style | remark )
"""
_HAS_POSITION = verbose(r"\.[A-Za-z]\w{0,9}+ (?: :\ ?[\[(]?(?:line\ )? | \( ) \d")

_INLINE = verbose(
    rf"""
    \s* (?: (?:\#\#)? \[? (?P<severity> {_SEVERITY} | [ew](?=:) ) \]? :? \s* (?<=[\s\]]) )?
    (?: \[\w+\][ ] | vet:[ ] )?
    {_FILE} {_POSITION} \ ?[:,]? (?: \s+ (?:-\ )? (?P<message>.*) )? $
    """
)
_ANNOTATION = Form(
    r"""
    ::(?P<severity>error|warning|notice)\ .*? file=(?P<file>[^,]+) ,line=(?P<line>\d+) .*?
    :: (?:\S+:\d+:\ )? (?P<message>.*)
    """,
    ",line=",
)
_MESSAGE_FIRST = Form(
    rf"\s* (?P<severity>{_SEVERITY}) \ •\ (?P<message>.*) \ •\ {_FILE} {_POSITION} \ •\ (?P<rule>\w+)", "•"
)
_ARROW = Form(
    rf"\s* (?: -->\ | [╭┌,][─-]\ ?\[? | Location:\ ) {_FILE} {_POSITION} \]? $",
    *("--> ", "╭", "┌", ",─", ",-", "Location: "),
)
_FILE_HEADING = verbose(rf"(?:In\ |FILE:\ )? {_FILE} (?: :? | \ line\ (?P<line>\d+): ) $")
_HAS_COLUMN = verbose(
    r"""
    : (?<=\d:) (?= \d+ :? [ ] )  # as in `12:5 `
    # Its line has white space before it, unlike one in `a.py:12:5`.
    (?: (?<=\s\d:) | (?<=\s\d\d:) | (?<=\s\d{3}:) | (?<=\s\d{4}:) | (?<=\s\d{5}:) )
    """
)
_ROW = verbose(r"\s+ (?:Line\ )? (?P<line>\d+) : \d+ :? \s+ (?P<message>\S.*)")
_UNDERLINED = Form(r"\s* \^ (?:-*\^|--)? \ (?P<message> [A-Z]+\d+ .* )", "^")

_LEADING_SEVERITY = verbose(
    rf"""
    (?: [\[(]? (?P<word> {_SEVERITY} | [CWEFR](?=:) ) [\])]? (?=[\s:\[]|$) | (?P<sign>[✖×✘⚠ℹ!xi])\ )
    [:\s]* (?:-\ )?
    """
)
_LEADING_RULE = verbose(
    r"""
    (?: \[ (?P<bracketed> [\w./-]+ ) (?:\([\w-]+\))? (?:,[^\]]*)? \]  # [rawtypes], [C0116(name), f]
      | (?P<bare> [A-Z]{1,8}\d{2,5} (?:/[\w/-]+)?                     # TS2304, MD013/line-length
          | [\w-]+\([\w/-]+\) (?=:)                                   # eslint(no-var)
          | [A-Za-z]+ (?:/[A-Za-z]\w+)+ (?=:|\ +━|\ +FIX) )           # Style/Documentation
    ) (?=[\s:]|$) [:\s]* (?:\[\*\]\ )?
    """
)
_TRAILING_RULE = verbose(
    r"""
      \ \[ (?: (?P<severity>Error|Warning)/ )? (?P<bracketed> [\w@/.=+,()#-]{2,} ) \] $
    | \ \( (?P<parenthesised> [@a-z][\w@]* (?:[-/][\w-]+)+ | [a-z]+[A-Z]\w+ | [a-z]{5,} ) \) $
    | \ \ (?P<column> [@a-z][\w@/-]+ ) $
    """
)
_TRAILING_SEVERITY = Form(r"\ \[ (?P<word>error|warning) \] $", "[error]", "[warning]")
_RULE_IN_NOTE = Form(
    r"`(?: \#\[(?:warn|deny)\( | -[DW]\ ) (?P<rule>[\w:-]+) | index\.html\#(?P<anchor>\w+)", "`", "#"
)
_WARNING_CLASS = Form(r"(?P<rule>\w+Warning):\ ", "Warning: ")
_MILD_RULE = verbose(r"(?P<warning>W\d{3,4}) $ | [CRI]\d{4} $")
_FRAME_TEXT = verbose(r"in\ | \+0x | \w+(?:Error|Exception|Failed|Exit) $ | required\ from | [(\[{] \S* $")
_EXCERPT = verbose(r"\s* (?: [>❯]?\ *\d*\ *[|│·] | \d+\ | [\^~] | [╰`]-*─* | =\ | \.\.\. | help: | note: )")
_LABEL = verbose(r"\s+ (?:symbol|reason|required|found)\ *: | [\s|│·]* (?:-+\ +)? \^+\ \w")


def diagnostics(lines: Lines, skip: Container[int] = ()) -> tuple[list[Finding], list[Finding]]:
    """An output's diagnostics; and apart from them, the other lines that start with `file:line:`.

    Those have no severity, rule or column, so they could as well be a test's log or a search's matches.
    The lines in `skip` have neither.
    """
    found: dict[int, Finding] = {}
    doubtful = []
    for number in lines.holding(_HAS_POSITION, "file:"):
        if number in skip:
            continue
        line = lines[number]
        arrow = _ARROW.match(line)
        finding = _above_arrow(lines, number, arrow) if arrow else _inline(lines, number, line)
        if finding and finding.severity:
            found[finding.line] = finding
        elif finding:
            finding.severity = ERROR
            doubtful.append(finding)
    for number, match in lines.matching(_ANNOTATION):
        found[number] = _diagnostic(
            number, match["file"], match["line"], match["message"].partition("%0A")[0]
        )
        found[number].severity = severity_of(match["severity"])
    for finding in _under_headings(lines):
        found[finding.line] = finding
    return _with_blocks(lines, [found[number] for number in sorted(found) if number not in skip]), doubtful


def _diagnostic(number: int, file: str, line: str, message: str) -> Finding:
    severity, rule, cause = _split_message(message)
    return Finding(
        DIAGNOSTIC, file, number, severity=severity, place=f"{file}:{line}", rule=rule, cause=cause
    )


@lru_cache(_REMEMBERED)
def _split_message(message: str) -> tuple[str, str, str]:
    """Its severity, rule and cause. The severity is empty if nothing tells it."""
    severity, text = _split_severity(message.strip())
    text = text.removeprefix("[Correctable] ")
    rule = ""
    leading = _LEADING_RULE.match(text)
    if leading:
        rule = leading["bracketed"] or leading["bare"]
        text = text[leading.end() :]
    if leading and not severity:
        severity, text = _split_severity(text)
    warning = _WARNING_CLASS.match(text)
    if warning:
        return WARNING, warning["rule"], text[warning.end() :]
    severity, rule, cause = _split_ending(severity, rule, text)
    if rule and not severity:
        severity = severity_of_rule(rule)
    return severity, rule, cause


def severity_of_rule(rule: str) -> str:
    """Where a tool gives no severity, its rule's first letter may."""
    mild = _MILD_RULE.match(rule)
    if not mild:
        return ERROR
    return WARNING if mild["warning"] else NOTE


def _split_severity(text: str) -> tuple[str, str]:
    """The severity that a text starts with, and the rest."""
    match = _LEADING_SEVERITY.match(text)
    if not match:
        return "", text
    word = match["word"] or match["sign"]
    return ERROR if word == "F" else severity_of(word), text[match.end() :]


def _split_ending(severity: str, rule: str, text: str) -> tuple[str, str, str]:
    """A message's severity, rule and cause, with what the end of its text adds to the first two."""
    ending = _TRAILING_SEVERITY.search(text)
    if ending:
        severity = severity_of(ending["word"])
        text = text[: ending.start()]
    ending = _TRAILING_RULE.search(text)
    if ending:
        name = ending["bracketed"] or ending["parenthesised"] or ending["column"]
        if not name.endswith("proj"):  # MSBuild's project
            rule = f"{rule} {name}".lstrip()
        severity = severity_of(ending["severity"] or "", severity) or severity_of_rule(rule.partition(" ")[0])
        text = text[: ending.start()]
    return severity, rule, text.strip()


def _inline(lines: Lines, number: int, line: str) -> Finding | None:
    match = _INLINE.match(line) or _MESSAGE_FIRST.match(line)
    if not match or _FRAME_TEXT.match(match["message"] or "in "):
        return None
    finding = _diagnostic(number, match["file"], match["line"], match["message"])
    finding.severity = finding.severity or severity_of(match["severity"] or "", "")
    if match.lastgroup == "rule":
        finding.rule = match["rule"]
    if finding.severity and finding.cause == finding.cause.upper():
        _take_message_below(lines, finding)
    if finding.severity:
        return finding
    if indent_of(line):
        return None
    finding.severity = ERROR if match["column"] else ""
    return finding


def _take_message_below(lines: Lines, finding: Finding) -> None:
    below = lines.nearest(finding.line, 1)
    if not indent_of(lines[below]) or _EXCERPT.match(lines[below]):
        return
    severity, _, finding.cause = _split_message(lines[below])
    finding.severity = severity or finding.severity
    finding.evidence = (below,)


def _above_arrow(lines: Lines, number: int, arrow: re.Match[str]) -> Finding | None:
    for above in range(number - 1, max(number - 1 - _MESSAGE_WITHIN, 0), -1):
        if not lines[above] or _EXCERPT.match(lines[above]):
            return None
        text = lines[above].strip().removeprefix(">> Issue: ")
        finding = _diagnostic(above, arrow["file"], arrow["line"], text)
        if finding.severity:
            finding.evidence = (number,)
            return finding
    return None


def _under_headings(lines: Lines) -> list[Finding]:
    findings = []
    heading = 0
    file = None
    previous = 0
    for number in lines.holding(_HAS_COLUMN, *_UNDERLINED.signs):
        row = _ROW.match(lines[number]) or _UNDERLINED.match(lines[number])
        if not row:
            continue
        for above in range(number - 1, max(previous, number - _MOST_BLOCK_LINES), -1):
            named = _FILE_HEADING.match(lines[above])
            if named:
                heading = above
                file = named
                break
        else:
            if number - previous > _MOST_BLOCK_LINES:
                file = None
        previous = number
        if file:
            line = row.groupdict().get("line") or file["line"] or ""
            finding = _diagnostic(number, file["file"], line, row["message"])
            finding.severity = finding.severity or ERROR
            finding.heading = heading
            findings.append(finding)
    return findings


def _with_blocks(lines: Lines, findings: list[Finding]) -> list[Finding]:
    """Give each its excerpt, and fold a note that has no rule into the diagnostic above it."""
    kept: list[Finding] = []
    starts = [finding.line for finding in findings] + [len(lines) + 1]
    for finding, next_start in zip(findings, starts[1:], strict=True):
        if next_start > finding.line + 1:
            _read_block(lines, finding, next_start)
        if finding.severity != NOTE:
            kept.append(finding)
        elif not finding.rule and kept and _takes_note(kept[-1], finding):
            kept[-1].blocks = (range(kept[-1].line, finding.blocks[0].stop),)
            kept[-1].context = (*kept[-1].context, finding.line)[:_MOST_BLOCK_LINES]
        elif not finding.cause.startswith("In "):
            kept.append(finding)
    return kept


def _takes_note(above: Finding, note: Finding) -> bool:
    return above.severity != NOTE and note.line - above.blocks[0].stop <= 1


def _read_block(lines: Lines, finding: Finding, next_start: int) -> None:
    """The lines under a diagnostic that are indented, are quoted source, or finish its message."""
    depth = indent_of(lines[finding.line])
    stop = min(next_start, finding.line + _MOST_BLOCK_LINES)
    last = _finish_message(lines, finding, stop)
    labels = []
    context: list[int] = []
    for number in range(last + 1, stop):
        line = lines[number]
        if not line:
            continue
        if indent_of(line) <= depth and not _EXCERPT.match(line):
            is_underlined = lines[number + 1].lstrip().startswith(("^", "~")) and not finding.heading
            if not is_underlined:
                break
        last = number
        note = None if finding.rule else _RULE_IN_NOTE.search(line)
        if note:
            finding.rule = note["rule"] or f"clippy::{note['anchor']}"
        if _LABEL.match(line):
            labels.append(number)
        elif line.lstrip(" =").startswith("help:"):
            context.insert(min(len(context), 1), number)
        elif number not in finding.evidence and _is_worth_showing(line, finding):
            context.append(number)
    finding.evidence += tuple(labels[:_MOST_LABELS])
    finding.context = tuple(context[:_MOST_CONTEXT_LINES])
    finding.blocks = (range(finding.line, last + 1),)
    for number in labels[:1]:
        finding.cause += ": " + " ".join(lines[number].lstrip(" |│·^-").split())


def _finish_message(lines: Lines, finding: Finding, stop: int) -> int:
    """Join a message that runs on over lines to its rule. Returns its last line."""
    if finding.rule or finding.evidence:
        return finding.line
    following = range(finding.line + 1, min(finding.line + 1 + _WRAPPED_WITHIN, stop))
    for number in following:
        line = lines[number]
        if not line or _EXCERPT.match(line):
            break
        rule = _TRAILING_RULE.search(" " + line.strip())
        if rule and not rule["column"] and "(" not in line[rule.start() - 1 : rule.start()]:
            finding.evidence = tuple(range(finding.line + 1, number + 1))
            text = " ".join([finding.cause, *(lines[other].strip() for other in finding.evidence)])
            finding.severity, finding.rule, finding.cause = _split_ending(finding.severity, "", text)
            return number
    return finding.line


def _is_worth_showing(line: str, finding: Finding) -> bool:
    """Of numbered source, only the line at fault is."""
    number = line.lstrip(" >❯").partition(" ")[0]
    if number.isdigit():
        return finding.place.endswith(f":{number}")
    return any(map(str.isalnum, line))
