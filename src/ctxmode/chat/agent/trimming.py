"""Takes out of a tool's result what says nothing new. Every line that an edit could quote stays as it is."""

import re
from itertools import groupby
from typing import NamedTuple

_NUMBERED_EVERY = 10
_NUMBER = re.compile(r" *(\d{1,9})[→\t]")
_MATCH = re.compile(r"(?P<path>[^\s:]*[./][^\s:]*):\d+:")
_AFTER_PATH = re.compile(r"[:-](?=\d+[:-])")
_SEARCH_NUMBER = re.compile(r"(\d{1,9})([:-])")
_LEAST_SHARING_A_PATH = 2
_LONGEST_PATH = 500


class _Found(NamedTuple):
    """A line of a search's output. Its path is "" if it has none."""

    path: str
    rest: str


def without_number(line: str) -> str:
    """A line of a listing, as the file has it."""
    margin = _NUMBER.match(line)
    return line[margin.end() :] if margin else line


def with_fewer_numbers(text: str) -> str:
    """In a listing of a file, only the first, the last and every tenth line keep their numbers."""
    lines = text.split("\n")
    margins = [_NUMBER.match(line) for line in lines]
    numbers = [int(margin[1]) if margin else None for margin in margins]
    shown = list(lines)
    for index in range(1, len(lines) - 1):
        margin = margins[index]
        if not margin:
            continue
        number = int(margin[1])
        is_inside_run = numbers[index - 1] == number - 1 and numbers[index + 1] == number + 1
        content = lines[index][margin.end() :]
        if is_inside_run and number % _NUMBERED_EVERY and not _NUMBER.match(content):
            shown[index] = content
    return "\n".join(shown)


def with_paths_once(text: str) -> str:
    """In a search's matches, a path stands once above its lines, and only matches keep their numbers."""
    lines = text.split("\n")
    paths = {match["path"] for match in map(_MATCH.match, lines) if match}
    found = [_split(line, paths) for line in lines]
    shown: list[str] = []
    is_under_path = False
    for path, group in groupby(range(len(lines)), lambda index: found[index].path):
        run = list(group)
        if is_under_path and lines[run[0]] not in ("", "--"):
            shown.append("")
        is_under_path = bool(path) and len(run) >= _LEAST_SHARING_A_PATH
        if is_under_path:
            shown += [path, *_with_bare_context([found[index].rest for index in run])]
        else:
            shown += _with_bare_context([lines[index] for index in run])
    return "\n".join(shown)


def _split(line: str, paths: set[str]) -> _Found:
    """Claude Code gives a match's path from the project, and its context's from the root."""
    for margin in _AFTER_PATH.finditer(line, 0, _LONGEST_PATH):
        path = line[: margin.start()]
        if " " in path:
            break
        while path and path not in paths and line.startswith("/"):
            path = path.partition("/")[2]
        if path in paths:
            return _Found(path, line[margin.end() :])
    return _Found("", line)


def _with_bare_context(lines: list[str]) -> list[str]:
    """A line of context loses its number when it follows the line before it."""
    shown = []
    previous = None
    for line in lines:
        margin = _SEARCH_NUMBER.match(line)
        number = int(margin[1]) if margin else None
        if margin and margin[2] == "-" and previous == int(margin[1]) - 1:
            content = line[margin.end() :]
            is_clear = content != "--" and not _SEARCH_NUMBER.match(content) and content
            shown.append(content if is_clear else line)
        else:
            shown.append(line)
        previous = number
    return shown
