"""The selection mode. Every capture loads this file, so the rest is imported when it is used."""

import re
from importlib import import_module
from typing import Any

from ctxmode.connectors.context import Context
from ctxmode.modes.mode import Mode, Request
from ctxmode.modes.selection.schema import Selected, SelectionParams
from ctxmode.ranking.bm25 import Bm25
from ctxmode.text.source import Source
from ctxmode.types import Capture, Slice, Unit

_HEAD = 1 << 17
# Patterns are compiled when first needed, which most captures never do.
_FIGMA_LINK = r"figma:|https://(?:www\.|embed\.)?figma\.com/(?:design|file|proto|board)/"
_FIGMA_START = (
    rb'\s*\{\s*"(document|nodes|name|id|type|component(Set)?s|lastModified|\w*[vV]ersion|editorType)"'
)
_FIGMA_FILE = rb'"document"\s*:\s*\{\s*"(id|name|type|children|absoluteBoundingBox|backgroundColor)"'
_FIGMA_NODE = rb'\s*\{\s*"id"\s*:\s*"I?\d+:\d+[^"]*"\s*,'
_FIGMA_TYPE = rb'"type"\s*:\s*"(DOCUMENT|CANVAS|FRAME|GROUP|COMPONENT|INSTANCE|TEXT|RECTANGLE|VECTOR)[_"]'
_FIGMA_NOTHING = rb'(?s)"lastModified".*"nodes"\s*:\s*\{\s*"[^"]+"\s*:\s*null'
_FIGMA_ERROR = rb'(?s)(?=.*"status"\s*:\s*[45]\d\d)(?=.*"(err|message)"\s*:\s*").{,500}\Z'
_OBJECT = rb"(?s)(?>(?:\s++|```\w*|//[^\n]*|/\*.*?\*/)*)\{"
_HTML_NAME = r"(?i)\.(html?|xhtml|vue|svelte)(\.gz)?$"
_HTML = rb"(?i)\s*<(!doctype html|!--|[a-z][\w-]*[\s>])"
_TOKENS = rb'"(\$?value|resolutionOrder|variableCollections)"\s*:'


def _is_design(source: Source) -> bool:
    content = source.content
    if source.is_binary:
        return content.startswith(b"PK") and b"document.json" in content and b"pages/" in content
    if not re.match(_FIGMA_START, content[:300]):
        return False
    head = content[:_HEAD]
    is_shaped = re.match(_FIGMA_NODE, head) or re.search(_FIGMA_FILE, head)
    return bool((is_shaped and re.search(_FIGMA_TYPE, head)) or re.search(_FIGMA_NOTHING, head[:2000]))


def _module_for(source: Source) -> str:
    """The module that cuts it. Pages, code and tokens are cut only when asked."""
    from ctxmode.readers.symbols import language_of

    if _is_design(source):
        return "designs"
    if source.is_binary:
        return ""
    content = source.content
    # A server's .php is a page.
    if language_of(source.name) and not (
        re.match(_HTML, content) and source.metadata.origin.startswith("http")
    ):
        return "cursor"
    if re.search(_HTML_NAME, source.name) or re.match(_HTML, content):
        return "pages"
    if not re.match(_OBJECT, content[:_HEAD]):
        return ""
    if re.search(_FIGMA_TYPE, content) or re.match(_FIGMA_ERROR, content[:600]):
        return "designs"
    return "tokens" if re.search(_TOKENS, content) else ""


class Selection(Mode[SelectionParams]):
    """One element of a design or page, or the code at a cursor, with what it depends on."""

    name = "selection"
    params = SelectionParams
    data = Selected
    ranking = Bm25(field_weights={"name": 2.0, "title": 0.5})

    def recognises(self, source: Source) -> bool:
        return _is_design(source)

    def reads(self, source: Source) -> bool:
        return bool(source.derive(_module_for))

    def cut(self, source: Source, request: Request[SelectionParams]) -> Slice:
        module = import_module(f"{__name__}.{source.derive(_module_for)}")
        sliced: Slice = module.cut(source, request, self.ranking)
        return sliced

    def fetch(self, ref: str, context: Context) -> Capture | str | None:
        if not re.match(_FIGMA_LINK, ref):
            return None
        from ctxmode.modes.selection.connectors import figma

        return figma.fetch(ref, context)

    def as_data(self, source: Source) -> Any:
        from ctxmode.modes.selection.readers.sketch_archive import is_sketch, unpack

        return unpack(source.content) if is_sketch(source.content) else None

    def units(self, source: Source) -> list[Unit]:
        from ctxmode.modes.selection.finding import units_of

        return units_of(source)
