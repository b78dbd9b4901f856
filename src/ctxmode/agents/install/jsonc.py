"""Edits JSON with comments in place. Every other byte stays, and removing undoes adding exactly."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

_STRING = r'"(?>(?:[^"\\]++|\\.)*)"'
_TOKEN = re.compile(_STRING + r'|//[^\r\n]*|/\*.*?\*/|[{}\[\],:]|[^\s{}\[\],:"/]+|\S', re.DOTALL)
_COMMENTS = ("//", "/*")


class Member(NamedTuple):
    key: str | int
    start: int
    value: int
    """Where its value starts."""
    end: int
    comma: int
    """Where the comma after it is, or 0."""


def loads(text: str) -> Any:
    """Raises ValueError, with a line number, on what is not JSON with comments and trailing commas."""
    with suppress(ValueError):  # most have no comments, and Claude Code's state can be megabytes long
        return json.loads(text)
    bare = _TOKEN.sub(lambda one: re.sub(".+", " ", one[0]) if one[0].startswith(_COMMENTS) else one[0], text)
    return json.loads(re.sub(rf"({_STRING})|,(?=\s*[}}\]])", r"\1", bare).rstrip() or "{}")


def is_blank(text: str) -> bool:
    """Whether it holds comments at most."""
    return next(_tokens(text, 0), None) is None


def add(text: str, path: tuple[str, ...], key: str | None, value: object) -> str:
    """Add a last member to the object at the path, or with no key, a last item to the list."""
    start = _find(text, path)
    members, close = _members(text, start)
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
    outer = _indent(text, start)
    name = f"{json.dumps(key, ensure_ascii=False)}: " if key else ""
    spelt = name + json.dumps(value, indent=step, ensure_ascii=False)
    added = f"\n{spelt}".replace("\n", newline + outer + step)
    at = len(text[:close].rstrip())
    if not members:
        return text[:at] + added + newline + outer + text[at:]
    if members[-1].comma:
        return f"{text[:at]}{added},{text[at:]}"
    return f"{text[: members[-1].end]},{text[members[-1].end : at]}{added}{text[at:]}"


def remove(text: str, path: tuple[str, ...], key: str | int) -> str:
    start = _find(text, path)
    members, close = _members(text, start)
    at = max(number for number, member in enumerate(members) if member.key == key)
    member = members[at]
    before = text[: member.start]
    after = text[member.end : member.comma] + text[member.comma + 1 :] if member.comma else text[member.end :]
    if len(members) == 1 and not text[member.end : close].strip():
        gap = text[member.end : close]
        after = re.sub(rf"\A\r?\n{_indent(text, start)}", "", gap) + text[close:]
    elif at and not member.comma:
        before = before[: members[at - 1].comma] + before[members[at - 1].comma + 1 :]
    # A line comment would swallow whatever came to follow it on its line.
    last_line = before.rstrip().rpartition("\n")[2]
    is_open_comment = any(token[0].startswith("//") for token in _TOKEN.finditer(last_line))
    return (before if is_open_comment and not re.match(r"[ \t]*\r?\n", after) else before.rstrip()) + after


def _indent(text: str, at: int) -> str:
    return re.split(r"[^ \t]", text[text.rfind("\n", 0, at) + 1 : at + 1], maxsplit=1)[0]


def _tokens(text: str, start: int) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text, start) if not token[0].startswith(_COMMENTS))


def _find(text: str, path: tuple[str, ...]) -> int:
    start = next(_tokens(text, 0)).start()
    for key in path:
        start = [member.value for member in _members(text, start)[0] if member.key == key][-1]
    return start


def _members(text: str, start: int) -> tuple[list[Member], int]:
    """The members of the object or list that opens at `start`, and where it closes."""
    members: list[Member] = []
    own: list[re.Match[str]] = []
    depth = 0
    for token in _tokens(text, start + 1):
        if depth == 0 and token[0] in (",", "}", "]"):
            if own:
                key, value = (json.loads(own[0][0]), own[2]) if text[start] == "{" else (len(members), own[0])
                comma = token.start() if token[0] == "," else 0
                members.append(Member(key, own[0].start(), value.start(), own[-1].end(), comma))
            if token[0] != ",":
                return members, token.start()
            own = []
        else:
            depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
            own.append(token)
    raise ValueError("a bracket is never closed")
