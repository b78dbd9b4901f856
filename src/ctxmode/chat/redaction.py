"""A conversation is stored as it was said, so its secrets are masked when anyone else is shown it."""

from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import replace

from ctxmode.chat.sent import SentWindow
from ctxmode.masking.secrets import MASK, mask_secrets

Mask = Callable[[str], str]
_PROSE_KEYS = ("", "content", "text", "role", "type")


def masked(window: SentWindow, mask: Mask = mask_secrets) -> SentWindow:
    """A window for anyone but the conversation's owner."""
    recalled = [replace(quote, reason=mask(quote.reason)) for quote in window.explanation.recalled]
    explanation = replace(window.explanation, recalled=recalled)
    return replace(window, request=masked_json(window.request, mask=mask), explanation=explanation)


def all_masked(windows: list[SentWindow]) -> list[SentWindow]:
    """One conversation's windows mostly repeat each other, so each text is masked once."""
    mask = cache(mask_secrets)
    return [masked(window, mask) for window in windows]


def masked_json(value: Any, key: str = "", mask: Mask = mask_secrets) -> Any:
    """JSON data with its secrets masked. A value's key may be all that shows it to be one."""
    if isinstance(value, dict):
        return {name: masked_json(inner, name, mask) for name, inner in value.items()}
    if isinstance(value, list):
        return [masked_json(inner, mask=mask) for inner in value]
    if not isinstance(value, str):
        return value
    shown = mask(value)
    if key not in _PROSE_KEYS:
        pair = msgspec.json.encode({key: shown}).decode()
        if mask(pair) != pair:
            return MASK
    return shown
