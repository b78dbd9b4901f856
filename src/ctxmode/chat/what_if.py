"""Builds one of a stored conversation's windows again with other settings. Nothing is stored or sent."""

import time
from typing import NamedTuple

from ctxmode.chat import replays, sent
from ctxmode.chat.formats.material import knowledge_in
from ctxmode.chat.formats.messages import Json, leaves
from ctxmode.chat.log.events import Calibrated, Moved, Said
from ctxmode.chat.log.journal import LOGS, Conversation, decode_events
from ctxmode.chat.manager import ContextManager
from ctxmode.chat.sent import SentWindow
from ctxmode.workspace import Workspace

_SYSTEM_ROLES = ("system", "developer")


class Changes(NamedTuple):
    """What to try. Whatever is left out stays as it was."""

    mode: str = ""
    budget: int | None = None
    system_prompt: str = ""


def what_if(
    workspace: Workspace, head: Conversation, number: int | None, changes: Changes
) -> tuple[SentWindow, list[Said]]:
    """A window, and the messages that it was built from.

    It has the recorded window's messages, pins, prompt, knowledge, margin, and room for tools and the reply.
    It calls no model, so it has only the summaries that were stored, and recalls by words alone.

    Args:
        workspace: Where the conversation is stored.
        head: The conversation.
        number: Which recorded window to start from; by default the last. With none, the whole conversation.
        changes: The settings to try.

    Raises:
        TooLarge: No window fits that budget.
        UnknownMode: There is no such mode.
    """
    records = workspace.store.records
    prefix = sent.prefix_of(head)
    recorded = list(sent.recorded(records, prefix))[:number]
    entries = records.scan(LOGS, prefix)
    original = None
    mode = head.mode
    budget = head.max_context_len
    if recorded:
        original = recorded[-1].window()
        entries = entries[: recorded[-1].version]
        mode = original.explanation.mode
        budget = original.explanation.budget
    is_replanned = (changes.mode or mode, changes.budget or budget) != (mode, budget)
    mode = changes.mode or mode
    budget = changes.budget or budget

    chat = ContextManager(head.max_turns, replays.room(mode, budget), mode, summarizer=False, semantic=False)
    chat.is_replay = True
    events = [event for entry in entries for event in decode_events(entry.value)]
    chat.state.attempt([event for event in events if not (is_replanned and isinstance(event, Moved))])
    history = chat.state.current()

    if original:
        explanation = original.explanation
        chat.state.attempt([Calibrated(explanation.model, explanation.margin)])
        leading = [message.raw for message in history.messages[: history.lead]]
        window = chat.build(
            changes.system_prompt or _system_prompt(original.request, leading),
            knowledge_in(original.request),
            format=original.format,
            model=explanation.model,
            reply_tokens=explanation.reply_tokens + round(explanation.layers["tools"] * explanation.margin),
        )
    else:
        window = chat.build(changes.system_prompt)
    window.explanation.budget = budget
    tried = SentWindow(
        number=len(recorded),
        at=time.time(),
        caller="",
        format=original.format if original else "openai",
        request=window.request,
        explanation=window.explanation,
    )
    return tried, [Said(message.raw, message.format, message.at) for message in history.messages]


def _system_prompt(request: Json, leading: list[Json]) -> str:
    """What the app gave to the build: the request's opening, less the conversation's own system messages."""
    opening = [{"content": request.get("system")}]
    for message in request.get("input") or request.get("messages") or ():
        if message.get("role") not in _SYSTEM_ROLES:
            break
        opening.append(message)
    prompt = "\n\n".join(_texts(opening))
    for text in _texts(leading):
        prompt = prompt.replace(text, "", 1)
    return prompt.strip()


def _texts(messages: list[Json]) -> list[str]:
    return [text for key, text in leaves(messages) if key in ("content", "text")]
