"""grep output, by file."""

import re
from collections import Counter
from itertools import chain, pairwise

from ctxmode.readers.chunks import Chunker, counted
from ctxmode.readers.findings.finding import MATCH, NOTE, Finding
from ctxmode.readers.reading import Reading
from ctxmode.readers.signs import is_log_like, sample, share
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source
from ctxmode.types import FieldValue

_DRIVE = r"(?:[A-Z]:)?"
_STEM = r"(?:[^\s:/\\]{0,99}[/\\][^:]{0,200}?|[^\s:]{0,99}?)"  # only a path with a folder may have spaces
_FILE = rf"{_DRIVE}(?:{_STEM}\.[A-Za-z]\w{{0,9}}|[^\s:]{{1,200}}?)"
_MATCH = lazy_regex(rf"({_FILE}):(?!:|//)")
_HAS_EXTENSION = lazy_regex(_DRIVE + r"[^:]*\.[a-z]\w{0,9}:")
_CONTEXT = lazy_regex(rf"--$|({_FILE})(?:-\d+-|=\d+=)|(?:grep|rg): |Binary file ")
_NUMBERED = lazy_regex(r"\d+[:=-]|--$")  # under a file's heading: a match, or its context
_NUMBERED_MATCH = lazy_regex(r"\d+:")
_NUMBERED_CONTEXT = lazy_regex(r"(\d{1,12})-")
_HEADING = lazy_regex(rf"{_FILE}$")
_DIAGNOSTIC = lazy_regex(
    r"""
      [^:]+ :\d+ (?::\d+)? :\ + (?: (?:fatal\ )?error | warning | note | [A-Z]{1,4}\d{3,4} | [CWEFR]: )
    | .* \(\w+\) $  # a linter's name, after its message
    """,
    re.VERBOSE,
)
_GREP_COMMAND = lazy_regex(r"\b(?:[ef]?grep|rg|ag|ack|findstr|Grep)\b")
_MESSAGES = ("grep: ", "rg: ", "Binary file ")
_MOST_OTHER_LINES = 0.05
_MOST_DIAGNOSTICS = 0.2
_FEWEST_WITH_EXTENSION = 0.7
_FEWEST_NUMBERED = 0.45  # of the lines: each file has at least one
_FEWEST_HEADINGS = 2  # a file viewer prints one, above numbered lines
_CONTEXT_WEIGHT = 0.01
_REPEATS_WAIT = 20  # turns, for a match that differs from an earlier one only in numbers and spaces
_COUNTED_FROM = 3  # matches in one file


def read_grep(source: Source, with_fields: bool) -> Reading | None:
    """Files take turns, with their distinct matches first. None unless the text is grep's."""
    headings = source.derive(_headings)
    if not headings and not _is_grep_output(source):
        return None
    files = source.derive(_files_of_lines)
    counts = Counter(filter(None, files))
    chunks = Chunker(source)
    seen = Counter[str]()
    distinct = Counter[str]()
    heard: set[str] = set()
    path = ""
    heading = -1
    for number, (matched_file, shape) in enumerate(zip(files, _shapes(source), strict=False), 1):
        label = ""
        weight = _CONTEXT_WEIGHT
        if number in headings:
            path = headings[number]
            heading = -1
        elif matched_file:
            path = matched_file
            seen[path] += 1
            code = shape.partition(":")[2]
            is_distinct = seen[path] == 1 or code not in heard
            heard.add(code)
            distinct[path] += is_distinct
            turn = distinct[path] if is_distinct else _REPEATS_WAIT + seen[path]
            weight = 1 / (turn + 1 / (1 + counts[path]))
            if seen[path] == 1 and counts[path] >= _COUNTED_FROM:
                label = f"{counted(counts[path], 'match')} in this file"
        fields: dict[str, FieldValue] | None = {"file": path} if with_fields else None
        title = path if with_fields else ""
        index = chunks.take_lines(number, weight, title=title, parent=heading, label=label, fields=fields)
        if number in headings:
            heading = index
    summary = f"{counted(counts.total(), 'match')} in {counted(len(counts), 'file')}"
    return Reading("grep", chunks.units, summary)


