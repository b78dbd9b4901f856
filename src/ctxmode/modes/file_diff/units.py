"""What search holds of a patch."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from ctxmode.connectors.access import is_secret
from ctxmode.modes.file_diff.files import why_folded
from ctxmode.modes.file_diff.parsing import operations_of, patch_of
from ctxmode.readers.chunks import Chunker
from ctxmode.readers.headings import symbol_of
from ctxmode.readers.json import parse_json
from ctxmode.readers.patch import FilePatch, Patch
from ctxmode.readers.tree import edges_of
from ctxmode.text.source import Source
from ctxmode.types import FieldValue, Unit

_HEADER_LINES = 5  # after a file's first line; a binary file's data follows them


def patch_units(source: Source) -> list[Unit]:
    """A commit's message and each hunk, or each entry of an RFC 6902 patch."""
    operations = source.derive(operations_of)
    if operations is not None:
        return _operation_units(source, operations)
    patch = source.derive(patch_of)
    message = patch.lines[: patch.files[0].first - 1] if patch.files else patch.lines
    units = [Unit("\n".join(message), 1, len(message))] if message else []
    for file in patch.files:
        if not is_secret(PurePath(file.path)):
            units += _hunk_units(patch, file)
    return units


def _operation_units(source: Source, operations: list[dict[str, Any]]) -> list[Unit]:
    chunker = Chunker(source)
    document = parse_json(source)
    ends = edges_of(document.root, document.starts)[1:] if document else []
    for entry, end in zip(operations, ends, strict=False):
        chunker.take(end, 1, title=entry["path"], fields={"operation": entry["op"], "path": entry["path"]})
    return chunker.units


def _hunk_units(patch: Patch, file: FilePatch) -> Iterator[Unit]:
    """Each hunk, or the header alone of a file that has none worth searching."""
    fields: dict[str, FieldValue] = {"operation": file.operation, "path": file.path}
    first = file.first
    if not file.hunks or why_folded(patch, file):
        last = file.hunks[0].first - 1 if file.hunks else min(file.last, first + _HEADER_LINES)
        yield Unit("\n".join(patch.lines[first - 1 : last]), first, last, title=file.path, fields=fields)
        return
    for hunk in file.hunks:
        text = "\n".join(patch.lines[first - 1 : hunk.last]).replace("\r\n", "\n")
        title = " > ".join(filter(None, (file.path, symbol_of(hunk.heading))))
        yield Unit(text, first, hunk.last, title=title, fields=fields)
        first = hunk.last + 1
