"""Picks the provider's usage, or its error, out of a reply as it goes by, streamed or not."""

from collections.abc import AsyncIterator

import msgspec

from ctxmode.chat.formats.messages import Json, as_text

_LONGEST_EVENT = 32 << 20  # bytes


class ReplyReader:
    """Reads one reply without changing it."""

    def __init__(self, *, is_stream: bool) -> None:
        self._is_stream = is_stream
        self._pending = bytearray()
        self.usage: Json = {}
        self.error = ""
        """What a stream failed with, after its status had said that all was well."""

    async def reading(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """The same chunks, read on their way."""
        async for chunk in chunks:
            self._feed(chunk)
            yield chunk

    def close(self) -> None:
        """Read what is left, which is all of a reply that is no stream."""
        self._read_event(self._pending)

    def _feed(self, chunk: bytes) -> None:
        if len(self._pending) < _LONGEST_EVENT:
            self._pending += chunk
        if not self._is_stream or b"\n" not in chunk:
            return
        lines = self._pending.split(b"\n")
        self._pending = lines.pop()
        for line in lines:
            if line.startswith(b"data:") and (b'"usage"' in line or b'"error"' in line):
                self._read_event(line)

    def _read_event(self, data: bytearray) -> None:
        try:
            event = msgspec.json.decode(data.removeprefix(b"data:"), type=Json)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return
        for holder in (event, event.get("message"), event.get("response")):
            if not isinstance(holder, dict):
                continue
            usage = holder.get("usage")
            if isinstance(usage, dict):
                self.usage |= {key: value for key, value in usage.items() if value}
            if self._is_stream and holder.get("error"):
                self.error = as_text(holder["error"])
