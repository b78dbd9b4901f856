"""A stored source, as modes see it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from ctxmode.text.decoding import BINARY, visible
from ctxmode.types import Metadata

T = TypeVar("T")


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
    def text(self) -> str:
        """The content without colour codes, overwritten progress bars and carriage returns."""
        if self.is_binary:
            return ""
        return visible(self.content.decode("utf-8", "replace"), self.metadata.kind)

    @cached_property
    def lines(self) -> list[str]:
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
