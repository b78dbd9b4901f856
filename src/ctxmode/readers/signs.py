"""What a source's name and a sample of its lines tell about its format."""

import re

from ctxmode.text.pieces import LONGEST_CHARACTER
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source

_HEAD_CHARACTERS = 20_000
_HEAD_LINES = 120
_PART_CHARACTERS = 5000  # taken from the middle, and again from the end
_PART_BYTES = LONGEST_CHARACTER * _PART_CHARACTERS
_PART_LINES = 40
_LONGEST_LINE = 2000
_LONGEST_NAME = 500
_LOG_SHARE = 0.08  # of lines, above which a text is a log
_VIEWER = lazy_regex(r"(?:cat|bat|head|tail|nl|sed|type|curl|git show|Read|Get-Content) [^|;&<>]*$")
_EXTENSION = lazy_regex(r"\.(\w{1,9})(?:[?#].*)?$")
_LOG_LINE = lazy_regex(
    r"""
      .{0,40}? \d\d:\d\d:\d\d                       # a time
    | \W{0,3} (?:
          (?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|PASS(?:ED)?|FAIL(?:ED)?)\b
        | (?i:error|warning) (?:\[\w+\])? :
        | (?:npm|Traceback|Downloading|Collecting|Compiling)\  | Step\ \d | travis_
      )
    | \S+:\d+:(?:\d+:)?\ (?:error|warning)          # a compiler's diagnostic
    | \s+at\ \S+\ ?\( | \#\d+\                      # a stack frame
    """,
    re.VERBOSE,
)


def file_name(source: Source) -> str:
    """The path or URL that the text is the content of. `cat a.py` has one, and `python a.py` has none."""
    metadata = source.metadata
    if metadata.origin.startswith("text:"):
        return metadata.origin
    if metadata.origin.startswith(("file:", "http", "git-file:")):
        return metadata.name
    last_command = metadata.name.rpartition("&& ")[2]
    if _VIEWER.match(last_command):
        return last_command.rstrip("\"' ")
    is_command = metadata.origin.startswith("run:") or metadata.exit_code is not None or " " in metadata.name
    return "" if is_command else metadata.name


def extension(source: Source) -> str:
    """The extension of the source's file, in lower case and without its dot."""
    match = _EXTENSION.search(file_name(source)[-_LONGEST_NAME:])
    return match[1].lower() if match else ""


def sample(source: Source) -> list[str]:
    """Lines that are not blank, from the start, the middle and the end."""
    return source.derive(_sample)


def _sample(source: Source) -> list[str]:
    size = len(source.buffer)
    start = source.head(_HEAD_CHARACTERS + 1)
    head = start[:_HEAD_CHARACTERS].split("\n")
    lines = head[:_HEAD_LINES]
    if len(start) <= _HEAD_CHARACTERS:
        lines += head[_HEAD_LINES:][-2 * _PART_LINES :]
    else:
        half = size // 2
        middle = source.text_between(half, half + _PART_BYTES)[:_PART_CHARACTERS].split("\n")
        end = source.text_between(size - _PART_BYTES, size)[-_PART_CHARACTERS:].split("\n")
        # The lines at a cut are not whole.
        lines = (lines[:-1] or lines) + middle[1:-1][:_PART_LINES] + end[1:][-_PART_LINES:]
    return [line[:_LONGEST_LINE] for line in lines if line.strip()]


def share(pattern: re.Pattern[str], lines: list[str]) -> float:
    """The fraction of the lines that start with the pattern."""
    matches = sum(1 for line in lines if pattern.match(line))
    return matches / max(len(lines), 1)


def is_log_like(lines: list[str]) -> bool:
    return share(_LOG_LINE, lines) > _LOG_SHARE
