"""Whether a source is a patch, and what of it is searched."""

import json
import re
from pathlib import PurePath
from typing import Any

from ctxmode.connectors.access import is_secret
from ctxmode.errors import Unreadable
from ctxmode.readers.headings import guess_headings
from ctxmode.readers.patch import Patch, read_patch
from ctxmode.text.source import Source
from ctxmode.types import Unit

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


def searched(source: Source) -> list[Unit]:
    from ctxmode.modes.file_diff.files import units_of

    if (operations := source.derive(operations_of)) is None:
        patch = source.derive(patch_of)
        files = (file for file in patch.files if not is_secret(PurePath(file.path)))
        lead = patch.lines[: patch.files[0].first - 1] if patch.files else patch.lines
        message = [Unit("\n".join(lead), 1, len(lead))] if lead else []
        return message + [unit for file in files for unit in units_of(patch, file)]
    from ctxmode.readers.json import parse_json
    from ctxmode.readers.tiles import Tiles
    from ctxmode.readers.tree import edges_of

    tiles, document = Tiles(source), parse_json(source)
    ends = edges_of(document.root, document.starts)[1:] if document else []
    for entry, end in zip(operations, ends, strict=False):
        tiles.take(end, 1, entry["path"], fields={"operation": entry["op"], "path": entry["path"]})
    return tiles.units
