"""The windows of part of a stored conversation, built again as near as can be to how they were."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from ctxmode.chat import ContextManager
from ctxmode.chat.log.events import Event, Said
from ctxmode.chat.log.history import History
from ctxmode.chat.window.explanation import Window

LEAD = 300
"""The most requests replayed unseen. Where a window starts depends on where it started before."""


def requests_of(history: History) -> list[int]:
    """How many messages there were, each time that the model was due to answer."""
    roles = pairwise([*(message.role for message in history.messages), "assistant"])
    return [at for at, pair in enumerate(roles, 1) if pair in (("user", "assistant"), ("tool", "assistant"))]


def windows(
    chat: ContextManager, history: History, requests: list[int], first: int, system: str
) -> Iterator[tuple[int, Window]]:
    """Fill the empty `chat` from `history`, and build each request from a while before number `first`."""
    for pin in history.pins:
        chat.pin(pin)
    recorded, added = _recorded(chat, history), 0
    for number in range(max(first - LEAD, 0), len(requests)):
        length = requests[number]
        events: list[Event] = [Said(m.raw, m.format, m.at) for m in history.messages[added:length]]
        while recorded and recorded[0][0] <= length:
            events.append(recorded.popleft()[1])
        chat.state.attempt(events)
        added = length
        # Recall is most of a build's time, and does not move the next window's start.
        yield number, chat.build(system, recall=number >= first - 1)


def _recorded(chat: ContextManager, history: History) -> deque[tuple[int, Event]]:
    """New topics, and the evictions and summaries made under these settings, by when they took effect."""
    settings = f"{chat.mode} {chat.options.max_context_len} {chat.options.max_turns}"
    moves = [move for move in history.moves if move.settings == settings]
    timed: list[tuple[int, Event]] = [(reset.length + 1, reset) for reset in history.resets]
    timed += [(move.length, move) for move in moves]
    for summary in history.summaries:
        # When it was ready is not stored, but the window then moved past what it covers.
        if move := next((move for move in moves if move.start >= summary.length), None):
            timed.append((move.length, summary))
    return deque(sorted(timed, key=lambda one: one[0]))
