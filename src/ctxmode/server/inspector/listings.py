"""The answers that are one call of the workspace: what it holds, and what a search finds."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from ctxmode.chat import MODES
from ctxmode.server.inspector.viewer import Viewer
from ctxmode.text.terms import analyse, analyse_question

_SOURCES = 200
_HIT_CHARACTERS = 4000


class Metadata(Struct):
    def answer(self, viewer: Viewer) -> object:
        workspace, offered = viewer.workspace, viewer.modes
        modes = [mode for mode in workspace.modes if offered is None or mode.name in offered]
        return {
            "tenant": viewer.tenant,
            "tenants": workspace.store.tenants() if viewer.is_owner else [],
            "modes": {mode.name: mode.parameter_names for mode in modes},
            "windows": list(MODES),
            "budget": workspace.settings.budget,
        }


class Sources(Struct):
    def answer(self, viewer: Viewer) -> object:
        workspace = viewer.workspace
        workspace.library.take_inbox()
        return [
            {
                "handle": handle,
                "captured": at,
                "name": metadata.name or metadata.title or metadata.origin.removeprefix("text:"),
                "exit_code": metadata.exit_code,
            }
            for handle, at, metadata in workspace.store.sources.latest(_SOURCES)
            if workspace.access.may_show(metadata)
        ]


class Search(Struct):
    query: str
    limit: Annotated[int, Meta(ge=1, le=200)] = 10
    archive: bool = False

    def answer(self, viewer: Viewer) -> object:
        hits = viewer.workspace.search(self.query, self.limit, all=self.archive, explain=True)
        asked = set(analyse_question(self.query).terms)
        for hit in hits:
            hit.text = hit.text[:_HIT_CHARACTERS] + "…" * (len(hit.text) > _HIT_CHARACTERS)
        return {
            "hits": hits,
            "matched": [_matched(hit.text, asked) for hit in hits],
            "threshold": viewer.workspace.index.settings.threshold,
        }


def _matched(text: str, asked: set[int]) -> list[str]:
    """The words and pairs of characters that have one of the terms, as the text spells them."""
    pieces = list({*re.findall(r"[A-Za-zÀ-ӿ\d]+", text), *re.findall(r"(?=([^\W\0-ӿ]{1,2}))", text)})
    terms, sizes, owners = analyse(pieces)
    return sorted(
        {
            pieces[owner]
            for term, owner in zip(terms.tolist(), owners.repeat(sizes), strict=True)
            if term in asked
        }
    )
