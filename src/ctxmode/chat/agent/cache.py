"""What a provider's prompt cache costs, and how long it lasts."""

import re
from typing import NamedTuple

from ctxmode.chat.formats.messages import Json
from ctxmode.chat.window.explanation import WRITTEN_COST

_DURATION = re.compile(r"(\d{1,4})([mh])")
_SECONDS = {"m": 60, "h": 3600}
_LONG_WRITE_COST = 2.0  # Anthropic's, for a cache that lasts an hour


class CacheTerms(NamedTuple):
    """The terms of one conversation's cache."""

    life: float
    """Seconds from its last use until it expires."""
    write_cost: float
    """Of a token written to it, where an uncached one costs 1."""


def terms_of(format: str, cache_control: Json | None) -> CacheTerms:
    """The terms that a request's breakpoints ask for."""
    duration = _DURATION.fullmatch(str((cache_control or {}).get("ttl")))
    if duration:
        life = int(duration[1]) * _SECONDS[duration[2]]
        return CacheTerms(life, _LONG_WRITE_COST if life >= _SECONDS["h"] else WRITTEN_COST)
    if format == "anthropic" or (cache_control or {}).get("type") == "ephemeral":
        return CacheTerms(5 * _SECONDS["m"], WRITTEN_COST)
    # A cache that needs no breakpoints promises no life. Taking it for gone too soon would break it.
    return CacheTerms(_SECONDS["h"], WRITTEN_COST)
