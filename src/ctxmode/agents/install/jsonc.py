"""Edits JSON with comments in place. Every other byte stays, and removing undoes adding exactly."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

_STRING = r'"(?>(?:[^"\\]++|\\.)*)"'
_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_PUNCTUATION = r"[{}\[\],:]"
_LITERAL = r'[^\s{}\[\],:"/]+'
_TOKEN = re.compile(rf"{_STRING}|(?P<comment>{_COMMENT})|{_PUNCTUATION}|{_LITERAL}|\S", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(rf"(?P<string>{_STRING})|,(?=\s*[}}\]])")
_INDENTED_KEY = re.compile(r'\n(?P<indent>[ \t]+)"')
_LINE_END = re.compile(r"[ \t]*\r?\n")
_DEFAULT_INDENT = "  "


class _Member(NamedTuple):
    """An object's key and value, or a list's item, by its offsets in the text."""

    key: str | int
    start: int
    value_start: int
    end: int
    comma: int | None
    """The one after it."""


class _Container(NamedTuple):
    """An object or a list, by the offsets of its brackets."""

    opening: int
    closing: int
    members: list[_Member]


def loads(text: str) -> Any:
    """Parse JSON with comments and trailing commas. A text with no value is an empty object.

    Raises:
        ValueError: It is not that. The message has a line number.
    """
    with suppress(ValueError):  # most have no comments, and Claude Code's state can be megabytes long
        return json.loads(text)
    text = _TOKEN.sub(_blank_if_comment, text)
    text = _STRING_OR_TRAILING_COMMA.sub(r"\g<string>", text)
    return json.loads(text.rstrip() or "{}")


def is_blank(text: str) -> bool:
    """Whether it holds comments at most."""
    return next(_tokens(text, 0), None) is None


def add(text: str, path: tuple[str, ...], key: str | None, value: object) -> str:
    """Add a last member to the object at the path, or with no key, a last item to the list."""
    container = _find(text, path)
    newline = "\r\n" if "\r\n" in text else "\n"
    outer_indent = _indent_of_line(text, container.opening)
    first_key = _INDENTED_KEY.search(text)
    indent_step = first_key["indent"] if first_key else _DEFAULT_INDENT

    member = json.dumps(value, indent=indent_step, ensure_ascii=False)
    if key:
        member = f"{json.dumps(key, ensure_ascii=False)}: {member}"
    member = f"\n{member}".replace("\n", newline + outer_indent + indent_step)

    before = text[: container.closing].rstrip()
    after = text[len(before) :]
    if not container.members:
        return before + member + newline + outer_indent + after
    last = container.members[-1]
    if last.comma:  # the file's style is a trailing comma
        return f"{before}{member},{after}"
    return f"{before[: last.end]},{before[last.end :]}{member}{after}"


def remove(text: str, path: tuple[str, ...], key: str | int) -> str:
    """Remove a member by its key from the object at the path, or an item by its index from the list."""
    container = _find(text, path)
    member = _member_with(container, key)
    position = container.members.index(member)
    before = text[: member.start]
    after = text[member.end :]
    if member.comma:
        after = text[member.end : member.comma] + text[member.comma + 1 :]
    elif position > 0:
        comma = container.members[position - 1].comma
        assert comma is not None
        before = before[:comma] + before[comma + 1 :]
    elif not text[member.end : container.closing].strip():
        # It was the only one, so the line that `add` gave the closing bracket goes too.
        after = re.sub(rf"\A\r?\n{_indent_of_line(text, container.opening)}", "", after)
    # A line comment would swallow whatever came to follow it on its line.
    if _ends_in_line_comment(before) and not _LINE_END.match(after):
        return before + after
    return before.rstrip() + after


def _blank_if_comment(token: re.Match[str]) -> str:
    """A comment keeps its line breaks, so that an error's line number holds."""
    return re.sub(".+", " ", token[0]) if token["comment"] else token[0]


def _ends_in_line_comment(text: str) -> bool:
    last_line = text.rstrip().rpartition("\n")[2]
    return any(token[0].startswith("//") for token in _TOKEN.finditer(last_line))


def _indent_of_line(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return line.removesuffix(line.lstrip(" \t"))


def _tokens(text: str, start: int) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text, start) if not token["comment"])


def _find(text: str, path: tuple[str, ...]) -> _Container:
    container = _read_container(text, next(_tokens(text, 0)).start())
    for key in path:
        container = _read_container(text, _member_with(container, key).value_start)
    return container


def _member_with(container: _Container, key: str | int) -> _Member:
    """Of a key that is repeated, the last counts."""
    return [member for member in container.members if member.key == key][-1]


def _read_container(text: str, opening: int) -> _Container:
    is_object = text[opening] == "{"
    members: list[_Member] = []
    pending: list[re.Match[str]] = []
    depth = 0
    for token in _tokens(text, opening + 1):
        if depth > 0 or token[0] not in (",", "}", "]"):
            pending.append(token)
            if token[0] in ("{", "["):
                depth += 1
            elif token[0] in ("}", "]"):
                depth -= 1
            continue
        comma = token.start() if token[0] == "," else None
        if pending:
            key = json.loads(pending[0][0]) if is_object else len(members)
            value = pending[2] if is_object else pending[0]  # after the key and its colon
            members.append(_Member(key, pending[0].start(), value.start(), pending[-1].end(), comma))
        if comma is None:
            return _Container(opening, token.start(), members)
        pending = []
    raise ValueError("a bracket is never closed")
