"""What a source's name and first lines tell about its format."""

import re

from ctxmode.text.source import Source

_SAMPLE = 20_000  # characters
_VIEWER = re.compile(r"(?:cat|bat|head|tail|nl|sed|type|curl|git show|Read|Get-Content) [^|;&<>]*$")
_LOG_LINE = re.compile(
    r"^.{0,40}?\d\d:\d\d:\d\d|^\W{0,3}(?:(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|PASS(?:ED)?|FAIL(?:ED)?)\b"
    r"|(?i:error|warning)(?:\[\w+\])?:|npm |Traceback |Step \d|Downloading |Collecting |Compiling |travis_)"
    r"|^\S+:\d+:(?:\d+:)? (?:error|warning)|^\s+at \S+ ?\(|^#\d+ "
)


def file_name(source: Source) -> str:
    """The path or URL that the text is the content of. `cat a.py` has one, and `python a.py` has none."""
    metadata = source.metadata
    if metadata.origin.startswith("text:"):
        return metadata.origin
    if metadata.origin.startswith(("file:", "http", "git-file:")):
        return metadata.name
    if _VIEWER.match(command := metadata.name.rpartition("&& ")[2]):
        return command.rstrip("\"' ")
    is_command = metadata.origin.startswith("run:") or metadata.exit_code is not None or " " in metadata.name
    return "" if is_command else metadata.name


def extension(source: Source) -> str:
    found = re.search(r"\.(\w{1,9})(?:[?#].*)?$", file_name(source)[-500:])
    return found[1].lower() if found else ""


def sample(source: Source) -> list[str]:
    """Lines that are not blank, from the start, the middle and the end."""
    return source.derive(_sample)


def _sample(source: Source) -> list[str]:
    text, half, part = source.text, len(source.text) // 2, _SAMPLE // 4
    lines = text[:_SAMPLE].split("\n")[:120]
    if len(text) > _SAMPLE:
        middle, end = text[half : half + part].split("\n"), text[-part:].split("\n")
        lines = (lines[:-1] or lines) + middle[1:-1][:40] + end[1:][-40:]  # whole lines only
    else:
        lines += text.split("\n")[120:][-80:]
    return [line[:2000] for line in lines if line.strip()]


def share(pattern: re.Pattern[str], lines: list[str]) -> float:
    return sum(map(bool, map(pattern.match, lines))) / max(len(lines), 1)


def is_log_like(lines: list[str]) -> bool:
    return share(_LOG_LINE, lines) > 0.08
