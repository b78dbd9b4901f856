"""The selection mode. `designs`, `pages`, `tokens` and `cursor` each cut one kind of source.

Designs and pages are read into `elements`, which `output` turns into text. Every capture loads this file,
so the rest is imported when it is used.
"""

import re
from typing import Any

from ctxmode.connectors.context import Context
from ctxmode.modes.mode import Mode, Request
from ctxmode.modes.selection.formats import FIGMA_LINK, format_of, is_design, is_sketch
from ctxmode.modes.selection.schema import Selected, SelectionParams
from ctxmode.ranking.bm25 import Bm25
from ctxmode.text.source import Source
from ctxmode.types import Capture, Slice, Unit


class Selection(Mode[SelectionParams]):
    """One element of a design or page, or the code at a cursor, with what it depends on."""

    name = "selection"
    params = SelectionParams
    data = Selected
    ranking = Bm25(field_weights={"name": 2.0, "title": 0.5})

    def recognises(self, source: Source) -> bool:
        # Pages, code and tokens are cut only when asked.
        if not is_design(source):
            return False
        from ctxmode.modes.selection.checks import MAX_VALUES
        from ctxmode.readers.limits import estimated_values

        return source.is_binary or estimated_values(source.content) <= MAX_VALUES

    def reads(self, source: Source) -> bool:
        return source.derive(format_of) is not None

    def cut(self, source: Source, request: Request[SelectionParams]) -> Slice:
        match source.derive(format_of):
            case "design":
                from ctxmode.modes.selection.designs.cut import cut_design

                return cut_design(source, request, self.ranking)
            case "page":
                from ctxmode.modes.selection.pages.cut import cut_page

                return cut_page(source, request, self.ranking)
            case "tokens":
                from ctxmode.modes.selection.tokens.cut import cut_tokens

                return cut_tokens(source, request, self.ranking)
            case _:
                from ctxmode.modes.selection.cursor.cut import cut_code

                return cut_code(source, request)

    def fetch(self, ref: str, context: Context) -> Capture | str | None:
        if not re.match(FIGMA_LINK, ref):
            return None
        from ctxmode.modes.selection.designs.figma import api

        return api.fetch(ref, context)

    def as_data(self, source: Source) -> Any:
        if not is_sketch(source.content):
            return None
        from ctxmode.modes.selection.designs.sketch.archive import unpack

        return unpack(source.content)

    def units(self, source: Source) -> list[Unit]:
        from ctxmode.modes.selection.designs.lookup import units_of

        return units_of(source)
