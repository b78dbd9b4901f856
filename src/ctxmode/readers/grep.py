"""grep output, by file."""

import re
from collections import Counter

from ctxmode.readers.chunks import Tiles, counted
from ctxmode.readers.reading import Reading
from ctxmode.readers.signs import is_log_like, sample, share
from ctxmode.text.source import Source
from ctxmode.types import FieldValue

_FILE = r"(?:[A-Z]:)?(?:(?:[^\s:/\\]{0,99}[/\\][^:]{0,200}?|[^\s:]{0,99}?)\.[A-Za-z]\w{0,9}|[^\s:]{1,200}?)"
_MATCH = re.compile(rf"({_FILE}):(?!:|//)")
_NAMED = re.compile(r"(?:[A-Z]:)?[^:]*\.[a-z]\w{0,9}:")
_CONTEXT = re.compile(rf"--$|({_FILE})-\d+-|(?:grep|rg): |Binary file ")
_DIAGNOSTIC = re.compile(
    r"[^:]+:\d+(?::\d+)?: +(?:(?:fatal )?error|warning|note|[A-Z]{1,4}\d{3,4}|[CWEFR]:)|.*\(\w+\)$"
)
_GREP = re.compile(r"\b(?:[ef]?grep|rg|ag|ack|findstr|Grep)\b")


def read_grep(source: Source, with_fields: bool) -> Reading | None:
    lines = sample(source)
    matches = [line for line in lines if _MATCH.match(line)]
    rest = [line for line in lines if not _MATCH.match(line)]
    if not matches or len(rest) * (1 - share(_CONTEXT, rest)) > len(lines) / 20:
        return None
    is_doubtful = source.metadata.exit_code or share(_DIAGNOSTIC, matches) > 0.2 or is_log_like(matches)
    if share(_NAMED, matches) < 0.7 or (is_doubtful and not _GREP.search(source.name)):
        return None
    paths = list(map(_file_of, source.lines))
    counts = Counter(filter(None, paths))
    tiles, seen, path = Tiles(source), Counter[str](), ""
    for number, own in enumerate(paths, 1):
        path, label, weight = own or path, "", 0.01
        if own:
            seen[own] += 1
            weight = 1 / (seen[own] + 1 / (1 + counts[own]))
            label = f"{counted(counts[own], 'match')} in this file" * (seen[own] == 1 and counts[own] > 2)
        fields: dict[str, FieldValue] | None = {"file": path} if with_fields else None
        tiles.take_lines(number, weight, path if with_fields else "", -1, label, fields)
    summary = f"{counted(counts.total(), 'match')} in {counted(len(counts), 'file')}"
    return Reading("grep", tiles.units, summary)


def _file_of(line: str) -> str:
    """The file that a line is a match in. A line of context, or grep's own message, has none."""
    context = _CONTEXT.match(line)
    if (context and context[1] and ":" not in context[1]) or line.startswith(("grep: ", "rg: ")):
        return ""
    return found[1] if (found := _MATCH.match(line)) else ""
