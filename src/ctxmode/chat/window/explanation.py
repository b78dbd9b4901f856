"""What a build returns, and its account of itself."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ctxmode.models.prices import price

CACHED_COST, WRITTEN_COST = 0.1, 1.25
_SMALLEST_CACHED = 1024  # providers cache no shorter start


class LeftOut(Struct):
    """Messages from `first` to `last`, counted from 0; or, without them, a part of another layer."""

    reason: str
    tokens: int
    first: int | None = None
    last: int | None = None


class Recalled(Struct):
    message: int
    score: float
    reason: str


class Explanation(Struct):
    mode: str
    budget: int
    tokens: int
    """What is sent, as we count it."""
    margin: float
    """How many of the model's tokens we allow for each of ours."""
    layers: dict[str, int]
    """Tokens of `tools`, `system`, `pinned`, `summary`, `session`, `recalled` and `knowledge`."""
    reply_tokens: int
    messages: int
    """How many messages the conversation had."""
    start: int
    """The first of the recent messages."""
    left_out: list[LeftOut]
    recalled: list[Recalled]
    cached_tokens: int = 0
    """How many repeat the start of the previous build."""
    cache_share: float = 0.0
    cache_break: str = ""
    """Why no more of the previous build is repeated."""
    model: str = ""
    price: float | None = None
    """US dollars for the input, at list prices; None without a listed model."""

    @property
    def cost(self) -> float:
        """The input's cost in uncached tokens, where a cached one costs 0.1 and a written one 1.25."""
        return CACHED_COST * self.cached_tokens + WRITTEN_COST * (self.tokens - self.cached_tokens)

    @property
    def billed(self) -> tuple[int, int, int]:
        """The model's own tokens: all of them, those read from its cache, and those written to it."""
        tokens, cached = round(self.tokens * self.margin), round(self.cached_tokens * self.margin)
        cached = cached if cached >= _SMALLEST_CACHED else 0
        return tokens, cached, tokens - cached if tokens >= _SMALLEST_CACHED else 0

    def priced(self, model: str | None = None) -> "Explanation":
        """With its price on this model, or on the one that it was built for."""
        if not (model := model or self.model):
            return self
        tokens, cached, written = self.billed
        return replace(self, model=model, price=price(model, tokens, cached=cached, written=written))

    def __str__(self) -> str:
        lines = [f"{self.mode}: {self.tokens} of {self.budget} tokens"]
        lines[0] += f", margin {self.margin:.2f}" if self.margin != 1 else ""
        lines += [f"  {name:<10}{tokens:>7}" for name, tokens in self.layers.items() if tokens]
        for gap in self.left_out:
            where = "" if gap.first is None else f" of messages {gap.first}-{gap.last}"
            lines.append(f"left out: {gap.tokens} tokens{where} ({gap.reason})")
        lines += [f"recalled: message {one.message} ({one.reason})" for one in self.recalled]
        why = f" ({self.cache_break})" if self.cache_break else ""
        lines.append(f"cached: {self.cache_share:.0%}{why}")
        if self.price is not None:
            lines.append(f"price: ${self.price:.6f} on {self.model}")
        return "\n".join(lines)


class Window(Struct):
    request: dict[str, Any]
    """The provider's own fields: `messages`, `input`, or `system` and `messages`."""
    explanation: Explanation
    is_whole: bool
    """Whether it is the conversation as it was given, with nothing left out or brought in."""

    @property
    def messages(self) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = self.request["input" if "input" in self.request else "messages"]
        return found

    @property
    def tokens(self) -> int:
        return self.explanation.tokens
