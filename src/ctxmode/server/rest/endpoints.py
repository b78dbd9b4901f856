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
from ctxmode.server.operations.operation import Content, Operation, decoded
from ctxmode.server.problems import Wrapped
from ctxmode.server.rest.gate import call_of
from ctxmode.server.rest.replies import reply
from ctxmode.server.workers import LARGE

_TYPES = ("types", "type")


class Endpoint:
    """The operations of one path."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        self._by_method = {operation.method: operation for operation in operations}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        operation, call = self._by_method.get(scope["method"]) or self._by_method["GET"], call_of(scope)
        scope["ctxmode.operation"] = operation.name
        call.caller.require(operation.scope)
        given = scope["path_params"]
        if scope["query_string"]:
            given = _query(scope["query_string"]) | given
        if operation.body is Content:
            arguments = operation.checked_arguments(given)
            with _Spool() as spool:
                await _read(scope, receive, int(call.service.settings.max_upload_mb * 2**20), spool.write)
                result = await operation.run(call, body=spool.content(), **arguments)
        else:
            pieces: list[bytes] = []
            if operation.method in ("POST", "PUT"):
                await _read(scope, receive, call.service.max_body, pieces.append)
            if operation.body is None and any(pieces):
                # Arguments sent as JSON must not be passed over: `revoke`, or whose conversation to fork.
                given = decoded(b"".join(pieces), dict[str, Any]) | given
            arguments = operation.checked_arguments(given)
            if operation.body is not None:
                arguments["body"] = decoded(b"".join(pieces), operation.body)
            result = await operation.run(call, **arguments)
        await reply(send, operation.status, result, call.reply_headers)


def _query(query: bytes) -> dict[str, Any]:
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise BadInput("The URL's query is not in UTF-8. Encode it so.") from None
    given: dict[str, Any] = {name: value for name, value in pairs if name not in _TYPES}
    types = [one for name, value in pairs if name in _TYPES for one in re.split(", *", value) if one]
    return given | {"types": types} if types else given


async def _read(scope: Scope, receive: Receive, limit: int, keep: Callable[[bytes], object]) -> None:
    headers = dict(scope["headers"])
    if headers.get(b"content-encoding", b"").lower() not in (b"", b"identity"):
        raise Wrapped("The body must not have a Content-Encoding. A .gz file can be uploaded as it is.")
    if headers.get(b"content-type", b"").lower().startswith(b"multipart/form-data"):
        raise Wrapped("Send the content itself as the body (curl --data-binary @FILE), and not a form.")
    size, stated = 0, int(headers.get(b"content-length", 0))
    while stated <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise BadInput("The connection closed before the body ended, so nothing was stored.")
        if (size := size + len(piece := message.get("body", b""))) > limit:
            break
        keep(piece)
        if not message.get("more_body"):
            return
    raise TooLarge(f"The body is larger than the limit of {limit / 2**20:g} MB. Split it.")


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
