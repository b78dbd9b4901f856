"""A source as a unified diff, an RFC 6902 patch, or a JSON or YAML document."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec

from ctxmode.errors import BadInput, Unreadable
from ctxmode.readers.headings import guess_headings
from ctxmode.readers.patch import Patch, read_patch
from ctxmode.readers.signs import extension
from ctxmode.text.source import Source

NOT_DATA: Any = object()
"""The value of a source that is no document."""

_REQUIRED_KEY = {
    "add": "value",
    "replace": "value",
    "test": "value",
    "remove": "path",
    "move": "from",
    "copy": "from",
}
_LIST_OF_OBJECTS = re.compile(rb"\s*\[\s*[{\]]")
_SEVERAL_COMMITS = re.compile(rb"(?s)commit .*?[\r\n]commit ")
_HEAD_SIZE = 200
_STRAY_LINES = 5  # that a patch may have after its first file starts
_STRAY_LINES_A_FILE = 2


def patch_of(source: Source) -> Patch:
    """The source as a unified diff, which has no files if it is none."""
    text = "" if source.is_binary else source.content.decode("utf-8", "replace")
    return guess_headings(read_patch(text, source.name or "The patch"))


def is_patch(source: Source) -> bool:
    """Output that is cut short, or that only starts with a diff, is better read as a log."""
    try:
        patch = source.derive(patch_of)
    except Unreadable:
        return False
    if not patch.files or _SEVERAL_COMMITS.match(source.content):
        return False
    lines_from_first_file = len(patch.lines) - patch.files[0].first + 1
    lines_in_files = sum(file.last - file.first + 1 for file in patch.files)
    return lines_from_first_file - lines_in_files <= _STRAY_LINES + _STRAY_LINES_A_FILE * len(patch.files)


def operations_of(source: Source) -> list[dict[str, Any]] | None:
    """The entries of an RFC 6902 patch, if the source is one."""
    if not _LIST_OF_OBJECTS.match(source.content):
        return None
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        entries: list[dict[str, Any]] = json.loads(source.content)
        if all(map(_is_operation, entries)):
            return entries
    return None


def value_of(source: Source) -> Any:
    """The parsed document, or NOT_DATA. A file whose name promises JSON or YAML must be that."""
    if source.is_binary:
        return NOT_DATA
    kind = extension(source)
    try:
        if kind in ("yaml", "yml"):
            from ctxmode.readers.yaml import parse_yaml

            return parse_yaml(source, merge=True).root.value
        if kind == "json" or source.content[:_HEAD_SIZE].lstrip().startswith((b"{", b"[")):
            return _parse_json(source.content)
    except BadInput:
        raise
    except ValueError as error:
        if kind == "json":
            raise Unreadable(f"{source.name or source.handle} is not valid JSON: {error}.") from None
    return NOT_DATA


def _is_operation(entry: dict[str, Any]) -> bool:
    required = _REQUIRED_KEY[entry["op"]]
    pointers = [entry["path"]]
    if required == "from":
        pointers.append(entry["from"])
    return required in entry and all(pointer[:1] in ("", "/") for pointer in pointers)


def _parse_json(content: bytes) -> Any:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(content)
    return json.loads(content)  # slower, but it takes NaN and half a surrogate pair, and says where it stops
