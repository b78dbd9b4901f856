"""Replays a conversation turn by turn, for `ctxmode compare` and the inspector."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

from msgspec import Struct

from ctxmode.chat.formats.messages import Json
from ctxmode.chat.log.events import Event, Said
from ctxmode.chat.log.history import History
from ctxmode.chat.manager import ContextManager
from ctxmode.chat.options import check_count
from ctxmode.chat.window.explanation import Explanation, Window
from ctxmode.chat.window.modes import MODES
from ctxmode.errors import NotFound
from ctxmode.models import prices


class Replay(Struct):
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
    """Build a window wherever the model was due to answer. `options` are ContextManager's."""
    chat, history = ContextManager(summarizer=False, **options), _history(messages, pins)
    return Replay([window.explanation.priced(model) for window in windows(chat, history, system_prompt)])


def _history(messages: Iterable[Any], pins: Iterable[str] = ()) -> History:
    chat = ContextManager(summarizer=False, semantic=False)
    chat.add_messages(messages)
    for pin in pins:
        chat.pin(pin)
    return chat.state.current()


def room(mode: str, budget: int) -> int:
    """`full` refuses what is over budget, where a replay shows by how much."""
    return 1 << 40 if mode == "full" else budget


def requests_of(history: History) -> list[int]:
    """How many messages there were, each time that the model was due to answer."""
    roles = pairwise([*(message.role for message in history.messages), "assistant"])
    return [at for at, pair in enumerate(roles, 1) if pair in (("user", "assistant"), ("tool", "assistant"))]


def windows(
    chat: ContextManager,
    history: History,
    system: str = "",
    requests: list[int] | None = None,
    unseen: int = 0,
) -> Iterator[Window]:
    """Fill the empty `chat` from `history`, and build each request. The first `unseen` recall nothing."""
    for pin in history.pins:
        chat.pin(pin)
    recorded, added = _recorded(chat, history), 0
    for number, length in enumerate(requests_of(history) if requests is None else requests):
        events: list[Event] = [Said(m.raw, m.format, m.at) for m in history.messages[added:length]]
        while recorded and recorded[0][0] <= length:
            events.append(recorded.popleft()[1])
        chat.state.attempt(events)
        added = length
        # Recall is most of a build's time, and does not move the next window's start.
        yield chat.build(system, recall=number >= unseen)


def _recorded(chat: ContextManager, history: History) -> deque[tuple[int, Event]]:
    """New topics, and the evictions and summaries made under these settings, by when they took effect."""
    moves = [move for move in history.moves if move.settings == chat.options.window]
    timed: list[tuple[int, Event]] = [(reset.length + 1, reset) for reset in history.resets]
    timed += [(move.length, move) for move in moves]
    for summary in history.summaries:
        # When it was ready is not stored, but the window then moved past what it covers.
        if move := next((move for move in moves if move.start >= summary.length), None):
            timed.append((move.length, summary))
    return deque(sorted(timed, key=lambda one: one[0]))


def compare(
    transcripts: Sequence[list[Json]], budget: int, priced_by: str | float, daily: int, **options: Any
) -> list[Comparison]:
    """Replay under every mode, priced by a listed model or by the price of a million uncached tokens."""
    model = priced_by if isinstance(priced_by, str) else ""
    if model and prices.price(model, 1) is None:
        raise NotFound(f"There is no list price for {model}. Name another model, or give a price.")
    check_count("budget", budget, 1)
    rows, histories = [], list(map(_history, transcripts))
    for mode in MODES:
        options |= {"mode": mode, "max_context_len": room(mode, budget)}
        replays = (windows(ContextManager(summarizer=False, **options), history) for history in histories)
        requests = [window.explanation for one in replays for window in one]
        if not requests:
            raise NotFound("The transcript has no message from a user, so there is nothing to replay.")
        tokens, cost = [request.tokens for request in requests], fmean(request.cost for request in requests)
        price = _mean_price(model, requests) if model else cost * float(priced_by) / 1e6
        share = sum(request.cached_tokens for request in requests) / sum(tokens)
        over = sum(size > budget for size in tokens)
        sizes = len(tokens), fmean(tokens), max(tokens), over
        rows.append(Comparison(mode, *sizes, share, cost, price, price * daily))
    return rows


def _mean_price(model: str, requests: list[Explanation]) -> float:
    """Looking up a price takes longer than a build, so requests of like size, and so rate, go together."""
    alike = defaultdict(list)
    for request in requests:
        tokens, cached, written = request.billed
        alike[(tokens - 1) // 1000].append((tokens - cached - written, cached, written))
    total = 0.0
    for group in alike.values():
        # In 64ths, which floats add exactly: the price list refuses parts that exceed their whole.
        plain, read, stored = (round(64 * fmean(column)) / 64 for column in zip(*group, strict=True))
        total += len(group) * (prices.price(model, plain + read + stored, cached=read, written=stored) or 0)
    return total / len(requests)
