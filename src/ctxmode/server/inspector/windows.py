"""One window as the page shows it: its messages, its cost, and what became of the messages that it lacks."""

import re
from collections.abc import Iterator
from typing import Any

from ctxmode.chat import redaction
from ctxmode.chat.formats.messages import Json, as_text
from ctxmode.chat.log.events import Said
from ctxmode.chat.sent import SentWindow
from ctxmode.chat.window.explanation import Charge
from ctxmode.server.inspector.viewer import Viewer

_LISTED = 50  # messages of one list
_LONGEST_SENT = 8000  # characters that are shown of a message in the window,
_LONGEST_QUOTED = 600  # and of one that is quoted beside it
_NO_PREVIOUS = "the first request"
_PLUMBING = ("role", "type", "cache_control")


def charge_of(window: SentWindow) -> Charge:
    """What the provider reported, or else our estimate. Share, cost and price all come from it."""
    usage = window.usage
    return Charge(usage.input, usage.cached, usage.written) if usage else window.explanation.billed


def compare_with_previous(window: SentWindow, previous: SentWindow) -> None:
    """Estimate what a window repeats, if its builder never saw the one before, as in another process."""
    explanation = window.explanation
    if explanation.cache_break != _NO_PREVIOUS:
        return
    messages = list(_messages_of(window.request))
    earlier = list(_messages_of(previous.request))
    repeated = 0
    while repeated < min(len(messages), len(earlier)) and messages[repeated] == earlier[repeated]:
        repeated += 1
    sizes = [len(text) for _, text in messages]
    share = sum(sizes[:repeated]) / (sum(sizes) or 1)
    tools = explanation.layers["tools"]
    explanation.cached_tokens = tools + round(share * (explanation.tokens - tools))
    if repeated == len(earlier):
        explanation.cache_break = ""
    elif earlier[repeated][0] == "system":
        explanation.cache_break = "the system prompt changed"
    else:
        explanation.cache_break = f"the window's message {repeated + 1} changed"


def summary_of(window: SentWindow) -> dict[str, Any]:
    """What a chart needs of a window."""
    return {
        "number": window.number,
        "layers": window.explanation.layers,
        "tokens": window.explanation.tokens,
        "budget": window.explanation.budget,
        "cache_break": window.explanation.cache_break,
        "cost": charge_of(window).cost,
    }


class WindowPane:
    """Shows windows of a conversation whose messages are `said`, with the places where `find` stands."""

    def __init__(self, viewer: Viewer, said: list[Said], *, find: str, model: str) -> None:
        self._viewer = viewer
        self._said = said
        self._model = model
        self._wanted = re.compile(re.escape(find), re.IGNORECASE) if find else None

    def shown(self, window: SentWindow, previous_start: int | None) -> dict[str, Any]:
        """`previous_start` is where the window before it began, if there was one."""
        if self._viewer.masks_secrets:
            window = redaction.masked(window)
        explanation = window.explanation
        messages = list(_messages_of(window.request))
        evicted = range(explanation.start if previous_start is None else previous_start, explanation.start)
        found = self._found()

        quoted = {*found[:_LISTED], *evicted[-_LISTED:], explanation.messages - 1}
        quoted.update(quote.message for quote in explanation.recalled if not quote.session)
        charge = charge_of(window)
        model = self._model or explanation.model
        return summary_of(window) | {
            "at": window.at,
            "caller": window.caller,
            "explanation": explanation,
            "is_reported": window.usage is not None,
            "charged_tokens": charge.tokens,
            "cache_share": charge.cache_share,
            "model": model,
            "price": charge.price(model) if model else None,
            "sent": [(role, self._clipped(text, _LONGEST_SENT)) for role, text in messages],
            "evicted": list(evicted[-_LISTED:]),
            "evicted_count": len(evicted),
            "found": found[:_LISTED],
            "found_count": len(found),
            "is_found_sent": any(self._has_match(text) for _, text in messages),
            "messages": {position: self._quote(position) for position in quoted if position >= 0},
        }

    def _found(self) -> list[int]:
        """Only the messages that match as stored are masked, and then they must match still."""
        if not self._wanted:
            return []
        return [
            position
            for position, said in enumerate(self._said)
            if self._has_match(_text_of(said.message)) and self._has_match(self._masked_text(said))
        ]

    def _has_match(self, text: str) -> bool:
        return bool(self._wanted and self._wanted.search(text))

    def _masked_text(self, said: Said) -> str:
        return _text_of(redaction.masked_json(said.message) if self._viewer.masks_secrets else said.message)

    def _quote(self, position: int) -> tuple[str, str]:
        said = self._said[position]
        return _role_of(said.message), self._clipped(self._masked_text(said), _LONGEST_QUOTED)

    def _clipped(self, text: str, most: int) -> str:
        """A long text's two ends, and between them what stands around the match."""
        if len(text) <= most:
            return text
        spans = [(0, most // 2), (len(text) - most // 2, len(text))]
        match = self._wanted and self._wanted.search(text)
        if match:
            reach = _LONGEST_QUOTED // 4
            spans = [(0, most // 4), (match.start() - reach, match.end() + reach)]
            spans.append((len(text) - most // 4, len(text)))
        pieces = []
        shown_to = 0
        for start, end in spans:
            if start > shown_to:
                pieces.append(f"\n[… {start - shown_to:,} characters not shown here]\n")
            pieces.append(text[max(start, shown_to) : end])
            shown_to = max(shown_to, end)
        return "".join(pieces)


def _messages_of(request: Json) -> Iterator[tuple[str, str]]:
    """Each with its role, in any provider's format."""
    if request.get("system"):
        yield "system", _text_of(request["system"])
    for message in request.get("input") or request.get("messages") or ():
        yield _role_of(message), _text_of(message)


def _role_of(message: Json) -> str:
    return str(message.get("role") or message.get("type") or "item")


def _text_of(value: Any) -> str:
    """A message or a block as text. Prose stands alone, and any other field under its name."""
    if isinstance(value, list):
        return "\n".join(map(_text_of, value))
    if not isinstance(value, dict):
        return as_text(value)
    lines = []
    for key, inner in value.items():
        if key in ("content", "text") and inner:
            lines.append(_text_of(inner))
        elif key not in _PLUMBING and inner:
            lines.append(f"{key}: {as_text(inner)}")
    return "\n".join(lines)
