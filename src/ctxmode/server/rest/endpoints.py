"""An operation as an HTTP endpoint."""

import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import parse_qsl

from starlette.types import Receive, Scope, Send

from ctxmode.errors import BadInput, TooLarge
from ctxmode.server.operations.operation import Content, Operation, decode_json
from ctxmode.server.problems import UnsupportedMedia
from ctxmode.server.rest.gate import call_of
from ctxmode.server.rest.replies import reply
from ctxmode.server.workers import LARGE

_TYPE_PARAMETERS = ("types", "type")


class Endpoint:
    """The operations of one path."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        self._by_method = {operation.method: operation for operation in operations}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        operation = self._by_method.get(scope["method"]) or self._by_method["GET"]  # which answers HEAD too
        scope["ctxmode.operation"] = operation.name
        call = call_of(scope)
        call.caller.require(operation.scope)
        given = scope["path_params"]
        if scope["query_string"]:
            given = _query(scope["query_string"]) | given

        if operation.body is Content:
            arguments = operation.checked_arguments(given)
            with _Spool() as spool:
                await _read_body(scope, receive, limit=call.service.max_upload, keep=spool.write)
                result = await operation.run(call, body=spool.content(), **arguments)
        else:
            pieces: list[bytes] = []
            if operation.method in ("POST", "PUT"):
                await _read_body(scope, receive, limit=call.service.max_body, keep=pieces.append)
            result = await operation.run(call, **_arguments(operation, given, b"".join(pieces)))
        await reply(send, operation.status, result, call.reply_headers)


def _arguments(operation: Operation, in_url: dict[str, Any], body: bytes) -> dict[str, Any]:
    if operation.body is not None:
        return operation.checked_arguments(in_url) | {"body": decode_json(body, operation.body)}
    if body:
        # Arguments sent as JSON must not be passed over: `revoke`, or whose conversation to fork.
        return operation.checked_arguments(decode_json(body, dict[str, Any]) | in_url)
    return operation.checked_arguments(in_url)


def _query(query: bytes) -> dict[str, Any]:
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise BadInput("The URL's query is not in UTF-8. Encode it so.") from None
    given: dict[str, Any] = {}
    types = []
    for name, value in pairs:
        if name in _TYPE_PARAMETERS:
            types += [type for type in re.split(", *", value) if type]
        else:
            given[name] = value
    if types:
        given["types"] = types
    return given


async def _read_body(scope: Scope, receive: Receive, *, limit: int, keep: Callable[[bytes], object]) -> None:
    headers = dict(scope["headers"])
    if headers.get(b"content-encoding", b"").lower() not in (b"", b"identity"):
        raise UnsupportedMedia(
            "The body must not have a Content-Encoding. A .gz file can be uploaded as it is."
        )
    if headers.get(b"content-type", b"").lower().startswith(b"multipart/form-data"):
        raise UnsupportedMedia(
            "Send the content itself as the body (curl --data-binary @FILE), and not a form."
        )
    if int(headers.get(b"content-length", 0)) > limit:
        raise _too_large(limit)

    size = 0
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise BadInput("The connection closed before the body ended, so nothing was stored.")
        piece = message.get("body", b"")
        size += len(piece)
        if size > limit:
            raise _too_large(limit)
        keep(piece)
        if not message.get("more_body"):
            return


def _too_large(limit: int) -> TooLarge:
    return TooLarge(f"The body is larger than the limit of {limit / 2**20:g} MB. Split it.")


class _Spool(ExitStack):
    """Holds a small body as bytes. A large one goes to a worker as a file, and never fills memory here."""

    _start = b""
    _file: BinaryIO | None = None

    def write(self, piece: bytes) -> None:
        if self._file:
            self._file.write(piece)
        elif len(self._start) + len(piece) < LARGE:
            self._start += piece
        else:
            folder = self.enter_context(tempfile.TemporaryDirectory(prefix="ctxmode-"))
            self._file = self.enter_context(Path(folder, "upload").open("wb"))  # noqa: SIM115
            self._file.write(self._start + piece)

    def content(self) -> Content:
        if not self._file:
            return self._start
        self._file.close()
        return Path(self._file.name)
