"""What the user was getting done before a topic change that we detected, which may have been none."""

import numpy as np

from ctxmode.chat.formats.messages import Message
from ctxmode.chat.log.history import History
from ctxmode.chat.recall import cues
from ctxmode.chat.recall.corrections import Corrections
from ctxmode.chat.recall.quotes import Quoter
from ctxmode.chat.slices import Text, ends_of

_TURNS_READ = 30
_TASKS_A_ROOM = 4
_LONGEST_TASK = 300  # tokens


def task_tokens(history: History, room: int) -> int:
    """The room to keep for it."""
    if history.floor == history.recall_floor:
        return 0
    return max(min(room // _TASKS_A_ROOM, _LONGEST_TASK), 0)


def task_in_hand(history: History, corrections: Corrections, tokens: int) -> Text:
    """The latest requests and codes from before the present topic, and then the last exchange.

    Args:
        history: The conversation.
        corrections: Of the messages before its window's start.
        tokens: The most that it may take.
    """
    floor = history.floor
    turns = [turn for turn in history.turns if history.recall_floor <= turn < floor][-_TURNS_READ:]
    if not turns:
        return Text()
    said = [at for at in reversed(range(turns[0], floor)) if history.messages[at].is_plain or at in turns]
    requests = [at for at in said if at in turns and _asks_for_something(history.messages[at])]
    coded = [at for at in said if cues.CODE.search(ends_of(history.messages[at].text))]
    topic_start = next((reset.length for reset in reversed(history.resets) if reset.length < floor), turns[0])
    opening = [turn for turn in turns if turn >= topic_start][:1]
    last_exchange = [at for at in reversed(said) if at >= turns[-1]]
    order = dict.fromkeys([*requests[:1], *coded[:1], *opening, *last_exchange, *coded, *requests])

    quoter = Quoter(history, corrections, np.ones(len(corrections.messages), bool))
    text, used, _ = quoter.quote(order, tokens, "task in hand")
    return Text(text, used)


def _asks_for_something(message: Message) -> bool:
    return bool(cues.REQUEST.search(cues.lowered(ends_of(message.text))))
