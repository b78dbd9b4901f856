"""Scores old messages for the present question."""

import re
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ctxmode.chat.formats.messages import Message
from ctxmode.chat.recall import dates
from ctxmode.chat.recall.questions import Question, query_of, read_question
from ctxmode.chat.slices import ends_of
from ctxmode.errors import Unavailable, warn
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.fusion import fuse
from ctxmode.ranking.growing import Growing
from ctxmode.ranking.scoring import Scores, rank

if TYPE_CHECKING:
    from ctxmode.models.embeddings import Embedder, Vectors

_RANKING = Bm25(k1=0.9, b=0.4)
_TIME = re.compile(r"\b(?:to(?:night|morrow)|ago|recently|\d{4}|(?:year|month|week|weekend)s?|last night)\b")
_CHINESE_TIME = re.compile(r"[昨今明前][天晚年]|[上下这本]个?[周月]|去年|最近|\d[月号日点]")
_SPECIFIC = re.compile(r"[A-Z](?<=[a-z] .)[a-z]|[0-9][0-9]|[\"“《]")
_DAY, _SPEAKER, _ASKS, _HAS_TIME, _PRIOR = range(5)
_MEANING = 0.45


class Memory(NamedTuple):
    """What recall knows of the messages before the present turn. Immutable, so that branches share it."""

    words: Growing = Growing()
    traits: Scores = np.empty((5, 0))
    speakers: tuple[str, ...] = ("",)
    vectors: tuple["Vectors", ...] = ()
    messages: list[Message] = []  # noqa: RUF012

    def of(self, messages: list[Message], embedder: "Embedder | None") -> "Memory":
        """The memory of these messages, reusing as much of this one as still holds."""
        known = min(len(self.messages), len(messages))
        while known and self.messages[known - 1] is not messages[known - 1]:
            known -= 1
        index = self.words.within(known)
        speakers = tuple(dict.fromkeys([*self.speakers, *(message.name for message in messages[known:])]))
        numbers = {name: number for number, name in enumerate(speakers)}
        traits = [_traits(messages, at, numbers) for at in range(known, len(messages))]
        return Memory(
            index.extended([message.text for message in messages[index.size :]]),
            np.concatenate([self.traits[:, :known], np.array(traits).reshape(-1, 5).T], axis=1),
            speakers,
            self._vectors(messages, known, embedder) if embedder else (),
            messages,
        )

    def _vectors(self, messages: list[Message], known: int, embedder: "Embedder") -> tuple["Vectors", ...]:
        blocks = list(self.vectors)
        while (extra := sum(map(len, blocks)) - known) > 0:
            last = blocks.pop()
            blocks += [last[:-extra]] if extra < len(last) else []
        if (new := _embedded(embedder, [m.text for m in messages[sum(map(len, blocks)) :]])) is not None:
            blocks.append(np.concatenate([blocks.pop(), new]) if blocks and len(blocks[-1]) < 512 else new)
        return tuple(blocks)


def _embedded(embedder: "Embedder", texts: list[str], *, is_query: bool = False) -> "Vectors | None":
    try:
        return embedder.embed(texts, is_query=is_query) if texts else None
    except Unavailable as error:
        warn(f"recalling by words alone. {error}")
        return None


def _traits(messages: list[Message], at: int, speakers: dict[str, int]) -> list[float]:
    message = messages[at]
    text = ends_of(message.text)
    is_chinese_time = not text.isascii() and _CHINESE_TIME.search(text)
    has_time = bool("day" in text or _TIME.search(text.lower()) or is_chinese_time)
    opens_day = at < 2 or messages[at - 2].at[:10] != message.at[:10]
    # Events, names and news are what people ask about later; and a short message leaves room for others.
    prior = (1 + 0.2 * has_time) * (1 + 0.2 * bool(_SPECIFIC.search(text))) * (1 + 0.1 * opens_day)
    prior *= (32 / min(max(message.tokens, 16), 200)) ** 0.3
    day = date.fromisoformat(message.at[:10]).toordinal()
    return [day, speakers[message.name], "?" in text or "？" in text, has_time, prior]


