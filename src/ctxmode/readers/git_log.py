"""`git log`, by commit."""

import re
from collections import Counter

from ctxmode.readers.chunks import Tiles, counted, listed, shortened
from ctxmode.readers.reading import Reading
from ctxmode.readers.signs import sample, share
from ctxmode.text.source import Source
from ctxmode.types import FieldValue

_COMMIT = re.compile(r"[*|\\/<> ]{0,40}commit (?:[<>=+-] )?([0-9a-f]{7,64})(?:[ \t].*)?$")
_HEADER = re.compile(r"[|\\/ ]{0,40}(Author|Commit|(?:Author|Commit|)Date|Merge|Reflog[ a-z]*|gpg): +(.*)")
_ONE_LINE = re.compile(r"[*|\\/_<> -]*(?:$|(?=\d*[a-f]|\d{7} )([0-9a-f]{7,12}|[0-9a-f]{40}|[0-9a-f]{64}) \S)")
_CHANGED = re.compile(r"[|\\/ ]*(?: \S.* \| +(?:\d|Bin)| \d+ files? changed|(?:[ACDMRT]\d*|\d+\t\d+|-\t-)\t)")


def read_git_log(source: Source, with_fields: bool) -> Reading | None:
    lines = sample(source)
    if len(lines) > 2 and _COMMIT.match(lines[0]) and _HEADER.match(lines[1]):
        return _full(source, with_fields)
    if not any(map(_ONE_LINE.match, lines[:5])):
        return None
    lines = [line for line in lines if not _CHANGED.match(line)]
    commits = [found[1] for line in lines if (found := _ONE_LINE.match(line)) and found[1]]
    is_hexadecimal = 2 * sum(not commit.isdigit() for commit in set(commits)) > len(commits)
    if share(_ONE_LINE, lines) < 0.95 or not is_hexadecimal:
        return None
    tiles, count, head = Tiles(source), 0, -1
    for number, line in enumerate(source.lines, 1):
        found = _ONE_LINE.match(line)
        if found and found[1]:
            count, head = count + 1, tiles.take_lines(number, 1 / number)
        elif _CHANGED.match(line):
            tiles.take_lines(number, 1e-3 / number, parent=head)
        elif not found or number == len(source.lines):
            tiles.take_lines(number, 1 / number if found else 1.0)
    return Reading("git-log", tiles.units, counted(count, "commit"))


def _full(source: Source, with_fields: bool) -> Reading:
    lines, tiles = source.lines, Tiles(source)
    starts = [at for at, line in enumerate(lines) if "commit " in line and _COMMIT.match(line)]
    starts = [at for at in starts if at + 1 < len(lines) and _HEADER.match(lines[at + 1])]
    authors: Counter[str] = Counter()
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(lines)], strict=True)):
        at, headers = start + 1, {}
        while at < end and (header := _HEADER.match(lines[at])):
            headers[header[1]], at = header[2], at + 1
        author = headers.get("Author", "").partition(" <")[0]
        authors[shortened(author, 30)] += 1
        subject = lines[at + 1].strip("|\\/ ") if at + 1 < end else ""
        commit = lines[start].partition("commit ")[2].lstrip("<>=+- ")[:7]
        fields: dict[str, FieldValue] | None = {"author": author, "commit": commit} if with_fields else None
        title, weight = f"{commit} {shortened(subject, 100)}", 1 / (1 + number / 10)
        at += 3 if at + 2 < end and not lines[at + 2].strip("|\\/ ") else 2
        head = parent = tiles.take_lines(min(at, end), 1 + weight, title, fields=fields)
        for at in range(min(at, end), end):  # noqa: B020
            if lines[at].startswith(("diff --git ", "@@ ")):
                cut = tiles.take_lines(at, weight / 2, title, parent, fields=fields)
                if lines[at][0] == "d":
                    parent = head
                elif parent == head:
                    parent = cut  # the file's header
        tiles.take_lines(end, weight / 2, title, parent, fields=fields)
    by = listed([f"{name} ×{count:,}" for name, count in authors.most_common()], 100)
    return Reading("git-log", tiles.units, f"{counted(len(starts), 'commit')} by {by}")
