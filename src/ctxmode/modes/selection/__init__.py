"""The selection mode. Every capture loads this file, so the rest is imported when it is used."""

import re
from typing import Any

from ctxmode.modes.mode import Mode, Request
from ctxmode.modes.selection.shapes import Selected, SelectionParams
from ctxmode.ranking.bm25 import Bm25
from ctxmode.readers.symbols import language_of
from ctxmode.text.source import Source
from ctxmode.types import Slice, Unit

_HEAD = 1 << 17
_FIGMA_START = re.compile(
    rb'\s*\{\s*"(document|nodes|name|id|type|components|componentSets|lastModified|schemaVersion|version|editorType)"'
)
_FIGMA_FILE = re.compile(
    rb'"document"\s*:\s*\{\s*"(id|name|type|children|absoluteBoundingBox|backgroundColor)"'
)
_FIGMA_TYPE = re.compile(
    rb'"type"\s*:\s*"(DOCUMENT|CANVAS|FRAME|GROUP|COMPONENT|INSTANCE|TEXT|RECTANGLE|VECTOR)[_"]'
)
_FIGMA_NODE = re.compile(rb'\s*\{\s*"id"\s*:\s*"I?\d+:\d+[^"]*"\s*,')
_HTML = re.compile(rb"\s*<(!doctype html|!--|[a-z][\w-]*[\s>])", re.IGNORECASE)
_TOKENS = re.compile(rb'"(\$?value|resolutionOrder|variableCollections)"\s*:')


def _format_of(source: Source) -> str:
    content = source.content
    if source.is_binary:
        return (
            "sketch"
            if content.startswith(b"PK") and b"document.json" in content and b"pages/" in content
            else ""
        )
    if not _FIGMA_START.match(content, 0, 200):
        return ""
    is_shaped = _FIGMA_NODE.match(content, 0, 400) or _FIGMA_FILE.search(content, 0, _HEAD)
    is_empty_reply = b'"lastModified"' in content[:400] and re.search(
        rb'"nodes"\s*:\s*\{\s*"[^"]+"\s*:\s*null', content[:2000]
    )
    return "figma" if is_empty_reply or (is_shaped and _FIGMA_TYPE.search(content, 0, _HEAD)) else ""


def _kind_of(source: Source) -> str:
    """What else it reads, but only when asked to."""
    if (design := _format_of(source)) or source.is_binary:
        return design
    if language_of(source.name):
        return "code"
    if re.search(r"\.(html?|xhtml|vue|svelte)(\.gz)?$", source.name, re.IGNORECASE) or _HTML.match(
        source.content
    ):
        return "html"
    if source.content[:200].lstrip().startswith(b"{"):
        if _FIGMA_TYPE.search(source.content):
            return "figma"
        return "tokens" if _TOKENS.search(source.content) else ""
    return ""


class Selection(Mode[SelectionParams]):
    """One element of a design or page, or the code at a cursor, with what it depends on."""

    name = "selection"
    params = SelectionParams
    data = Selected
    ranking = Bm25(field_weights={"name": 2.0, "title": 0.5})

    def recognises(self, source: Source) -> bool:
        return bool(_format_of(source))

    def reads(self, source: Source) -> bool:
        return bool(source.derive(_kind_of))

    def cut(self, source: Source, request: Request[SelectionParams]) -> Slice:
        from importlib import import_module

        module = {"code": "cursor", "html": "pages", "tokens": "tokens"}.get(
            source.derive(_kind_of), "designs"
        )
        cut: Any = import_module(f"{__name__}.{module}").cut
        sliced: Slice = cut(source, request, self.ranking)
        return sliced

    def units(self, source: Source) -> list[Unit]:
        from ctxmode.modes.selection.finding import units_of

        return units_of(source)
