"""The Slices view: what was sent, beside its source, and what other settings would have sent."""

from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta, Struct

from ctxmode.errors import BadInput
from ctxmode.server.inspector import lines
from ctxmode.server.inspector.listings import Item, Listing, title_of
from ctxmode.server.inspector.viewer import Viewer
from ctxmode.server.negotiation import SliceRequest, acceptable, negotiated_slice
from ctxmode.sources.sent import QUOTING_MODES, WHOLE, SentSlice
from ctxmode.text.source import Source
from ctxmode.types import Slice
from ctxmode.workspace import Workspace

_LARGEST_BUDGET = 200_000
_LISTED_IDS = 200
_FIRST_SOURCES = 256  # are read at once, and each time more are needed,
_GROWTH = 8  # so many times as many


class SentSlices(Listing):
    """The slices that went out."""

    def items(self, viewer: Viewer) -> Iterator[Item]:
        library = viewer.workspace.library
        library.take_inbox()
        for sent in library.sent.headings(viewer.workspace.access):
            question = title_of(sent.question)
            yield Item(
                title=sent.name or question or sent.handle,
                details=[sent.caller, question if sent.name and question else sent.mode],
                at=sent.at,
                state={"record": sent.id},
            )


class StoredSources(Listing):
    """What was captured or added, sent or not."""

    def items(self, viewer: Viewer) -> Iterator[Item]:
        workspace = viewer.workspace
        workspace.library.take_inbox()
        listed = 0
        limit = _FIRST_SOURCES
        while batch := workspace.store.sources.latest(limit)[listed:]:
            for handle, captured, metadata in batch:
                if workspace.access.may_show(metadata):
                    name = metadata.name or metadata.title or metadata.origin.removeprefix("text:")
                    outcome = f"exit {metadata.exit_code}" if metadata.exit_code else metadata.kind
                    yield Item(title=name or handle, details=[outcome], at=captured, state={"source": handle})
            listed += len(batch)
            limit *= _GROWTH


class Record(Struct):
    """A slice as it was sent."""

    id: str

    def answer(self, viewer: Viewer) -> object:
        workspace = viewer.workspace
        sent = workspace.library.sent.get(self.id, workspace.access)
        source = workspace.open(sent.handle) if sent.handle else None
        if source and sent.mode == WHOLE:
            sent.text = source.text  # as a terminal shows it
        return _beside_source(sent, source) | {
            "at": sent.at,
            "caller": sent.caller,
            "question": sent.question,
            "budget": sent.budget,
            "arguments": sent.arguments,
        }


class WhatIf(Struct):
    """A slice that is cut now, and sent to no one. It takes what the form lacks from `record`."""

    source: str = ""
    record: str = ""
    question: str = ""
    mode: str = "auto"
    budget: Annotated[int, Meta(ge=1, le=_LARGEST_BUDGET)] | None = None
    params: dict[str, Any] = {}

    def answer(self, viewer: Viewer) -> object:
        workspace = viewer.workspace.unrecorded()
        sent = workspace.library.sent.get(self.record, workspace.access) if self.record else None
        source = None
        if self.source:
            first_mode = acceptable(self.mode, workspace.modes, viewer.modes)[0]
            source = workspace.open(self.source, first_mode, self.params)
            cut = self._cut(workspace, source, sent, viewer.modes)
        elif sent:
            cut = self._search(workspace, sent)
        else:
            raise BadInput("Give a source: a path, a handle or a URL.")
        return _beside_source(cut, source) | {"budget": self.budget or workspace.settings.budget}

    def _cut(
        self, workspace: Workspace, source: Source, sent: SentSlice | None, offered: list[str] | None
    ) -> Slice:
        request = SliceRequest(self.source, self.question, self.mode, self.params, budget=self.budget)
        if sent and self.question.split() == sent.question.split():
            arguments = sent.arguments
            if self.mode == sent.mode and arguments.get("is_hint"):
                return workspace.slice(source, sent.question, sent.mode, self.budget, is_hint=True)
            request.terms = arguments.get("terms")
            if self.mode == sent.mode:
                request.lines = arguments.get("lines")
                request.grep = arguments.get("grep")
        return negotiated_slice(workspace, request, "", offered, source)

    def _search(self, workspace: Workspace, sent: SentSlice) -> Slice:
        search = workspace.retrieve if sent.mode == "retrieve" else workspace.list_hits
        return search(self.question, budget=self.budget, **sent.arguments)


def _beside_source(cut: Slice | SentSlice, source: Source | None) -> dict[str, Any]:
    """A slice with the first view of its source. A search has no one source."""
    shown: dict[str, Any] = {"text": cut.text, "tokens": cut.tokens, "mode": cut.mode, "handle": ""}
    stretches = None
    if source:
        if cut.mode in (*QUOTING_MODES, WHOLE):
            stretches = lines.marked(source.lines, cut.omitted, cut.text)
        shown |= {
            "handle": source.handle,
            "name": source.name,
            "bytes": len(source.content),
            "lines": len(source.lines),
            "stretches": lines.unmarked(source.lines) if stretches is None else stretches,
        }
    unmarked_gaps = cut.omitted if stretches is None else []
    return shown | {
        "quotes": stretches is not None,
        "omitted": unmarked_gaps[:_LISTED_IDS],
        "omitted_count": len(unmarked_gaps),
    }
