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
from ctxmode.server.inspector import conversations, envelopes, lines, listings, savings, slices
from ctxmode.server.inspector.viewer import Viewer

_STATIC = Path(__file__).with_name("static")
# Named here, as Windows takes these from a registry that other programs change.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_MAX_BODY = 1 << 20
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
    def answer(self, viewer: Viewer) -> object: ...


_QUESTIONS: dict[str, type[Question]] = {
    "about": listings.Metadata,
    "sources": listings.Sources,
    "search": listings.Search,
    "savings": savings.Savings,
    "slice": slices.Cut,
    "lines": lines.Lines,
    "conversations": conversations.Conversations,
    "turns": conversations.Turns,
    "envelopes": envelopes.Living,
    "envelope": envelopes.Family,
}

Job = Callable[[Viewer], bytes]
"""It can be sent to another process."""


def page(run: Callable[[Request, Job], Awaitable[bytes]]) -> Router:
    """`run` decides who is asking, and where the job runs. Errors are raised, for a gate to send."""
    files = {file.name: file for file in _STATIC.iterdir() if file.suffix in _TYPES}

    async def file(request: Request) -> Response:
        if not (found := files.get(request.path_params.get("name", "index.html"))):
            raise NotFound("The inspector has no such file.")
        return Response(found.read_bytes(), headers=HEADERS, media_type=_TYPES[found.suffix])

    async def ask(request: Request) -> Response:
        answer = await run(request, partial(_answer, await _question(request)))
        return Response(answer, headers=HEADERS, media_type="application/json")

    # A browser names the Origin of every POST, so another site's cannot pass for ours.
    return Router([Route("/", file), Route("/{name}", file), Route("/api/{name}", ask, methods=["POST"])])


async def _question(request: Request) -> Question:
    if not (shape := _QUESTIONS.get(request.path_params["name"])):
        raise NotFound("The inspector has no such view. Reload the page.")
    body = b""
    async for piece in request.stream():
        if len(body := body + piece) > _MAX_BODY:
            raise TooLarge("The request is larger than 1 MB. Shorten it.")
    try:
        return msgspec.json.decode(body or b"{}", type=shape, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"The request is wrong: {str(error)[:300]}.") from None


def _answer(question: Question, viewer: Viewer) -> bytes:
    return msgspec.json.encode(question.answer(viewer))
