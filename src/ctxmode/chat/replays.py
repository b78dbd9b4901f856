"""Replays a conversation turn by turn, for `ctxmode compare` and the inspector."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from msgspec import Struct

from ctxmode.chat import intake
from ctxmode.chat.formats.messages import Json
from ctxmode.chat.formats.reading import read
from ctxmode.chat.manager import ContextManager
from ctxmode.chat.options import check_count
from ctxmode.chat.window.explanation import Explanation
from ctxmode.chat.window.modes import MODES
from ctxmode.errors import NotFound
from ctxmode.models import prices

_UNBOUNDED = 1 << 40


class Line(Struct):
    role: str
    name: str
    at: str
    text: str
    tokens: int


class Replay(Struct):
    messages: list[Line]
    requests: list[Explanation]
    """One for each time that the model was due to answer. Their positions are in `messages`."""


class Comparison(Struct):
    """One mode's figures, as means over the requests."""

    mode: str
    requests: int
    tokens: float
    most_tokens: int
    over_budget: int
    """How many requests `full` would have refused. Its other figures are as if there were no budget."""
    cache_share: float
    cost: float
    """In uncached tokens; see `Explanation.cost`."""
    price: float
    daily_price: float


def replay(
    messages: Iterable[Any],
    system_prompt: str = "",
    *,
    pins: Iterable[str] = (),
    model: str = "",
    **options: Any,
) -> Replay:
    """Build a window wherever the model was due to answer. `options` are ContextManager's."""
    chat, done = ContextManager(summarizer=False, **options), Replay([], [])
    for pin in pins:
        chat.pin(pin)
    said = [intake.said(message, None) for message in messages]
    roles = [read(one.message, one.format).role for one in said]
    for one, role, following in zip(said, roles, [*roles[1:], "assistant"], strict=False):
        chat.add_said([one])
        if following == "assistant" and role in ("user", "tool"):
            done.requests.append(chat.build(system_prompt).explanation.priced(model))
    done.messages = [Line(m.role, m.name, m.at, m.text, m.tokens) for m in chat.state.current().messages]
    return done


def compare(
    transcripts: Sequence[list[Json]], budget: int, priced_by: str | float, daily: int, **options: Any
) -> list[Comparison]:
    """Replay under every mode, priced by a listed model or by the price of a million uncached tokens."""
    model = priced_by if isinstance(priced_by, str) else ""
    if model and prices.price(model, 1) is None:
        raise NotFound(f"There is no list price for {model}. Name another model, or give a price.")
    check_count("budget", budget, 1)
    rows = []
    for mode in MODES:
        options |= {"mode": mode, "max_context_len": _UNBOUNDED if mode == "full" else budget}
        requests = [
            request for one in transcripts for request in replay(one, model=model, **options).requests
        ]
        if not requests:
            raise NotFound("The transcript has no message from a user, so there is nothing to replay.")
        tokens, cost = [request.tokens for request in requests], fmean(request.cost for request in requests)
        price = fmean(request.price or 0 for request in requests) if model else cost * float(priced_by) / 1e6
        share = sum(request.cached_tokens for request in requests) / sum(tokens)
        over = sum(size > budget for size in tokens)
        rows.append(
            Comparison(mode, len(tokens), fmean(tokens), max(tokens), over, share, cost, price, price * daily)
        )
    return rows
