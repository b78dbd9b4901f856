"""A conversation's settings, checked once."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from ctxmode.chat.formats.messages import Counter
from ctxmode.chat.window.modes import check_mode
from ctxmode.errors import BadInput
from ctxmode.text.times import SECONDS_A_DAY

Summarize = Callable[[str], str | Awaitable[str]]


@dataclass(frozen=True, kw_only=True)
class Options:
    """What `ContextManager` takes and describes, apart from where the conversation is stored."""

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
    across_sessions: bool

    def __post_init__(self) -> None:
        check_mode(self.mode)
        check_count("max_context_len", self.max_context_len, least=1)
        check_count("reply_tokens", self.reply_tokens, least=0)
        if self.max_turns is not None:
            check_count("max_turns", self.max_turns, least=1)
        _check_function("summarizer", self.summarizer)
        _check_function("counter", self.counter)
        _check_duration("summary_timeout", self.summary_timeout)
        _check_duration("keep_days", self.keep_days)
        if not isinstance(self.across_sessions, bool):
            raise BadInput(f"`across_sessions` is True or False, not {self.across_sessions!r}.")

    @property
    def window(self) -> str:
        """The settings that a window's place holds for. It is stored with that place."""
        return f"{self.mode} {self.max_context_len} {self.max_turns}"

    @property
    def may_cut(self) -> bool:
        """Whether the mode may leave anything out."""
        return self.mode != "full"

    @property
    def lifetime(self) -> float | None:
        """`keep_days` in seconds."""
        return self.keep_days * SECONDS_A_DAY if self.keep_days else None


def rounding_up(counter: Counter) -> Counter:
    """An app's counter, made to give whole numbers: apps estimate with fractions, as in len(text) / 4."""

    def count(text: str) -> int:
        tokens = counter(text)
        try:
            return math.ceil(tokens)
        except TypeError:
            raise BadInput(f"`counter` returns a number of tokens, not a {type(tokens).__name__}.") from None

    return count


def check_count(name: str, value: object, *, least: int) -> None:
    """Raise `BadInput` unless the value is a whole number of at least this size."""
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise BadInput(f"`{name}` is a whole number, {least} or more, not {value!r}.")


def _check_function(name: str, function: object) -> None:
    if function and not callable(function):
        raise BadInput(f"`{name}` is a function of one text, not {type(function).__name__}.")


def _check_duration(name: str, duration: object) -> None:
    if duration is not None and not (isinstance(duration, int | float) and duration > 0):
        raise BadInput(f"`{name}` is a number above 0, not {duration!r}.")
