"""Writes replies straight to ASGI: on an envelope's read, a framework's objects cost more than the read."""

from collections.abc import Mapping

import msgspec
from starlette.types import Send

from ctxmode.server.problems import Problem

_encode = msgspec.json.Encoder().encode
_JSON = (b"content-type", b"application/json")
_ADVICE = {
    "unauthenticated": {"www-authenticate": "Bearer"},
    "unsupported_media": {"accept-encoding": "identity"},
    "too_many_requests": {"retry-after": "1"},
    "unavailable": {"retry-after": "1"},
}


async def reply(send: Send, status: int, body: object, headers: Mapping[str, str] = {}) -> None:
    """`body` is JSON as bytes, a value to send as JSON, or None for no content."""
    content = b""
    raw_headers = []
    if body is not None:
        content = body if isinstance(body, bytes) else _encode(body)
        raw_headers = [_JSON, (b"content-length", b"%d" % len(content))]
    if headers:
        raw_headers += [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": raw_headers})
    await send({"type": "http.response.body", "body": content})


async def refuse(send: Send, problem: Problem, headers: Mapping[str, str] = {}) -> None:
    await reply(send, problem.status, problem, {**_ADVICE.get(problem.error, {}), **headers})
