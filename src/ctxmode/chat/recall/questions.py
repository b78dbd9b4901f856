"""What a user's message needs of the conversation before it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ctxmode.chat.slices import ends_of
from ctxmode.ranking.intents import Intent
from ctxmode.ranking.question import Question, parse, without_small_talk
from ctxmode.text.terms import Query, analyse, fold, telling_terms

SENTENCE = re.compile(
    r"""
    (?: [^。！？!?\n.]++
      | \.(?!\s|$)                       # inside a number or a name
      | (?<=\b[A-Z]\.)                   # after an initial
      | (?<=\b(?:Mr|Ms|Dr|St|No))\.
    )+
    [。！？!?.]* [”’"')）]*
    """,
    re.VERBOSE,
)
_ORDINAL = re.compile(r"那?第.[个种款件]|\b(?:first|second|third|last|other)\b")
_LONGEST_FOLLOW_UP = 5  # telling words
_SHORTEST_TOPIC = 3
_OPENING = 200  # characters, in which a new topic is announced


class Inquiry(NamedTuple):
    """A user's message, read as a question about the conversation."""

    question: Question
    query: Query
    size: int
    """How many telling words it has."""
    asks: bool
    """Whether it is mainly a question, rather than talk that may end with one."""
    looks_back: bool
    leans: bool
    """Whether it makes sense only after the previous turn."""


def read_question(text: str, speakers: Iterable[str] = ()) -> Inquiry:
    """Read a message of a conversation among these speakers."""
    question = parse(ends_of(text), speakers=speakers)
    size = _count_words(_ORDINAL.sub(" ", question.words))
    is_follow_up = not size or (size <= _LONGEST_FOLLOW_UP and question.wants(Intent.FOLLOW_UP))
    return Inquiry(
        question=question,
        query=telling_terms(question.inflected),
        size=size,
        asks=_mainly_asks(question.text),
        looks_back=question.wants(Intent.PAST),
        leans=is_follow_up and not (question.speakers or question.periods),
    )


def query_of(text: str) -> Query:
    """The telling terms of something said, if it has any."""
    return telling_terms(without_small_talk(text))


def starts_topic(text: str, recent: list[str]) -> bool:
    """Whether it says so, or says enough to stand alone and shares no word with the recent messages."""
    if Intent.NEW_TOPIC.is_in(fold(text[:_OPENING])):
        return True
    inquiry = read_question(text)
    if inquiry.leans or inquiry.looks_back or inquiry.size < _SHORTEST_TOPIC or not recent:
        return False
    if recent[-1].rstrip().endswith(("?", "？")) and not inquiry.asks:
        return False  # an answer need share nothing with its question
    return set(analyse(recent).terms.tolist()).isdisjoint(inquiry.query.terms)


def _count_words(words: str) -> int:
    """Roughly. Chinese words are about two pairs of characters each."""
    count = len(telling_terms(words).terms)
    return count if words.isascii() else (count + 1) // 2


def _mainly_asks(text: str) -> bool:
    questions = [sentence for sentence in SENTENCE.findall(text) if Intent.ANSWER.is_in(fold(sentence))]
    return sum(map(len, questions)) > len(text) / 2
