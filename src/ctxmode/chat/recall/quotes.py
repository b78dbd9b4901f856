"""Decides how much of the past a turn deserves, and quotes it word for word under its dates."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.chat.formats.messages import FRAME_TOKENS, Part, as_material
from ctxmode.chat.log.history import History
from ctxmode.chat.recall.scoring import Found
from ctxmode.chat.slices import fitted, passages, source_of
from ctxmode.chat.window.explanation import Recalled

Mask = NDArray[np.bool_]
_MOST, _GLANCE, _ASIDE = 1800, 300, 240  # tokens
_RELEVANT, _STRIKING = 0.35, 0.8
_DATE_TOKENS = 7
_MISSES, _ROUTINE = 25, 3


class Need(NamedTuple):
    tokens: int = 0
    share: float = 1.0
    """Of the best score, below which a message is not worth quoting."""
    is_urgent: bool = False
    """Whether recent turns make way for it."""
    among: Mask | None = None
    """The only messages to quote."""


class Quotes(NamedTuple):
    text: str = ""
    tokens: int = 0
    recalled: tuple[Recalled, ...] = ()


def need_of(found: Found, is_hidden: Mask, room: int, *, is_eager: bool, has_tools: bool) -> Need:
    """Recalled text is never cached, so ordinary talk gets little, and only when something matches."""
    question = found.question
    best = float((found.relevance * is_hidden).max())
    is_matched = best >= _RELEVANT or bool((found.dated * is_hidden).any() or found.meaning.any())
    if not (is_eager or question.looks_back or (question.asks and is_matched)):
        # With tools, it also costs the cache of every step in this turn.
        return Need(_ASIDE, 0.5) if best >= (_STRIKING if has_tools else _RELEVANT) else Need()
    is_pointed = is_eager or question.looks_back or question.speakers or question.periods
    if not is_pointed and (latest := _routine(found, is_hidden, best)) is not None:
        return Need(_GLANCE, 0, among=latest)
    if not is_pointed and (found.relevance * ~is_hidden).max() >= best > 0:
        return Need(_GLANCE, 0.25)  # the window has as good a match already
    return Need(max(_MOST, room * 2 // 3 if is_eager else room // 8), 0.08, True)


def _routine(found: Found, is_hidden: Mask, best: float) -> Mask | None:
    """When it matches many earlier questions alike and nothing else, the latest and its answer will do."""
    alike = np.flatnonzero(found.relevance * is_hidden >= 0.85 * best)
    if len(alike) < _ROUTINE or not best or not found.asks[alike].all():
        return None
    latest = np.zeros(len(is_hidden), bool)
    latest[alike[-1] : alike[-1] + 2] = True
    return latest


def quote(history: History, found: Found, is_hidden: Mask, need: Need, tokens: int) -> Quotes:
    """Messages are taken by the counts that they already have. `packing` would count each one again."""
    scores = found.scores * (is_hidden if need.among is None else is_hidden & need.among)
    candidates = np.flatnonzero(scores > need.share * scores.max())[::-1]  # of equals, the latest
    order = candidates[np.argsort(-scores[candidates], kind="stable")[: tokens // 4]].tolist()
    chosen: dict[int, str] = {}
    days: set[str] = set()
    said: set[str] = set()
    left, misses = tokens - FRAME_TOKENS, 0
    for at in order:
        message = history.messages[at]
        text, day = message.text, message.at[:10]
        if text in said or not text:
            continue
        # A message's own overhead pays for its speaker's label, and a line end often joins a full stop.
        date_tokens, cost = _DATE_TOKENS * (day not in days), message.tokens - 3 * bool(message.name) - 1
        if cost > max(tokens // 3, 100) and (chosen or cost + date_tokens > left):
            cost = min(left - date_tokens, max(tokens // 3, 100))
            source = source_of(message.parts[0] if len(message.parts) == 1 else Part("text", text))
            cut = partial(
                passages, source, found.question.words, keep_ends=False, fill=not found.relevance[at]
            )
            text = fitted(cut, cost - 4, history.count).text
        if text and cost + date_tokens <= left:
            chosen[at], left = text, left - cost - date_tokens
            days.add(day)
            said.add(message.text)
        elif (misses := misses + 1) > _MISSES:
            break
    while chosen:
        text = as_material("earlier turns", _dated(history, chosen))
        if (used := history.count(text)) <= tokens:
            reasons = (Recalled(at, round(float(scores[at]), 3), found.reason(at)) for at in sorted(chosen))
            return Quotes(text, used, tuple(reasons))
        while chosen and used > tokens:
            used -= history.count(chosen.popitem()[1])
    return Quotes()


def _dated(history: History, chosen: dict[int, str]) -> str:
    lines, day = [], ""
    for at in sorted(chosen):
        message = history.messages[at]
        if day != (day := message.at[:10]):
            lines.append(day)
        lines.append(f"{message.name or message.role}: {chosen[at]}")
    return "\n".join(lines)
