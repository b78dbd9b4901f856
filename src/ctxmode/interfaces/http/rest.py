"""An operation as an HTTP endpoint."""

import re
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from starlette.types import Receive, Scope, Send

from ctxmode.errors import BadInput, TooLarge
from ctxmode.interfaces.http.gate import call_of
from ctxmode.interfaces.http.replies import reply
from ctxmode.interfaces.service.operations.operation import Content, Operation, decoded
from ctxmode.interfaces.service.workers import LARGE

_TYPES = ("types", "type")


class Endpoint:
    """The operations of one path."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        self._by_method = {operation.method: operation for operation in operations}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        operation, call = self._by_method.get(scope["method"]) or self._by_method["GET"], call_of(scope)
        scope["ctxmode.operation"] = operation.name
        call.caller.require(operation.scope)
        given = (
            _query(scope["query_string"]) | scope["path_params"]
            if scope["query_string"]
            else scope["path_params"]
        )
        if operation.body is None and operation.method == "POST":
            # Arguments sent as JSON must not be passed over: `revoke`, or whose conversation to fork.
            given = decoded(await read_body(scope, receive), dict[str, Any]) | given
        arguments = operation.checked_arguments(given)
        if operation.body is None:
            result = await operation.run(call, **arguments)
        elif operation.body is Content:
            async with _spooled(
                _pieces(scope, receive, int(call.service.settings.max_upload_mb * 2**20))
            ) as content:
                result = await operation.run(call, body=content, **arguments)
        else:
            json = await read_body(scope, receive)
            result = await operation.run(call, body=decoded(json, operation.body), **arguments)
        await reply(send, operation.status, result, call.reply_headers)


async def read_body(scope: Scope, receive: Receive) -> bytes:
    return b"".join([piece async for piece in _pieces(scope, receive, call_of(scope).service.max_body)])


def _query(query: bytes) -> dict[str, Any]:
    pairs = parse_qsl(query.decode("utf-8", "replace"), keep_blank_values=True)
    given: dict[str, Any] = {name: value for name, value in pairs if name not in _TYPES}
    types = [one for name, value in pairs if name in _TYPES for one in re.split(", *", value) if one]
    return given | {"types": types} if types else given


async def _pieces(scope: Scope, receive: Receive, limit: int) -> AsyncIterator[bytes]:
    headers = dict(scope["headers"])
    if headers.get(b"content-encoding", b"identity") != b"identity":
        raise BadInput("The body must not have a Content-Encoding. Send it uncompressed.")
    if headers.get(b"content-type", b"").startswith(b"multipart/form-data"):
        raise BadInput("Send the content itself as the body (curl --data-binary @FILE), and not a form.")
    size, stated, has_more = 0, int(headers.get(b"content-length", 0)), True
    while has_more and max(size, stated) <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise BadInput("The connection closed before the body ended, so nothing was stored.")
        piece, has_more = message.get("body", b""), message.get("more_body", False)
        size += len(piece)
        yield piece
    if max(size, stated) > limit:
        raise TooLarge(f"The body is larger than the limit of {limit / 2**20:g} MB. Split it.")


@asynccontextmanager
async def _spooled(pieces: AsyncIterator[bytes]) -> AsyncIterator[Content]:
    """A small body as bytes. A large one goes to a worker as a file, and never fills memory here."""
    start = b""
    async for piece in pieces:
        if len(start := start + piece) >= LARGE:
            break
    else:
        yield start
        return
    with tempfile.TemporaryDirectory(prefix="ctxmode-") as folder:
        with (path := Path(folder, "upload")).open("wb") as file:
            file.write(start)
            async for piece in pieces:
                file.write(piece)
        yield path