class Found(NamedTuple):
    question: Question
    scores: Scores
    relevance: Scores
    """Each message's own match by words, on a scale that is the same for every question."""
    meaning: Scores
    dated: Scores
    asks: Scores
    """Whether each message has a question in it."""

    def reason(self, at: int) -> str:
        if self.relevance[at]:
            return "shares words with the " + ("last turns" if self.question.leans else "question")
        if self.dated[at]:
            return "is from the date asked about"
        return "is close in meaning" if self.meaning[at] > 0.5 else "stands near a match"


def find(memory: Memory, asking: Message, context: str, embedder: "Embedder | None") -> Found:
    """`context` is the previous turn, which a follow-up leans on."""
    question = read_question(asking.text, memory.speakers[1:])
    corpus, traits = memory.words.corpus(), memory.traits
    own, rarity = rank(_RANKING, query_of(question.words), corpus)
    if question.size > 1 and own.max() > 0.5 * rarity.sum():
        question = question._replace(leans=False)  # it says enough to be found by
    relevance = own / (rarity.sum() ** 0.6 or 1)
    scores = _scaled(own)
    if question.leans and context:
        before = read_question(context, memory.speakers[1:])
        question = question._replace(speakers=before.speakers, periods=before.periods)
        wider, rarity = rank(_RANKING, query_of(before.words), corpus)
        wider[-2:] = 0  # the previous turn matches itself best
        relevance = np.maximum(relevance, wider / (rarity.sum() ** 0.6 or 1))
        scores = _scaled(scores + 0.7 * _scaled(wider))
    meaning = dated = np.zeros(len(scores))
    if embedder and sum(map(len, memory.vectors)) == len(scores):
        asked = f"{context} {question.text}" if question.leans else _without(question.text, question.speakers)
        if (vector := _embedded(embedder, [asked], is_query=True)) is not None:
            similarities = np.concatenate([block @ vector[0] for block in memory.vectors])
            meaning, scores = fuse(scores, similarities, 1), _scaled(fuse(scores, similarities, _MEANING))
    scores = _spread(scores, traits)
    if question.periods:
        dated = dates.matches(question.periods, traits[_DAY], date.fromisoformat(asking.at[:10]).toordinal())
        scores = (scores + 0.8 * dated) * (1 + 0.5 * dated)
    if len(question.speakers) == 1:
        scores *= np.where(traits[_SPEAKER] == memory.speakers.index(question.speakers[0]), 1, 0.45)
    if question.asks_when:
        scores *= 1 + 0.7 * traits[_HAS_TIME]
    return Found(question, scores * traits[_PRIOR], relevance, meaning, dated, traits[_ASKS])


def _without(text: str, names: list[str]) -> str:
    for name in names:
        text = re.sub(rf"{re.escape(name)}(?:['’]s)?", "", text)
    return text


def _scaled(scores: Scores) -> Scores:
    return scores / float(scores.max() or 1)


def _spread(scores: Scores, traits: Scores) -> Scores:
    """An answer seldom repeats its question's words, so each message gains from those around it."""
    spread = scores.copy()
    spread[1:] += scores[:-1] * (0.3 + 0.3 * traits[_ASKS, :-1])
    spread[:-1] += 0.3 * scores[1:]
    spread[2:] += 0.3 * scores[:-2]
    spread[:-2] += 0.2 * scores[2:]
    # A sitting is one day's talk, or a stretch of a very long one.
    is_first = np.diff(traits[_DAY], prepend=0) != 0
    starts = np.flatnonzero(is_first)
    sizes = np.diff(starts, append=len(scores))
    best = np.maximum.reduceat(scores, starts) * (sizes <= 60)
    total = _scaled(np.add.reduceat(scores**2, starts) * (sizes <= 60))
    spread += (0.25 * (best + total)).repeat(sizes)
    return spread
