"""Whether a source is a unified diff or an RFC 6902 patch."""

import json
import re
from typing import Any

from ctxmode.errors import Unreadable
from ctxmode.readers.headings import guess_headings
from ctxmode.readers.patch import Patch, read_patch
from ctxmode.text.source import Source

_NEEDS = {"add": "value", "replace": "value", "test": "value", "remove": "op", "move": "from", "copy": "from"}


def patch_of(source: Source) -> Patch:
    text = "" if source.is_binary else source.content.decode("utf-8", "replace")
    return guess_headings(read_patch(text, source.name or "The patch"))


def operations_of(source: Source) -> list[dict[str, Any]] | None:
    """The entries of an RFC 6902 patch, if the source is one."""
    if not re.match(rb"\s*\[\s*[{\]]", source.content):
        return None
    try:
        entries: list[dict[str, Any]] = json.loads(source.content)
        pointers = [one["path"] for one in entries if _NEEDS[one["op"]] in one]
        sources = [one["from"] for one in entries if one["op"] in ("move", "copy")]
        is_patch = len(pointers) == len(entries) and all(one[:1] in ("", "/") for one in pointers + sources)
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return entries if is_patch else None


def is_patch(source: Source) -> bool:
    """Output that is cut short, or that only starts with a diff, is better read as a log."""
    try:
        patch = source.derive(patch_of)
    except Unreadable:
        return False
    if not patch.files or re.match(rb"(?s)commit .*?[\r\n]commit ", source.content):
        return False
    others = len(patch.lines) - patch.files[0].first + 1 - sum(f.last - f.first + 1 for f in patch.files)
    return others <= 5 + 2 * len(patch.files)
