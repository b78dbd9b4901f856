"""Stands between the socket and uvicorn, to mend what real clients trip over in its fast HTTP parser.

That parser keeps any amount of headers, and drops the body of a request that offers an upgrade, as Java's
client does unasked. uvicorn's other parser has neither fault, but is far slower. So requests are read here
first, and uvicorn is spoken to only as any `asyncio.Protocol` is.
"""

import asyncio
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_HEADER_BYTES = 1 << 20
_CRLF = b"\r\n"
_UPGRADE_LINE = b"\r\nupgrade:"
_ADVICE = b"A URL must be percent-encoded, and headers can take up to 1 MB."
_REFUSAL = (
    b"HTTP/1.1 400 Bad Request\r\n"
    b"content-type: text/plain; charset=utf-8\r\n"
    b"content-length: %d\r\n"
    b"connection: close\r\n"
    b"\r\n%b"
)


class HttpProtocol(asyncio.Protocol):
    """One connection, as uvicorn's `http` option. An Upgrade header never gets past it."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._uvicorn = HttpToolsProtocol(*arguments, **options)
        self._reader = _RequestReader()
        self._held: list[bytes] = []
        self._held_passed = 0
        """How many of the held bytes uvicorn already has."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = _JoiningTransport(cast(asyncio.Transport, transport))
        self._uvicorn.connection_made(cast(asyncio.Transport, self._transport))

    def connection_lost(self, error: Exception | None) -> None:
        self._uvicorn.connection_lost(error)
        self._reader.close()

    def pause_writing(self) -> None:
        self._uvicorn.pause_writing()

    def resume_writing(self) -> None:
        self._uvicorn.resume_writing()

    def data_received(self, data: bytes) -> None:
        self._reader.header_bytes += len(data)
        requests_before = self._reader.requests
        try:
            self._read(data)
        except httptools.HttpParserError:
            return self._refuse(b"Invalid HTTP request received.")
        if self._reader.header_bytes > _MAX_HEADER_BYTES:
            return self._refuse(b"The request is too large.")
        if not self._reader.is_in_head:
            self._pass_on(self._take_held())
        elif self._reader.requests > requests_before:
            self._hold_unfinished_head()

    def _hold_unfinished_head(self) -> None:
        """A request before it must not wait, so pass on all that cannot be part of an Upgrade line."""
        received = self._take_held()
        unfinished = received.rpartition(_CRLF * 2)[2]
        safe_bytes = _before_upgrade_line(unfinished)
        self._pass_on(received[: len(received) - len(unfinished) + safe_bytes])
        self._held.append(unfinished)
        self._held_passed = safe_bytes

    def _read(self, data: bytes) -> None:
        while True:
            try:
                self._reader.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                body_start = upgrade.args[0]
            else:
                self._held.append(data)
                return
            self._decline_upgrade(self._take_held() + data[:body_start])
            data = data[body_start:]

    def _decline_upgrade(self, received: bytes) -> None:
        """Go on as if the request whose head ends `received` had no Upgrade header."""
        before, *lines = received.removesuffix(_CRLF * 2).rsplit(_CRLF, self._reader.header_count)
        kept = [line for line in lines if not line.lower().startswith(b"upgrade:")]
        headers = _CRLF.join([b"", *kept, b"", b""])
        self._reader.restart()
        self._reader.parser.feed_data(b"POST / HTTP/1.1" + headers)  # only the body's framing matters to it
        self._pass_on(before + headers)

    def _take_held(self) -> bytes:
        held = b"".join(self._held)
        self._held.clear()
        return held

    def _pass_on(self, data: bytes) -> None:
        data = data[self._held_passed :]
        self._held_passed = 0
        if data and not self._transport.is_closing():
            self._uvicorn.data_received(data)

    def _refuse(self, reason: bytes) -> None:
        message = reason + b" " + _ADVICE
        self._transport.write(_REFUSAL % (len(message), message))
        self._transport.close()


def _before_upgrade_line(data: bytes) -> int:
    """How many bytes come before an Upgrade line, or before an end that may become one."""
    data = data.lower()
    if _UPGRADE_LINE in data:
        return data.index(_UPGRADE_LINE)
    last_line = data.rfind(b"\r")
    if last_line >= 0 and _UPGRADE_LINE.startswith(data[last_line:]):
        return last_line
    return len(data)


class _RequestReader:
    """Follows where in a request the connection is. httptools calls its `on_` methods."""

    def __init__(self) -> None:
        self.requests = 0
        self.is_in_head = False
        self.header_count = 0
        self.header_bytes = 0
        """What has come since the last piece of a body or the end of a request: headers, or trailers."""
        self.restart()

    def restart(self) -> None:
        self.parser = httptools.HttpRequestParser(self)
        # As in uvicorn: what follows `Connection: close` is ignored, and does not spoil the reply.
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)

    def close(self) -> None:
        del self.parser  # it refers back to this reader

    def on_message_begin(self) -> None:
        self.requests += 1
        self.is_in_head = True
        self.header_count = 0

    def on_url(self, url: bytes) -> None:
        if not url.isascii():  # curl sends `?name=日志` as it is typed
            raise ValueError("The URL is not percent-encoded.")

    def on_header(self, _name: bytes, _value: bytes) -> None:
        self.header_count += 1

    def on_headers_complete(self) -> None:
        self.is_in_head = False

    def on_body(self, _piece: bytes) -> None:
        self.header_bytes = 0

    def on_message_complete(self) -> None:
        self.header_bytes = 0


class _JoiningTransport:
    """Sends a reply's head and body, which uvicorn writes apart, as one packet."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self.is_closing = transport.is_closing
        self._loop = asyncio.get_running_loop()
        self._held: list[bytes] = []

    def write(self, data: bytes) -> None:
        self._held.append(data)
        if len(self._held) > 1:
            self._flush()
        else:
            self._loop.call_soon(self._flush)  # in case no body follows

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def _flush(self) -> None:
        if self._held and not self.is_closing():
            self._transport.write(b"".join(self._held))
        self._held.clear()
