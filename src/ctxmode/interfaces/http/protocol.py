"""Mends what real clients trip over in uvicorn's fast HTTP parser. Its other parser is far slower."""

import sys
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_LONGEST_HEAD = 1 << 20


class HttpProtocol(HttpToolsProtocol):
    _received, _head_bytes = b"", 0

    def data_received(self, data: bytes) -> None:
        """uvicorn would keep any amount of headers, from anyone."""
        self._received = data
        super().data_received(data)
        is_in_head = self.cycle is None or self.cycle.scope is not self.scope
        self._received, self._head_bytes = b"", self._head_bytes + len(data) if is_in_head else 0
        if self._head_bytes > _LONGEST_HEAD:
            self.send_400_response("The request is too large.")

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