def matched_files(source: Source) -> list[Finding]:
    """A finding for each file of grep's output, with its count."""
    files = source.derive(_files_of_lines)
    findings: dict[str, Finding] = {}
    for number, file in enumerate(files, 1):
        if file and file not in findings:
            findings[file] = Finding(MATCH, file, number, severity=NOTE)
    for file, count in Counter(filter(None, files)).items():
        findings[file].count = count
    return list(findings.values())


def _files_of_lines(source: Source) -> list[str]:
    """For each line, the file that it is a match in, or ""."""
    headings = source.derive(_headings)
    if not headings:
        return list(map(_file_of, source.lines))
    files = []
    heading = ""
    for number, line in enumerate(source.lines, 1):
        heading = headings.get(number, heading)
        files.append(heading if _NUMBERED_MATCH.match(line) else "")
    return files


def _headings(source: Source) -> dict[int, str]:
    """The files by their lines, where each is named once above its matches, as with `--heading -n`."""
    lines = sample(source)
    matches = [f"file:{line}" for line in lines if _NUMBERED_MATCH.match(line)]
    if not matches or share(_NUMBERED, lines) < _FEWEST_NUMBERED or not _HEADING.match(lines[0]):
        return {}
    is_grep = _GREP_COMMAND.search(source.name)
    if not is_grep and _is_another_tools(source, matches):
        return {}
    headings = {}
    above = ""
    for number, (line, below) in enumerate(pairwise(chain(source.lines, [""])), 1):
        if _is_heading(line, above=above, below=below):
            if not _HEADING.match(line):
                return {}
            headings[number] = line
        above = line
    with_extension = sum(1 for name in headings.values() if _HAS_EXTENSION.match(f"{name}:"))
    return headings if is_grep or with_extension >= _FEWEST_HEADINGS else {}


def _is_heading(line: str, *, above: str, below: str) -> bool:
    context = _NUMBERED_CONTEXT.match(line)
    if not context:
        return bool(line) and not _NUMBERED.match(line) and not line.startswith(_MESSAGES)
    # A name such as 2026-03-01.md looks like context, which has a neighbour with the next number.
    number = int(context[1])
    follows = above.startswith((f"{number - 1}:", f"{number - 1}-"))
    leads = below.startswith((f"{number + 1}:", f"{number + 1}-"))
    return not follows and not leads


def _shapes(source: Source) -> list[str]:
    """Each line without its digits and spaces."""
    return source.text.encode("utf-8", "replace").translate(None, b"0123456789 \t").decode().split("\n")


def _is_grep_output(source: Source) -> bool:
    lines = sample(source)
    matches = [line for line in lines if _MATCH.match(line)]
    others = [line for line in lines if not _MATCH.match(line) and not _CONTEXT.match(line)]
    if (
        len(others) > _MOST_OTHER_LINES * len(lines)
        or share(_HAS_EXTENSION, matches) < _FEWEST_WITH_EXTENSION
    ):
        return False
    return bool(_GREP_COMMAND.search(source.name)) or not _is_another_tools(source, matches)


def _is_another_tools(source: Source, matches: list[str]) -> bool:
    """Compilers, linters and loggers print `file:line:` too."""
    has_diagnostics = share(_DIAGNOSTIC, matches) > _MOST_DIAGNOSTICS
    return bool(source.metadata.exit_code) or has_diagnostics or is_log_like(matches)


def _file_of(line: str) -> str:
    """The file that a line is a match in. A line of context, or grep's own message, has none."""
    context = _CONTEXT.match(line)
    if (context and context[1] and ":" not in context[1]) or line.startswith(_MESSAGES):
        return ""
    match = _MATCH.match(line)
    return match[1] if match else ""
