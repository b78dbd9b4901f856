"""Decides how much of the past a turn deserves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.chat.recall.scoring import Found

Mask = NDArray[np.bool_]

_RELEVANT = 0.35
_STRIKING = 0.8
_ALIKE = 0.85  # of the best relevance
_FEWEST_ROUTINE = 3

_FULL_TOKENS = 1800
_FULL_SHARE_OF_ROOM = 1 / 8
_EAGER_SHARE_OF_ROOM = 2 / 3
_FULL_FLOOR = 0.08


class Need(NamedTuple):
    """How much to recall."""

    tokens: int = 0
    floor: float = 1.0
    """The share of the best score below which a message is not worth quoting."""
    is_urgent: bool = False
    """Whether recent turns make way for it."""
    among: Mask | None = None
    """The only messages to quote."""


_ASIDE = Need(tokens=260, floor=0.5)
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
    """When it matches only many of the user's questions alike, the latest and its answer will do."""
    alike = np.flatnonzero(found.relevance * is_hidden >= _ALIKE * best)
    if len(alike) < _FEWEST_ROUTINE or not best or not found.user_asks[alike].all():
        return None
    latest = np.zeros(len(is_hidden), bool)
    latest[alike[-1] : alike[-1] + 2] = True
    return latest
