"""Modes, sources, slices and search."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from anyio import to_thread
from msgspec import Meta, Struct

from ctxmode.errors import BadInput, Denied
from ctxmode.search.adding import Text
from ctxmode.search.request import MAX_HITS
from ctxmode.server.negotiation import (
    Budget,
    SliceRequest,
    Terms,
    acceptable,
    negotiated_slice,
    preferences_of,
)
from ctxmode.server.operations.operation import Call, Content, operation
from ctxmode.server.workers import LARGE
from ctxmode.sources.ingest import HANDLE
from ctxmode.types import Hit, Metadata, Slice
from ctxmode.workspace import Workspace

RECALL = 'more: POST /v1/slices {"source": "HANDLE", "lines": "A-B"}'
_PACKED = (b"\x1f\x8b", b"PK", b"%PDF")  # gzip, zip and PDF: small, but long to read


class ModeInfo(Struct):
    """`params` and `data` are JSON Schemas."""

    name: str
    version: str
    description: str
    params: dict[str, Any]
    data: dict[str, Any]
    ranking: dict[str, Any]


class Modes(Struct):
    """The modes on offer."""

    modes: list[ModeInfo]


class Stored(Struct):
    """The handle of a source that was stored."""

    handle: str


class Texts(Struct, forbid_unknown_fields=True):
    """Texts to keep for search."""

    texts: list[Text]


class Handles(Struct):
    """A handle for each text, in order."""

    handles: list[str]


class Found(Struct):
    """The hits, best first. `text` comes only with a `budget`."""

    hits: list[Hit]
    text: str | None = None


class SearchRequest(Struct, forbid_unknown_fields=True):
    """With `budget`, the hits also come as one cited text within it. `all` covers the archive too."""

    query: str
    limit: Annotated[int, Meta(ge=1, le=MAX_HITS)] = 5
    where: dict[str, Any] | None = None
    budget: Budget | None = None
    all: bool = False
    terms: Terms = None

    def run(self, workspace: Workspace) -> Found:
        if self.budget is None:
            return Found(workspace.search(self.query, self.limit, self.where, terms=self.terms, all=self.all))
        listed = workspace.list_hits(
            self.query, self.limit, self.where, self.budget, terms=self.terms, all=self.all
        )
        return Found(listed.data["hits"], listed.text)


@operation("GET", "/v1/modes", scope="read")
async def list_modes(call: Call) -> Modes:
    """The modes on offer, with their versions and schemas."""
    return Modes([msgspec.convert(mode, ModeInfo) for mode in call.service.modes.values()])


@operation("POST", "/v1/sources", scope="write", status=201)
async def add_source(
    call: Call,
    body: Content,
    name: Annotated[str, Meta(max_length=500)] = "",
    kind: Literal["outputs", "docs", "code"] = "outputs",
    keep: bool = False,
) -> Stored:
    """Store the body whole, in place of any upload of that name. `keep` exempts it from retention."""
    tenant = call.caller.tenant
    workspace = call.caller.workspace()
    workers = call.service.workers
    metadata = Metadata(name=name, origin=f"upload:{name}" if name else "", kind=kind)
    if isinstance(body, bytes) and len(body) < LARGE and not body.startswith(_PACKED):
        return Stored(await to_thread.run_sync(_capture, workspace, body, metadata, keep))
    tenant.uploads += 1
    try:
        handle = await workers.run(tenant.name, workspace, _capture, body, metadata, keep)
    finally:
        tenant.uploads -= 1
    call.service.in_background(workers.catch_up(tenant))
    return Stored(handle)


@operation("DELETE", "/v1/sources/{handle}", scope="write", status=204)
async def delete_source(call: Call, handle: str) -> None:
    """Delete a source, from the index too."""
    workspace = call.caller.workspace()
    erased = 0
    if HANDLE.fullmatch(handle):
        erased = await to_thread.run_sync(workspace.erase, [handle])
    if not erased:
        raise await to_thread.run_sync(workspace.library.missing, handle)


@operation("POST", "/v1/texts", scope="write")
async def add_texts(call: Call, body: Texts) -> Handles:
    """Keep texts for search, each in place of any with its id."""
    texts = msgspec.to_builtins(body.texts)
    return Handles(await to_thread.run_sync(call.caller.workspace().add_texts, texts))


@operation("POST", "/v1/slices", scope="read")
async def create_slice(call: Call, body: SliceRequest) -> Slice:
    """Cut a source to a budget, with the first mode in X-MCP-Context-Mode that is on offer and reads it."""
    return await cut(call, body, RECALL)


@operation("POST", "/v1/search", scope="read")
async def search(call: Call, body: SearchRequest) -> Found:
    """The best passages among this tenant's sources."""
    return await call.service.workers.search(call.caller.tenant, call.caller.workspace(RECALL), body.run)


async def cut(call: Call, request: SliceRequest, recall: str) -> Slice:
    """Cut in a thread or, if the source is large, in a worker. `recall` tells the reader how to get more."""
    workspace = call.caller.workspace(recall)
    offered = list(call.service.modes)
    first_mode = acceptable(preferences_of(request, call.modes), workspace.modes, offered)[0]
    if not request.source:
        raise BadInput("`source` is empty. Give the handle that POST /v1/sources returned.")

    def cut_if_small() -> Slice | str:
        """The slice, or else the handle of a source for a worker to cut."""
        if HANDLE.fullmatch(request.source) and workspace.store.sources.size(request.source) >= LARGE:
            return request.source
        source = workspace.open(request.source, first_mode, request.params)
        if len(source.content) >= LARGE:
            return source.handle
        return negotiated_slice(workspace, request, call.modes, offered, source)

    try:
        result = await to_thread.run_sync(cut_if_small)
        if isinstance(result, str):
            job = partial(_cut_in_worker, handle=result, request=request, modes=call.modes, offered=offered)
            result = await call.service.workers.run(call.caller.tenant.name, workspace, job, handle=result)
    except Denied:
        if "files" in call.caller.scopes:
            raise
        # The access check's own words name the server's folders, and a setting that would not help.
        raise Denied(
            "A path or URL needs the `files` scope, and a live system the `live` scope. "
            "Store the content with POST /v1/sources, and give its handle."
        ) from None
    call.reply_headers["x-mcp-context-mode"] = result.mode
    call.reply_headers["x-mcp-context-mode-version"] = workspace.modes.get(result.mode).version
    return result


def _capture(workspace: Workspace, content: Content, metadata: Metadata, keep: bool) -> str:
    if isinstance(content, Path):
        content = content.read_bytes()
    return workspace.capture(content, metadata, keep=keep).handle


def _cut_in_worker(
    workspace: Workspace, handle: str, request: SliceRequest, modes: str, offered: list[str]
) -> Slice:
    result = negotiated_slice(workspace, request, modes, offered, workspace.open(handle))
    result.data = msgspec.Raw(msgspec.json.encode(result.data))  # so that the service need not unpickle it
    return result
