"""Regular expressions that cost nothing until they are used, as a short command uses few of them."""

from __future__ import annotations

import re

TYPE_CHECKING = False  # a hook loads this, and never `typing`
if TYPE_CHECKING:
    from typing import AnyStr


def lazy_regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """`re.compile`, for a module's constant. Call its methods: the functions of `re` do not take it."""
    return _LazyRegex(pattern, flags)  # type: ignore[return-value]


class _LazyRegex:
    """Stands in for a compiled pattern, and keeps each of its attributes once it is asked for."""

    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)
        return value
