"""Takes out of a tool's result what says nothing new. Every line that an edit could quote stays as it is."""

import re
from itertools import groupby

_NUMBERED_EVERY = 10
_NUMBER = re.compile(r" *(\d{1,9})[→\t]")
_MATCH = re.compile(r"(?P<path>[^\s:]*[./][^\s:]*):\d+:")
_LINE_AFTER_PATH = re.compile(r"[:-](?=\d+[:-])")
_LEAST_SHARING_A_PATH = 2
_LONGEST_PATH = 500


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
    """In a search's matches, a path stands once above its lines, as ripgrep shows them."""
    lines = text.split("\n")
    paths = {match["path"] for match in map(_MATCH.match, lines) if match}
    if not paths:
        return text
    shown: list[str] = []
    is_under_path = False
    for path, group in groupby(lines, lambda line: _path_of(line, paths)):
        run = list(group)
        if is_under_path and run[0] not in ("", "--"):
            shown.append("")
        is_under_path = bool(path) and len(run) >= _LEAST_SHARING_A_PATH
        if is_under_path:
            shown.append(path)
            shown += [line[len(path) + 1 :] for line in run]
        else:
            shown += run
    return "\n".join(shown)


def _path_of(line: str, paths: set[str]) -> str:
    """The path that a match, or a line of its context, starts with; or ""."""
    for margin in _LINE_AFTER_PATH.finditer(line, 0, _LONGEST_PATH):
        if line[: margin.start()] in paths:
            return line[: margin.start()]
    return ""
