"""`git log`, by commit."""

import re
from collections import Counter
from itertools import pairwise

from ctxmode.readers.chunks import Chunker, counted, listed, shortened
from ctxmode.readers.reading import Reading
from ctxmode.readers.signs import sample, share
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source
from ctxmode.types import FieldValue

_GRAPH = "|\\/ "  # what `--graph` draws before a line
_COMMIT = lazy_regex(r"[*|\\/<> ]{0,40}commit (?:[<>=+-] )?[0-9a-f]{7,64}(?:[ \t].*)?$")
_HEADER = lazy_regex(r"[|\\/ ]{0,40}(Author|Commit|(?:Author|Commit|)Date|Merge|Reflog[ a-z]*|gpg): +(.*)")
_ONELINE = lazy_regex(
    r"""
    [*|\\/_<> -]*  # the graph, alone or before a hash and its subject
    (?: $ | (?P<hash> [0-9a-f]{7,12} | [0-9a-f]{40} | [0-9a-f]{64} ) \ \S )
    """,
    re.VERBOSE,
)
_CHANGED_FILE = lazy_regex(
    r"""
    [|\\/ ]* (?:
        \ \S.*\ \|\ +(?:\d|Bin) | \ \d+\ files?\ changed  # --stat
      | (?: [ACDMRT]\d* | \d+\t\d+ | -\t- ) \t            # --name-status, --numstat
    )
    """,
    re.VERBOSE,
)
_ONELINE_SHARE = 0.95
_FIRST_COMMIT_WITHIN = 5  # lines
_CHANGED_FILE_WEIGHT = 0.001
_HALF_WEIGHT_AFTER = 10  # commits
_SHORT_HASH = 7
_LONGEST_AUTHOR = 30
_LONGEST_SUBJECT = 100
_AUTHORS_ROOM = 100


def read_git_log(source: Source, with_fields: bool) -> Reading | None:
    """None unless the text is a log in git's default or one-line format."""
    lines = sample(source)
    if len(lines) > 2 and _COMMIT.match(lines[0]) and _HEADER.match(lines[1]):
        return _read_full(source, with_fields)
    if _is_oneline(lines):
        return _read_oneline(source)
    return None


def _is_oneline(lines: list[str]) -> bool:
    if not any(map(_ONELINE.match, lines[:_FIRST_COMMIT_WITHIN])):
        return False
    lines = [line for line in lines if not _CHANGED_FILE.match(line)]
    hashes = [match["hash"] for match in map(_ONELINE.match, lines) if match and match["hash"]]
    with_letters = {commit for commit in hashes if not commit.isdigit()}
    return share(_ONELINE, lines) >= _ONELINE_SHARE and 2 * len(with_letters) > len(hashes)


def _read_oneline(source: Source) -> Reading:
    chunks = Chunker(source)
    commits = 0
    subject = -1
    for number, line in enumerate(source.lines, 1):
        match = _ONELINE.match(line)
        if match and match["hash"]:
            commits += 1
            subject = chunks.take_lines(number, 1 / number)
        elif _CHANGED_FILE.match(line):
            chunks.take_lines(number, _CHANGED_FILE_WEIGHT / number, parent=subject)
        elif not match:
            chunks.take_lines(number, 1.0)
        elif number == len(source.lines):  # any other line of bare graph goes with the next commit
            chunks.take_lines(number, 1 / number)
    return Reading("git-log", chunks.units, counted(commits, "commit"))


def _read_full(source: Source, with_fields: bool) -> Reading:
    lines = list(source.lines)
    chunks = Chunker(source)
    starts = [
        index
        for index, line in enumerate(lines[:-1])
        if "commit " in line and _COMMIT.match(line) and _HEADER.match(lines[index + 1])
    ]
    authors: Counter[str] = Counter()
    for number, (start, end) in enumerate(pairwise([*starts, len(lines)])):
        author, subject, body_start = _parse_head(lines, start, end)
        authors[shortened(author, _LONGEST_AUTHOR)] += 1
        commit = lines[start].partition("commit ")[2].lstrip("<>=+- ")[:_SHORT_HASH]
        fields: dict[str, FieldValue] | None = {"author": author, "commit": commit} if with_fields else None
        title = f"{commit} {shortened(subject, _LONGEST_SUBJECT)}"
        recency = 1 / (1 + number / _HALF_WEIGHT_AFTER)

        head = chunks.take_lines(body_start, 1 + recency, title=title, fields=fields)
        parent = head
        for index in range(body_start, end):
            if not lines[index].startswith(("diff --git ", "@@ ")):
                continue
            above = chunks.take_lines(index, recency / 2, title=title, parent=parent, fields=fields)
            if lines[index].startswith("diff"):
                parent = head
            elif parent == head:
                parent = above  # the file's header
        chunks.take_lines(end, recency / 2, title=title, parent=parent, fields=fields)
    names = listed([f"{name} ×{count:,}" for name, count in authors.most_common()], _AUTHORS_ROOM)
    return Reading("git-log", chunks.units, f"{counted(len(starts), 'commit')} by {names}")


def _parse_head(lines: list[str], start: int, end: int) -> tuple[str, str, int]:
    """A commit's author and subject, and the index of the line that its body starts on."""
    author = ""
    index = start + 1
    while index < end:
        header = _HEADER.match(lines[index])
        if not header:
            break
        if header[1] == "Author":
            author = header[2].partition(" <")[0]
        index += 1
    index += 1  # a blank line
    subject = lines[index].strip(_GRAPH) if index < end else ""
    index += 1
    if index < end and not lines[index].strip(_GRAPH):
        index += 1
    return author, subject, min(index, end)
