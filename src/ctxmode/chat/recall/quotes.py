"""Decides how much of the past a turn deserves, and quotes it word for word under its dates."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.chat.formats.messages import FRAME_TOKENS, Message, Part, as_material
from ctxmode.chat.log.history import History
from ctxmode.chat.recall.scoring import Found, day_of
from ctxmode.chat.slices import fitted, passages, source_of
from ctxmode.chat.window.explanation import Recalled
from ctxmode.ranking.packing import fill, fit

Mask = NDArray[np.bool_]

_RELEVANT = 0.35
_STRIKING = 0.8
_ALIKE = 0.85  # of the best relevance
_FEWEST_ROUTINE = 3

_FULL_TOKENS = 1800
_FULL_SHARE_OF_ROOM = 1 / 8
_EAGER_SHARE_OF_ROOM = 2 / 3
_FULL_FLOOR = 0.08

_DATE_TOKENS = 7
_NAME_TOKENS = 3
_LABEL_TOKENS = 4
_SHORTEST_QUOTE = 4  # tokens
_FEWEST_QUOTES = 3  # a message is cut to leave room for so many
_NEVER_CUT_TOKENS = 100
_SCORE_DIGITS = 3


class Need(NamedTuple):
    """How much to recall."""

    tokens: int = 0
    floor: float = 1.0
    """The share of the best score below which a message is not worth quoting."""
    is_urgent: bool = False
    """Whether recent turns make way for it."""
    among: Mask | None = None
    """The only messages to quote."""


class Quotes(NamedTuple):
    """The recalled layer of a window."""

    text: str = ""
    tokens: int = 0
    recalled: tuple[Recalled, ...] = ()


_ASIDE = Need(tokens=240, floor=0.5)
_GLANCE = Need(tokens=300, floor=0.25)


def need_of(found: Found, is_hidden: Mask, room: int, *, is_eager: bool, has_tools: bool) -> Need:
    """Recalled text is never cached, so ordinary talk gets little, and only when something matches."""
    best = float((found.relevance * is_hidden).max())
    is_matched = best >= _RELEVANT or (found.on_named_date * is_hidden).any() or found.meaning.any()
    is_wanted = is_eager or found.inquiry.looks_back
    if not (is_wanted or (found.inquiry.asks and is_matched)):
        # With tools, it also costs the cache of every step in this turn.
        threshold = _STRIKING if has_tools else _RELEVANT
        return _ASIDE if best >= threshold else Need()
    if not (is_wanted or found.has_subject):
        latest = _routine(found, is_hidden, best)
        if latest is not None:
            return _GLANCE._replace(floor=0, among=latest)
        if (found.relevance * ~is_hidden).max() >= best > 0:
            return _GLANCE  # the window has as good a match already
    share = _EAGER_SHARE_OF_ROOM if is_eager else _FULL_SHARE_OF_ROOM
    return Need(tokens=max(_FULL_TOKENS, int(room * share)), floor=_FULL_FLOOR, is_urgent=True)


def _routine(found: Found, is_hidden: Mask, best: float) -> Mask | None:
    """When it matches many earlier questions alike and nothing else, the latest and its answer will do."""
    alike = np.flatnonzero(found.relevance * is_hidden >= _ALIKE * best)
    if len(alike) < _FEWEST_ROUTINE or not best or not found.asks[alike].all():
        return None
    latest = np.zeros(len(is_hidden), bool)
    latest[alike[-1] : alike[-1] + 2] = True
    return latest


def quote(history: History, found: Found, is_hidden: Mask, need: Need, tokens: int) -> Quotes:
    """The best hidden messages that fit, each once. They are taken by the counts that they already have."""
    scores = found.scores * (is_hidden if need.among is None else is_hidden & need.among)
    candidates = np.flatnonzero(scores > need.floor * scores.max())[::-1]  # of equals, the latest
    order = candidates[np.argsort(-scores[candidates], kind="stable")][: tokens // _SHORTEST_QUOTE].tolist()
    longest = max(tokens // _FEWEST_QUOTES, _NEVER_CUT_TOKENS)
    texts: dict[int, str] = {}
    days: set[str] = set()
    said = {""}

    def add(index: int, room: int) -> int | None:
        message = history.messages[index]
        date_tokens = 0 if day_of(message) in days else _DATE_TOKENS
        room -= date_tokens
        text = message.text
        cost = _line_tokens(message)
        if cost > longest and (texts or cost > room):
            cost = min(room, longest)
            text = _excerpt(history, found, index, cost - _LABEL_TOKENS)
        if not text or cost > room:
            return None
        texts[index] = text
        days.add(day_of(message))
        said.add(message.text)
        return cost + date_tokens

    unsaid = (index for index in order if history.messages[index].text not in said)
    chosen = fill(unsaid, tokens - FRAME_TOKENS, add)
    if not chosen:
        return Quotes()
    cut = fit(
        chosen,
        tokens,
        partial(_render, history, texts),
        count=lambda text: history.count(text) if text else 0,
    )
    recalled = [
        Recalled(index, round(float(scores[index]), _SCORE_DIGITS), found.reason(index))
        for index in sorted(chosen)
    ]
    return Quotes(cut.text, cut.tokens, tuple(recalled))


def _line_tokens(message: Message) -> int:
    """A message's own overhead pays for its speaker's label, and a line end often joins a full stop."""
    tokens = message.tokens - 1
    return tokens - _NAME_TOKENS if message.name else tokens


def _excerpt(history: History, found: Found, index: int, tokens: int) -> str:
    """The passages of a long message that match, or else its start."""
    message = history.messages[index]
    part = message.parts[0] if len(message.parts) == 1 else Part("text", message.text)
    words = found.inquiry.question.inflected
    cut = partial(passages, source_of(part), words, keep_ends=False, fill=not found.relevance[index])
    return fitted(cut, tokens, history.count).text


def _render(history: History, texts: dict[int, str], shown: set[int]) -> tuple[str, list[str]]:
    if not shown:
        return "", []
    lines = []
    day = ""
    for index in sorted(shown):
        message = history.messages[index]
        if day_of(message) != day:
            day = day_of(message)
            lines.append(day)
        lines.append(f"{message.name or message.role}: {texts[index]}")
    return as_material("earlier turns", "\n".join(lines)), []
