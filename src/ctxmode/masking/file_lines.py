"""Finds the lines of a secret file, such as `.env`, in a patch or in grep's output.

Such a file is never read, so all of its values are hidden here. Its names stay, to show what changed.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from ctxmode.masking.secret_files import is_secret

Span = tuple[int, int]

_LONGEST_PATH = 300
_HUNK = re.compile(r"@@+ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@+(.*)\n")
_GREP_LINE = re.compile(r"(?P<path>[\w.~/\\@+-]+?)(?:(?P<number>:\d+:|-\d+-)|:)(?P<content>.*)")
_NAME = re.compile(r"""\s*(?:#\s*)?(?:export )?["']?[A-Za-z_][\w.-]{0,60}["']? *(?:=(?!=*\s*$)|:\s)\s*""")
_HOLDS_NO_VALUE = re.compile(r"\W*$|\s*#|\s*\[[\w .-]+\]\s*$|-----|\s*[\w\"-]+:\s*$|[A-Z_\d]+=\s*$")


def secret_file_values(text: str, places: list[int]) -> tuple[list[Span], int]:
    """The values shown of secret files, and where the last of their hunks ends.

    Each place is in a patch's `+++` line, or in a path.
    """
    spans: list[Span] = []
    reached = 0
    hunks_end = 0
    for place in places:
        start = text.rfind("\n", max(place - _LONGEST_PATH, 0), place) + 1
        if place < reached or place - start > _LONGEST_PATH:
            continue
        reached = _line_end(text, start)
        if not text.startswith("+++ ", start):
            spans += _grep_value(text, start, reached)
        elif _patches_secret_file(text, start, reached):
            values, hunks_end = _hunk_values(text, reached + 1)
            spans += values
    return spans, hunks_end


def _patches_secret_file(text: str, start: int, end: int) -> bool:
    old_header = text[max(start - _LONGEST_PATH, 0) : start - 1].rpartition("\n")[2]
    for header in (old_header, text[start:end]):
        path = header[len("+++ ") :].partition("\t")[0].strip('"\r')
        if header.startswith(("--- ", "+++ ")) and _is_secret_path(path):
            return True
    return False


def _hunk_values(text: str, position: int) -> tuple[list[Span], int]:
    spans: list[Span] = []
    # A hunk's counts are not relied on, since patches that people and models write get them wrong.
    while position < len(text) and text[position] in "@+- \\\r\n":
        end = _line_end(text, position)
        if text.startswith("+++ ", position) or text.startswith("\n+++ ", end):
            break
        hunk = _HUNK.match(text, position)
        if hunk:
            spans += _value(text, *hunk.span(3))  # git repeats an earlier line here
        elif text[position] in "+- ":
            spans += _value(text, position + 1, end)
        position = end + 1
    return spans, position


def _grep_value(text: str, start: int, end: int) -> Iterator[Span]:
    line = _GREP_LINE.match(text, start, end)
    if not line or not _is_secret_path(line["path"]):
        return
    content = line["content"]
    if re.match(r"\d+\b[:\s]| [^\s=]+ [^=]", content):  # a message about the file
        return
    is_surely_path = line["number"] or "/" in line["path"] or line["path"].startswith(".")
    if is_surely_path or _NAME.match(content):
        yield from _value(text, *line.span("content"))


def _value(text: str, start: int, end: int) -> Iterator[Span]:
    """What a line holds besides its name and quotes."""
    line = text[start:end].rstrip()
    name = _NAME.match(line)
    if not name and _HOLDS_NO_VALUE.match(line):
        return
    offset = name.end() if name else len(line) - len(line.lstrip())
    quoted = re.fullmatch(r"""(["'])(.*)\1,?""", line[offset:])
    first, last = quoted.span(2) if quoted else (0, len(line) - offset)
    if re.search(r"\w", line[offset:]):
        yield start + offset + first, start + offset + last


def _is_secret_path(path: str) -> bool:
    return is_secret(PurePosixPath(path.replace("\\", "/")))


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end
