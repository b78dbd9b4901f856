"""Stored conversations, replayed a page of requests at a time."""

from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from ctxmode.chat import ContextManager, replays
from ctxmode.chat.formats.messages import Json, as_text
from ctxmode.chat.log.journal import conversations
from ctxmode.chat.window.explanation import Explanation
from ctxmode.errors import NotFound
from ctxmode.server.inspector.viewer import Viewer

PAGE = 60
LEAD = 300
"""The most requests replayed unseen. Where a window starts depends on where it started before."""
_LISTED = 200
_QUOTED = 50  # messages of one list
_CHARACTERS = 8000

Count = Annotated[int, Meta(ge=1)]


class Conversations(Struct):
    def answer(self, viewer: Viewer) -> object:
        return conversations(viewer.workspace)[:_LISTED]


class Turn(Struct):
    number: int
    explanation: Explanation
    cost: float
    evicted: list[int]
    """The latest of the messages that were recent in the request before, and are not in this one."""
    evicted_count: int
    sent: list[int]
    """The window's messages, as places in the page's `sent`."""


class Turns(Struct):
    """The page that holds request number `turn`, or else the last. Unset options are as stored."""

    session: Annotated[str, Meta(min_length=1)]
    user: str = ""
    turn: Count | None = None
    mode: str = ""
    budget: Count | None = None
    system: str = ""
    model: str = ""
    find: str = ""

    def answer(self, viewer: Viewer) -> object:
        workspace = viewer.workspace
        about = next(
            (one for one in conversations(workspace, self.user) if one.session == self.session), None
        )
        if about is None:
            raise NotFound(
                f"There is no conversation {self.session!r} for this user. Choose one from the list."
            )
        stored = ContextManager(workspace=workspace, user=self.user or None, session=self.session)
        history = stored.state.current()
        messages, due = history.messages, replays.requests_of(history)
        # Pages are counted back from the end, so that the latest is full.
        end = len(due) - max(len(due) - (self.turn or len(due)), 0) // PAGE * PAGE
        first = max(end - PAGE, 0)
        budget, mode = self.budget or about.max_context_len, self.mode or about.mode
        # Looking at a conversation must not send it to the summarizer in the settings.
        chat = ContextManager(about.max_turns, replays.room(mode, budget), mode, summarizer=False)
        lead = max(first - LEAD, 0)

        turns: list[Turn] = []
        sent: dict[tuple[str, str], int] = {}
        before = history.lead
        windows = replays.windows(chat, history, self.system, due[lead:end], first - 1 - lead)
        for number, window in enumerate(windows, lead):
            explanation, evicted = window.explanation, range(before, window.explanation.start)
            before = explanation.start
            if number >= first:
                explanation = replace(explanation.priced(self.model), budget=budget)
                places = [sent.setdefault(_as_sent(one), len(sent)) for one in window.messages]
                latest = list(evicted[-_QUOTED:])
                turns.append(Turn(number + 1, explanation, explanation.cost, latest, len(evicted), places))

        wanted = self.find.casefold()
        found = [at for at, one in enumerate(messages) if wanted in one.text.casefold()] if wanted else []
        quoted = set(found[:_QUOTED])
        for turn in turns:
            recalled = (one.message for one in turn.explanation.recalled)
            quoted.update(turn.evicted, recalled, [turn.explanation.messages - 1])
        return {
            "count": len(due),
            "from_start": first <= LEAD,
            "turns": turns,
            "sent": list(sent),
            "found": found[:_QUOTED],
            "found_count": len(found),
            "messages": {at: (messages[at].role, _clipped(messages[at].text)) for at in quoted},
        }


def _as_sent(message: Json) -> tuple[str, str]:
    parts: list[Any] = [message.get("content"), *message.get("tool_calls", ())]
    return message["role"], _clipped("\n".join(as_text(part) for part in parts if part))


def _clipped(text: str) -> str:
    """The end stays, since a question follows what was recalled for it."""
    if (extra := len(text) - _CHARACTERS) <= 0:
        return text
    return f"{text[: _CHARACTERS // 2]}\n[… {extra:,} characters not shown here]\n{text[-_CHARACTERS // 2 :]}"
