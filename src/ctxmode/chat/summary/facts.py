"""The sentences that a summary must not lose: a summary with no model, and the check on one with."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ctxmode.chat.formats.messages import Message
from ctxmode.chat.log.history import History
from ctxmode.chat.recall import cues
from ctxmode.chat.recall.corrections import Corrections
from ctxmode.chat.recall.questions import SENTENCE

# What a sentence weighs for each thing that it has.
_RULE_WEIGHT = 4.0
_LIMIT_WEIGHT = 3.0
_IDENTITY_WEIGHT = 3.0
_CODE_WEIGHT = 3.0
_NUMBER_WEIGHT = 1.5
_NAME_WEIGHT = 1.0
_PERSONAL_WEIGHT = 0.5
_LENGTH_WEIGHT = 0.5  # which it has in full from _FULL_LENGTH bytes on
_FULL_LENGTH = 60
_REPLY_FACTOR = 0.7
_QUESTION_FACTOR = 0.6

ESSENTIAL = 3.0
"""A sentence of this weight is kept even in the leanest summary."""
_POOL_SIZE = 250  # sentences
_MOST_FROM_A_MESSAGE = 8
_MOST_ALIKE = 2
_MOST_ESSENTIAL_ALIKE = 8
_SHORTEST_SENTENCE = 4  # characters
_LONGEST_SENTENCE = 400
_READ_CHARACTERS = 20_000  # of each part

_DIGIT = re.compile(r"\d")
_INTRODUCTION = re.compile(r"I(?:['’]m| am) [A-Z]")


class Fact(NamedTuple):
    """A sentence worth keeping. Facts sort by weight, and then by how late they were said."""

    weight: float
    message: int
    place: int
    """Among its message's sentences."""
    sentence: str


class Facts(NamedTuple):
    """The weightiest sentences of the messages from `first` up to `end`, best first."""

    first: int = 0
    end: int = 0
    last: Message | None = None
    """The last message read, which shows whether the history has been rewritten since."""
    pool: tuple[Fact, ...] = ()
    corrections: Corrections = Corrections()
    """Of all the messages before `end`."""

    def of(self, history: History, end: int) -> "Facts":
        """The facts of the present topic up to `end`, reusing these if they still hold."""
        messages = history.messages
        first = history.floor
        still_holds = first == self.first and 0 < self.end <= end and messages[self.end - 1] is self.last
        if still_holds and end == self.end:
            return self
        facts = list(self.pool) if still_holds else []
        unread = self.end if still_holds else first
        for position in range(unread, end):
            facts += _facts_in(messages[position], position)
        facts.sort(reverse=True)
        pool = tuple(islice(_varied(facts), _POOL_SIZE))
        return Facts(
            first, end, last=messages[end - 1], pool=pool, corrections=self.corrections.of(messages[:end])
        )


def _facts_in(message: Message, position: int) -> list[Fact]:
    if message.role not in ("user", "assistant"):
        return []
    text = "\n".join(part.text[:_READ_CHARACTERS] for part in message.parts if part.kind == "text")
    is_reply = message.role == "assistant"
    if is_reply and text.isascii() and not (cues.NAME.search(text) or _DIGIT.search(text)):
        return []  # no sentence of it would weigh anything
    facts = []
    for place, sentence in enumerate(map(str.strip, SENTENCE.findall(text))):
        if not _SHORTEST_SENTENCE <= len(sentence) <= _LONGEST_SENTENCE:
            continue
        weight = _REPLY_FACTOR * _detail_weight(sentence) if is_reply else _users_weight(sentence)
        if weight:
            facts.append(Fact(weight, position, place, sentence))
    return sorted(facts, reverse=True)[:_MOST_FROM_A_MESSAGE]


def _detail_weight(sentence: str) -> float:
    weight = _NAME_WEIGHT if cues.NAME.search(sentence) else 0.0
    if sentence.isascii() and not _DIGIT.search(sentence):
        return weight
    if cues.CODE.search(sentence):
        weight += _CODE_WEIGHT
    if cues.NUMBER.search(sentence):
        weight += _NUMBER_WEIGHT
    return weight


def _users_weight(sentence: str) -> float:
    weight = _detail_weight(sentence)
    lower = cues.lowered(sentence)
    if cues.RULE.search(lower):
        weight += _RULE_WEIGHT
    elif cues.LIMIT.search(lower):
        weight += _LIMIT_WEIGHT
    if cues.IDENTITY.search(lower) or _INTRODUCTION.search(sentence):
        weight += _IDENTITY_WEIGHT
    if " i " in lower or " my " in lower or "我" in lower:
        weight += _PERSONAL_WEIGHT
    weight += _LENGTH_WEIGHT * min(len(sentence.encode()) / _FULL_LENGTH, 1)
    if sentence.endswith(("?", "？")):
        weight *= _QUESTION_FACTOR
    return weight


def _varied(facts: list[Fact]) -> Iterator[Fact]:
    """Sentences that differ only in their numbers are routine, and must not crowd out the rest."""
    by_pattern: defaultdict[str, set[str]] = defaultdict(set)
    for fact in facts:
        alike = by_pattern[_DIGIT.sub("", fact.sentence)]
        most = _MOST_ESSENTIAL_ALIKE if fact.weight >= ESSENTIAL else _MOST_ALIKE
        if fact.sentence not in alike and len(alike) < most:
            alike.add(fact.sentence)
            yield fact
