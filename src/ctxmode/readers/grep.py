"""grep output, by file."""

import re
from collections import Counter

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
_DIAGNOSTIC = lazy_regex(
    r"""
      [^:]+ :\d+ (?::\d+)? :\ + (?: (?:fatal\ )?error | warning | note | [A-Z]{1,4}\d{3,4} | [CWEFR]: )
    | .* \(\w+\) $  # a linter's name, after its message
    """,
    re.VERBOSE,
)
_GREP_COMMAND = lazy_regex(r"\b(?:[ef]?grep|rg|ag|ack|findstr|Grep)\b")
_MOST_OTHER_LINES = 0.05
_MOST_DIAGNOSTICS = 0.2
_FEWEST_WITH_EXTENSION = 0.7
_CONTEXT_WEIGHT = 0.01
_REPEATS_WAIT = 20  # turns, for a match that differs from an earlier one only in numbers and spaces
_COUNTED_FROM = 3  # matches in one file


def read_grep(source: Source, with_fields: bool) -> Reading | None:
    """Files take turns, with their distinct matches first. None unless the text is grep's."""
    if not _is_grep_output(source):
        return None
    files = source.derive(_files_of_lines)
    counts = Counter(filter(None, files))
    chunks = Chunker(source)
    seen = Counter[str]()
    distinct = Counter[str]()
    heard: set[str] = set()
    path = ""
    for number, (matched_file, shape) in enumerate(zip(files, _shapes(source), strict=False), 1):
        label = ""
        weight = _CONTEXT_WEIGHT
        if matched_file:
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
        if with_fields:
            fields: dict[str, FieldValue] = {"file": path}
            chunks.take_lines(number, weight, title=path, label=label, fields=fields)
        else:
            chunks.take_lines(number, weight, label=label)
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
    return list(map(_file_of, source.lines))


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
    if _GREP_COMMAND.search(source.name):
        return True
    # Compilers and linters print `file:line:` too.
    has_diagnostics = share(_DIAGNOSTIC, matches) > _MOST_DIAGNOSTICS
    return not (source.metadata.exit_code or has_diagnostics or is_log_like(matches))


def _file_of(line: str) -> str:
    """The file that a line is a match in. A line of context, or grep's own message, has none."""
    context = _CONTEXT.match(line)
    if (context and context[1] and ":" not in context[1]) or line.startswith(("grep: ", "rg: ")):
        return ""
    match = _MATCH.match(line)
    return match[1] if match else ""
