"""Writes replies straight to ASGI: on an envelope's read, a framework's objects cost more than the read."""

from collections.abc import Mapping

import msgspec
from starlette.types import Send

from ctxmode.interfaces.service.problems import Problem

JSON = b"application/json"
_encode = msgspec.json.Encoder().encode


async def reply(
    send: Send, status: int, body: object, headers: Mapping[str, str] = {}, content_type: bytes = JSON
) -> None:
    """`body` is bytes, None for no content, or a value to send as JSON."""
    content = body if isinstance(body, bytes) else b"" if body is None else _encode(body)
    sent = (
        [] if body is None else [(b"content-type", content_type), (b"content-length", b"%d" % len(content))]
    )
    if headers:
        sent += [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": sent})
    await send({"type": "http.response.body", "body": content})


async def refuse(send: Send, problem: Problem, challenge: str = "Bearer") -> None:
    headers = {401: {"www-authenticate": challenge}, 429: {"retry-after": "1"}, 503: {"retry-after": "1"}}
    await reply(send, problem.status, problem, headers.get(problem.status, {}))
