"""Edits TOML in place. Every other byte stays, and removing undoes adding exactly."""

import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit

_HEADER_LINE = re.compile(r"^[ \t]*\[[^\r\n]*", re.MULTILINE)
_NO_KEY = re.compile(r"\s*(?:\[|\Z)")


def add_table(text: str, path: tuple[str, ...], values: dict[str, Any], *, is_item: bool = False) -> str:
    """Add a table at the end: `[path]`, or for an item of a list, `[[path]]`."""
    return text + _table(text, path, values, is_item=is_item)


def remove_table(text: str, path: tuple[str, ...], values: dict[str, Any], *, is_item: bool = False) -> str:
    """Remove the table that holds exactly these values, however it is written by now."""
    before, table, after = text.rpartition(_table(text, path, values, is_item=is_item))
    if not table:
        return remove_rewritten(text, path, values if is_item else None)
    if before and after and not before.endswith("\n") and not after.startswith(_newline(text)):
        before += "\n"
    return before + after


def has_header(text: str, path: tuple[str, ...]) -> bool:
    """Whether a line `[path]` opens this table."""
    return _end_of_header(text, path) is not None


def remove_bare_header(text: str, path: tuple[str, ...]) -> str:
    """Remove a table's header, unless a key follows it."""
    end = _end_of_header(text, path)
    if end is None or not _NO_KEY.match(text, end) or _table(text, path, {}, is_item=False) not in text:
        return text
    return remove_table(text, path, {})


def add_key(text: str, path: tuple[str, ...], value: object) -> str:
    """Add a key right under its table's header, which must be there, or with no table, on the first line."""
    if len(path) == 1:
        return _pair(path, value) + _newline(text) + text
    end = _end_of_header(text, path[:-1])
    return text[:end] + _newline(text) + _pair(path[-1:], value) + text[end:]


def remove_key(text: str, path: tuple[str, ...], value: object) -> str:
    """Remove a key that has this value, however it is written by now."""
    if len(path) == 1:
        first_line = _pair(path, value) + _newline(text)
        return text.removeprefix(first_line) if text.startswith(first_line) else remove_rewritten(text, path)
    end = _end_of_header(text, path[:-1])
    line = re.compile(rf"\r?\n{re.escape(_pair(path[-1:], value))}(?=\r?\n|\Z)")
    if end is None or not line.search(text, end):
        return remove_rewritten(text, path)
    return text[:end] + line.sub("", text[end:], count=1)


def remove_rewritten(text: str, path: tuple[str, ...], item: object = None) -> str:
    """Remove a value, or one item of a list, that is no longer as it was added."""
    document = tomlkit.parse(text)
    parent: Any = document
    for key in path[:-1]:
        parent = parent[key]
    if item is None:
        del parent[path[-1]]
    else:
        items = parent[path[-1]]
        del items[items.unwrap().index(item)]
    return tomlkit.dumps(document)


def _table(text: str, path: tuple[str, ...], values: dict[str, Any], *, is_item: bool) -> str:
    """One table, with dotted keys for what is nested, so that it can be found and cut out whole."""
    lines = [f"[[{_dotted(path)}]]" if is_item else f"[{_dotted(path)}]"]
    for key, value in values.items():
        if isinstance(value, dict):
            lines += [_pair((key, name), inner) for name, inner in value.items()]
        else:
            lines.append(_pair((key,), value))
    return _newline(text).join(["", *lines, ""])


def _end_of_header(text: str, path: tuple[str, ...]) -> int | None:
    wanted = tomllib.loads(f"[{_dotted(path)}]")
    for line in _HEADER_LINE.finditer(text):
        with suppress(ValueError):  # it is inside a list or a string
            if tomllib.loads(line[0]) == wanted:
                tomllib.loads(text[: line.end()])
                return line.end()
    return None


def _pair(path: tuple[str, ...], value: Any) -> str:
    return f"{_dotted(path)} = {tomlkit.item(value).as_string()}"


def _dotted(path: tuple[str, ...]) -> str:
    return ".".join(tomlkit.key(key).as_string() for key in path)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
