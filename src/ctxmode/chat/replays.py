"""Replays a conversation turn by turn, for `replay` and `ctxmode compare`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

from msgspec import Struct

from ctxmode.chat.formats.messages import Json
from ctxmode.chat.log.events import Said
from ctxmode.chat.log.history import History
from ctxmode.chat.manager import ContextManager
from ctxmode.chat.options import check_count
from ctxmode.chat.window.explanation import Explanation, Window
from ctxmode.chat.window.modes import MODES
from ctxmode.errors import NotFound
from ctxmode.models import prices

_NO_BUDGET = 1 << 40
_MILLION = 1e6
_PRICE_BAND = 1000  # tokens. Requests in one band have the same rate
_EXACT_FRACTION = 64  # floats add 64ths exactly, and the price list refuses parts that exceed their whole


class Replay(Struct):
    """What a conversation's windows would have been."""

    requests: list[Explanation]
    """One for each time that the model was due to answer."""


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
    """Build a window wherever the model was due to answer.

    Args:
        messages: A conversation, as `add_messages` takes it.
        system_prompt: For every window.
        pins: Facts that are pinned from the start.
        model: Whose list prices to use.
        options: ContextManager's.

    Raises:
        BadInput: A message or an option is wrong.
        TooLarge: A window cannot be made to fit.
    """
    chat = ContextManager(summarizer=False, **options)
    built = windows(chat, _history(messages, pins), system_prompt)
    return Replay([window.explanation.priced(model) for window in built])


def _history(messages: Iterable[Any], pins: Iterable[str] = ()) -> History:
    chat = ContextManager(summarizer=False, semantic=False)
    chat.add_messages(messages)
    for pin in pins:
        chat.pin(pin)
    return chat.state.current()


def room(mode: str, budget: int) -> int:
    """`full` refuses what is over budget, where a replay shows by how much."""
    return _NO_BUDGET if mode == "full" else budget


def _requests_of(history: History) -> list[int]:
    """How many messages there were, each time that the model was due to answer."""
    roles = [message.role for message in history.messages]
    lengths = []
    for length, (role, next_role) in enumerate(pairwise([*roles, "assistant"]), 1):
        if role in ("user", "tool") and next_role == "assistant":
            lengths.append(length)
    return lengths


def windows(chat: ContextManager, history: History, system: str = "") -> Iterator[Window]:
    """Fill the empty `chat` from `history`, and build each request."""
    chat.is_replay = True
    for pin in history.pins:
        chat.pin(pin)
    added = 0
    for length in _requests_of(history):
        chat.state.attempt([Said(m.raw, m.format, m.at) for m in history.messages[added:length]])
        added = length
        yield chat.build(system)


def compare(
    transcripts: Sequence[list[Json]], budget: int, priced_by: str | float, daily: int, **options: Any
) -> list[Comparison]:
    """Replay conversations under every mode.

    Args:
        transcripts: Each is a list of messages.
        budget: Tokens for a request.
        priced_by: A listed model, or the price of a million uncached tokens.
        daily: Requests a day.
        options: ContextManager's others.

    Raises:
        NotFound: The model has no list price, or no user says anything.
        BadInput: A message or an option is wrong.
    """
    if isinstance(priced_by, str) and prices.price(priced_by, 1) is None:
        raise NotFound(f"There is no list price for {priced_by}. Name another model, or give a price.")
    check_count("budget", budget, least=1)
    histories = [_history(messages) for messages in transcripts]
    rows = []
    has_tools = any(history.has_tools for history in histories)
    for mode, policy in MODES.items():
        if policy.retires and not has_tools:
            continue
        options |= {"mode": mode, "max_context_len": room(mode, budget)}
        requests: list[Explanation] = []
        for history in histories:
            chat = ContextManager(summarizer=False, **options)
            requests += [window.explanation for window in windows(chat, history)]
        if not requests:
            raise NotFound("The transcript has no message from a user, so there is nothing to replay.")
        rows.append(_comparison(requests, budget=budget, priced_by=priced_by, daily=daily))
    return rows


def _comparison(
    requests: list[Explanation], *, budget: int, priced_by: str | float, daily: int
) -> Comparison:
    sizes = [request.tokens for request in requests]
    cost = fmean(request.cost for request in requests)
    price = _mean_price(priced_by, requests) if isinstance(priced_by, str) else cost * priced_by / _MILLION
    return Comparison(
        mode=requests[0].mode,
        requests=len(requests),
        tokens=fmean(sizes),
        most_tokens=max(sizes),
        over_budget=sum(size > budget for size in sizes),
        cache_share=sum(request.cached_tokens for request in requests) / sum(sizes),
        cost=cost,
        price=price,
        daily_price=price * daily,
    )


def _mean_price(model: str, requests: list[Explanation]) -> float:
    """Looking up a price takes longer than a build, so requests of like size, and so rate, go together."""
    bands = defaultdict(list)
    for request in requests:
        tokens, cached, written = request.billed
        bands[(tokens - 1) // _PRICE_BAND].append((tokens - cached - written, cached, written))
    total = 0.0
    for band in bands.values():
        plain, read, stored = map(_exact_mean, zip(*band, strict=True))
        price = prices.price(model, plain + read + stored, cached=read, written=stored)
        total += len(band) * (price or 0)
    return total / len(requests)


def _exact_mean(counts: Sequence[int]) -> float:
    return round(fmean(counts) * _EXACT_FRACTION) / _EXACT_FRACTION
