"""A conversation's settings, checked once."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from ctxmode.chat.formats.messages import Counter
from ctxmode.chat.window.modes import check_mode
from ctxmode.errors import BadInput

Summarize = Callable[[str], str | Awaitable[str]]
_LONGEST_NAME = 512


@dataclass(frozen=True)
class Options:
    max_turns: int | None
    max_context_len: int
    mode: str
    summarizer: Summarize | Literal[False] | None
    model: str
    reply_tokens: int
    counter: Counter | None
    detect_topics: bool
    semantic: bool | None
    summary_timeout: float
    keep_days: float | None

    @property
    def window(self) -> str:
        """The settings that a window's place holds for."""
        return f"{self.mode} {self.max_context_len} {self.max_turns}"

    @property
    def may_cut(self) -> bool:
        return self.mode != "full"

    def __post_init__(self) -> None:
        check_mode(self.mode)
        check_count("max_context_len", self.max_context_len, 1)
        check_count("reply_tokens", self.reply_tokens, 0)
        if self.max_turns is not None:
            check_count("max_turns", self.max_turns, 1)
        for name, function in (("summarizer", self.summarizer), ("counter", self.counter)):
            if function and not callable(function):
                raise BadInput(f"`{name}` is a function of one text, not {type(function).__name__}.")
        for name, span in (("summary_timeout", self.summary_timeout), ("keep_days", self.keep_days)):
            if span is not None and not (isinstance(span, int | float) and span > 0):
                raise BadInput(f"`{name}` is a number above 0, not {span!r}.")


def whole_counter(counter: Counter) -> Counter:
    """Apps estimate with fractions, as in len(text) / 4."""

    def count(text: str) -> int:
        tokens = counter(text)
        try:
            return math.ceil(tokens)
        except TypeError:
            raise BadInput(f"`counter` returns a number of tokens, not a {type(tokens).__name__}.") from None

    return count


def check_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise BadInput(f"`{name}` is a whole number, {least} or more, not {value!r}.")


def checked_name(what: str, value: object) -> str:
    name = str(value) if isinstance(value, str | int) or hasattr(value, "hex") else ""
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise BadInput(f"A {what} is named by 1 to {_LONGEST_NAME} printable characters, not {value!r:.60}.")
    return name
