"""Mends what real clients trip over in uvicorn's fast HTTP parser. Its other parser is far slower."""

import asyncio
import sys
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MOST_HEADER_BYTES = 1 << 20


class _Joining:
    """A transport that sends a reply's head and body, which uvicorn writes apart, as one packet."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self.is_closing = transport, transport.is_closing
        self._loop = asyncio.get_running_loop()
        self._held: list[bytes] = []

    def write(self, data: bytes) -> None:
        self._held.append(data)
        if len(self._held) > 1:
            self._flush()
        else:
            self._loop.call_soon(self._flush)  # in case no body follows

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._held and not self.is_closing():
            self._transport.write(b"".join(self._held))
        self._held.clear()


class HttpProtocol(HttpToolsProtocol):
    _received, _header_bytes = b"", 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _Joining(transport)))

    def data_received(self, data: bytes) -> None:
        """uvicorn would keep any amount of headers and trailers, from anyone."""
        self._received = data
        self._header_bytes += len(data)
        super().data_received(data)
        self._received = b""
        if self._header_bytes > _MOST_HEADER_BYTES:
            self.send_400_response("The request is too large.")

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        """curl sends `?name=日志` as it is typed."""
        super().send_400_response(f"{msg} A URL must be percent-encoded, and headers can take up to 1 MB.")

    def _should_upgrade(self) -> bool:
        return any(name == b"upgrade" for name, _ in self.headers)

    def handle_websocket_upgrade(self) -> None:
        """Java's client offers `Upgrade: h2c` unasked. uvicorn declines, but then drops the body.

        So the request is parsed again, as if it had made no offer.
        """
        body_start = cast(httptools.HttpParserUpgrade, sys.exception()).args[0]
        lines = [b"%b %b HTTP/1.1" % (self.parser.get_method(), self.url)]
        lines += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([*lines, b"", self._received[body_start:]]))
