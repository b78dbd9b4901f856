"""A conversation is stored as it was said, so its secrets are masked when anyone else is shown it."""

from typing import Any

import msgspec
from msgspec.structs import replace

from ctxmode.chat.sent import SentWindow
from ctxmode.masking.secrets import MASK, mask_secrets

_PROSE_KEYS = ("", "content", "text", "role", "type")


def masked(window: SentWindow) -> SentWindow:
    """A window for anyone but the conversation's owner."""
    recalled = [replace(quote, reason=mask_secrets(quote.reason)) for quote in window.explanation.recalled]
    explanation = replace(window.explanation, recalled=recalled)
    return replace(window, request=masked_json(window.request), explanation=explanation)


def masked_json(value: Any, key: str = "") -> Any:
    """JSON data with its secrets masked. A value's key may be all that shows it to be one."""
    if isinstance(value, dict):
        return {name: masked_json(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [masked_json(inner) for inner in value]
    if not isinstance(value, str):
        return value
    shown = mask_secrets(value)
    if key not in _PROSE_KEYS:
        pair = msgspec.json.encode({key: shown}).decode()
        if mask_secrets(pair) != pair:
            return MASK
    return shown
