"""The page's files, and the questions that its views ask."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Protocol

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router

from ctxmode.errors import BadInput, NotFound, TooLarge
from ctxmode.server.inspector import conversations, envelopes, lines, listings, savings, search, slices
from ctxmode.server.inspector.viewer import Viewer

_STATIC = Path(__file__).with_name("static")
# Named here, as Windows takes these from a registry that other programs change.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_MAX_BODY = 1 << 20
_LONGEST_REASON = 300
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Question(Protocol):
    """The body of one of the page's requests, which knows how to answer itself."""

    def answer(self, viewer: Viewer) -> object: ...


_QUESTIONS: dict[str, type[Question]] = {
    "about": listings.About,
    "sent": slices.SentSlices,
    "sources": slices.StoredSources,
    "record": slices.Record,
    "slice": slices.WhatIf,
    "lines": lines.Lines,
    "conversations": conversations.Conversations,
    "turns": conversations.Turns,
    "window": conversations.WindowWhatIf,
    "envelopes": envelopes.LivingEnvelopes,
    "envelope": envelopes.Family,
    "search": search.Search,
    "savings": savings.Savings,
}

Job = Callable[[Viewer], bytes]
"""It can be sent to another process."""


def page(run: Callable[[Request, Job], Awaitable[bytes]]) -> Router:
    """`run` decides who is asking, and where the job runs. Errors are raised, for a gate to send."""
    files = {file.name: file for file in _STATIC.iterdir() if file.suffix in _TYPES}

    async def file(request: Request) -> Response:
        found = files.get(request.path_params.get("name", "index.html"))
        if not found:
            raise NotFound("The inspector has no such file.")
        return Response(found.read_bytes(), headers=HEADERS, media_type=_TYPES[found.suffix])

    async def ask(request: Request) -> Response:
        answer = await run(request, partial(_answer, await _question(request)))
        return Response(answer, headers=HEADERS, media_type="application/json")

    # A browser names the Origin of every POST, so another site's cannot pass for ours.
    return Router([Route("/", file), Route("/{name}", file), Route("/api/{name}", ask, methods=["POST"])])


async def _question(request: Request) -> Question:
    schema = _QUESTIONS.get(request.path_params["name"])
    if not schema:
        raise NotFound("The inspector has no such view. Reload the page.")
    body = b""
    async for piece in request.stream():
        body += piece
        if len(body) > _MAX_BODY:
            raise TooLarge("The request is larger than 1 MB. Shorten it.")
    try:
        return msgspec.json.decode(body or b"{}", type=schema, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"The request is wrong: {str(error)[:_LONGEST_REASON]}.") from None


def _answer(question: Question, viewer: Viewer) -> bytes:
    return msgspec.json.encode(question.answer(viewer))
