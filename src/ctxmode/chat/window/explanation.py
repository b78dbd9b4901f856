"""What a build returns, and its account of itself."""

from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ctxmode.models.prices import price

CACHED_COST = 0.1  # of a token read from the cache, where an uncached one costs 1
WRITTEN_COST = 1.25
_SMALLEST_CACHED = 1024  # providers cache no shorter start
_FOUND = {"relevant": "found", "weak": "only possibly relevant passages", "nothing": "nothing was found"}


class LeftOut(Struct):
    """Messages from `first` to `last`, counted from 0; or, without them, a part of another layer."""

    reason: str
    tokens: int
    first: int | None = None
    last: int | None = None


class Recalled(Struct):
    """An old message that was quoted for the present question, and why."""

    message: int
    score: float
    reason: str
    session: str = ""
    """The user's other conversation that it is from, if it is not from this one."""


class Citation(Struct):
    """A retrieved passage that a window shows under the number `[number]`."""

    number: int
    id: str
    title: str
    handle: str
    lines: str
    is_weak: bool
    """Whether it is shown as only possibly relevant."""


class Charge(NamedTuple):
    """A request's input in the model's own tokens. `tokens` includes the other two."""

    tokens: int
    cached: int
    """Read from the provider's cache."""
    written: int
    """Stored in it."""

    @property
    def cache_share(self) -> float:
        return self.cached / (self.tokens or 1)

    @property
    def cost(self) -> float:
        """In uncached tokens."""
        plain = self.tokens - self.cached - self.written
        return plain + CACHED_COST * self.cached + WRITTEN_COST * self.written

    def price(self, model: str) -> float | None:
        """US dollars at list prices; None for a model that is not listed."""
        return price(model, self.tokens, cached=self.cached, written=self.written)


class Explanation(Struct):
    """What a window holds, what it leaves out, and what it costs. `print` shows it as a table."""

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
    knowledge: str = ""
    """What retrieval found: `relevant`, only `weak` passages, or `nothing`. Empty if none was made."""
    citations: list[Citation] = []

    @property
    def cost(self) -> float:
        """The input's cost in uncached tokens, where a cached one costs 0.1 and a written one 1.25."""
        return CACHED_COST * self.cached_tokens + WRITTEN_COST * (self.tokens - self.cached_tokens)

    @property
    def billed(self) -> Charge:
        """The model's own tokens: all of them, those read from its cache, and those written to it."""
        tokens = round(self.tokens * self.margin)
        if tokens < _SMALLEST_CACHED:
            return Charge(tokens, 0, 0)
        cached = round(self.cached_tokens * self.margin)
        if cached < _SMALLEST_CACHED:
            cached = 0
        return Charge(tokens, cached, tokens - cached)

    def priced(self, model: str | None = None) -> "Explanation":
        """A copy with its `price` filled in.

        Args:
            model: Whose list prices to use. By default, those of the model that it was built for.
        """
        model = model or self.model
        if not model:
            return self
        return replace(self, model=model, price=self.billed.price(model))

    def __str__(self) -> str:
        title = f"{self.mode}: {self.tokens} of {self.budget} tokens"
        if self.margin != 1:
            title += f", margin {self.margin:.2f}"
        lines = [title]
        lines += [f"  {name:<10}{tokens:>7}" for name, tokens in self.layers.items() if tokens]
        for gap in self.left_out:
            where = "" if gap.first is None else f" of messages {gap.first}-{gap.last}"
            lines.append(f"left out: {gap.tokens} tokens{where} ({gap.reason})")
        for quote in self.recalled:
            where = f" of {quote.session}" if quote.session else ""
            lines.append(f"recalled: message {quote.message}{where} ({quote.reason})")
        if self.knowledge:
            lines.append(f"knowledge: {_FOUND[self.knowledge]}")
        lines += [f"cited: [{cited.number}] {cited.id} {cited.title}".rstrip() for cited in self.citations]
        why = f" ({self.cache_break})" if self.cache_break else ""
        lines.append(f"cached: {self.cache_share:.0%}{why}")
        if self.price is not None:
            lines.append(f"price: ${self.price:.6f} on {self.model}")
            if self.cached_tokens and not self.billed.cached:
                lines[-1] += f" (uncached: a provider caches no start under {_SMALLEST_CACHED} tokens)"
        return "\n".join(lines)


class Window(Struct):
    """What to send to a model, with its explanation."""

    request: dict[str, Any]
    """The provider's own fields: `messages`, `input`, or `system` and `messages`."""
    explanation: Explanation
    is_whole: bool
    """Whether it is the conversation as it was given, with nothing left out or brought in."""
    has_server_tools: bool = False
    """Whether its tools include one that the provider runs, whose results count in the reply's usage."""
    number: int = 0
    """Its place in `sent`, counted from 1; 0 if it was not recorded."""

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The request's list of messages or items."""
        found: list[dict[str, Any]] = self.request["input" if "input" in self.request else "messages"]
        return found

    @property
    def tokens(self) -> int:
        """What is sent, as we count it."""
        return self.explanation.tokens

    @property
    def citations(self) -> list[Citation]:
        """The retrieved passages that it shows."""
        return self.explanation.citations
