"""Picks the provider's usage, or its error, out of a reply as it goes by, streamed or not."""

from collections.abc import AsyncIterator

import msgspec

from ctxmode.chat.formats.messages import Json, as_text

_LONGEST = 32 << 20


class ReplyReader:
    def __init__(self, *, is_stream: bool) -> None:
        self._is_stream, self._pending = is_stream, bytearray()
        self.usage: Json = {}
        self.error = ""
        """What a stream failed with, after its status had said that all was well."""

    async def reading(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        async for chunk in chunks:
            self._feed(chunk)
            yield chunk

    def _feed(self, chunk: bytes) -> None:
        if len(self._pending) < _LONGEST:
            self._pending += chunk
        if self._is_stream and b"\n" in chunk:
            *lines, self._pending = self._pending.split(b"\n")
            for line in lines:
                if line.startswith(b"data:") and (b'"usage"' in line or b'"error"' in line):
                    self._take(line)

    def close(self) -> None:
        self._take(self._pending)

    def _take(self, data: bytearray) -> None:
        try:
            event = msgspec.json.decode(data.removeprefix(b"data:"), type=Json)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return
        for holder in (event, event.get("message"), event.get("response")):
            if isinstance(holder, dict) and isinstance(usage := holder.get("usage"), dict):
                self.usage |= {key: value for key, value in usage.items() if value}
            if isinstance(holder, dict) and self._is_stream and holder.get("error"):
                self.error = as_text(holder["error"])
