"""A stored source, as modes see it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from ctxmode.text.decoding import BINARY, is_shown_as_it_is, visible_utf8
from ctxmode.text.lines import BufferedLines
from ctxmode.text.pieces import LONGEST_CHARACTER
from ctxmode.types import Metadata

T = TypeVar("T")

_LARGEST_SPLIT = 8 << 20  # bytes: a list of lines is quicker to index, but takes up to 20 times their size


class Source:
    """A source's content, with what is known of it.

    `content` is already masked, and is UTF-8 unless `metadata.encoding` is `binary`.
    """

    def __init__(self, content: bytes, metadata: Metadata | None = None, handle: str = "") -> None:
        self.content = content
        self.metadata = metadata or Metadata()
        self.handle = handle
        self._derived: dict[object, Any] = {}

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def is_binary(self) -> bool:
        return self.metadata.encoding == BINARY

    @cached_property
    def buffer(self) -> bytes:
        """`plain`, except that its lines may end in CRLF. So it is seldom a copy of the content."""
        if self.is_binary:
            return b""
        if is_shown_as_it_is(self.content):
            return self.content
        return visible_utf8(self.content, self.metadata.kind)

    @cached_property
    def plain(self) -> bytes:
        """The content without colour codes, overwritten progress bars and carriage returns, in UTF-8."""
        return self.buffer.replace(b"\r", b"")

    @cached_property
    def text(self) -> str:
        """`plain` as a string, which takes up to four times its memory."""
        return self.text_between(0, len(self.buffer))

    def text_between(self, start: int, end: int) -> str:
        """The part of `text` between two offsets in `buffer`."""
        return self.buffer[start:end].replace(b"\r", b"").decode("utf-8", "replace")

    def head(self, length: int) -> str:
        """`text[:length]`, without decoding the rest."""
        return self.text_between(0, length * LONGEST_CHARACTER)[:length]

    @cached_property
    def lines(self) -> Sequence[str]:
        """The lines of `text`, without their line breaks."""
        if len(self.buffer) > _LARGEST_SPLIT:
            return BufferedLines(self.buffer)
        lines = self.text.split("\n")
        if not lines[-1]:
            lines.pop()
        return lines

    def derive(self, parse: Callable[["Source"], T]) -> T:
        """Return `parse(self)`, worked out once for as long as the workspace caches this source."""
        if parse not in self._derived:
            self._derived[parse] = parse(self)
        result: T = self._derived[parse]
        return result
