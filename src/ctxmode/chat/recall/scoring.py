"""Scores old messages for the present question."""

import re
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ctxmode.chat.formats.messages import Message, shared_length
from ctxmode.chat.recall.corrections import Corrections
from ctxmode.chat.recall.questions import Inquiry, query_of, read_question
from ctxmode.chat.slices import ends_of
from ctxmode.errors import Unavailable, warn
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.dates import match_days
from ctxmode.ranking.growing_index import GrowingIndex
from ctxmode.ranking.intents import Intent
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Corpus, Ranked, Scores, rank
from ctxmode.ranking.weights import Weights, closeness, fuse, scaled
from ctxmode.text.terms import Query

if TYPE_CHECKING:
    from ctxmode.models.embeddings import Embedder, Vectors

_RANKING = Bm25(k1=0.9, b=0.4)
_WEIGHTS = Weights(
    adds={
        "match": 1.0,
        # An answer seldom repeats its question's words, so each message gains from those around it.
        "previous_match": 0.3,
        "previous_asks_match": 0.5,
        "second_previous_match": 0.3,
        "next_match": 0.3,
        "second_next_match": 0.2,
        "match_that_day": 0.25,
        # A change of mind seldom repeats them either, and comes from the user within a few turns.
        "follows_match": 0.5,
        "like_best_matches": 0.2,
        "on_named_date": 0.8,
    },
    boosts={
        "by_other_speaker": -0.55,
        "on_named_date": 0.5,
        "tells_when": 0.7,
        # Events, names and news are what people ask about later.
        "has_time": 0.2,
        "is_specific": 0.2,
        "asks": -0.2,
        "brevity": 1.0,
    },
)
_PREVIOUS_TURN_WEIGHT = 0.7
_MEANING_SHARE = 0.45
_CLOSE_IN_MEANING = 0.5
_LENGTH_EXPONENT = 0.6  # a long question need not be matched whole
_LONGEST_DAY = 60  # messages; beyond that, being of the same day says nothing
_SMALLEST_CORPUS = 40  # messages. Among fewer, no word would count as rare
_TURN = 2  # messages
_FALL_OFF = 0.9 ** np.arange(12)  # over the user's messages after a match
_MATCHES_FOLLOWED = 8
_MATCHES_EXPANDED = 3
_EXPANDED_CHARACTERS = 300
# A short message leaves room for others.
_USUAL_TOKENS = 32
_FEWEST_TOKENS = 16
_MOST_TOKENS = 200
_BREVITY_EXPONENT = 0.3

_VECTORS_A_BLOCK = 512
_DATE_LENGTH = len("2024-03-09")
_TIME = re.compile(r"\b(?:to(?:night|morrow)|ago|recently|\d{4}|(?:year|month|week|weekend)s?|last night)\b")
_CHINESE_TIME = re.compile(r"[昨今明前][天晚年]|[上下这本]个?[周月]|去年|最近|\d[月号日点]")
_NAME_NUMBER_OR_TITLE = re.compile(r"[A-Z](?<=[a-z] .)[a-z]|[0-9][0-9]|[\"“《]")


class Traits(NamedTuple):
    """What is known of each message whatever the question."""

    day: Scores
    speaker: Scores
    asks: Scores
    has_time: Scores
    is_specific: Scores
    is_users: Scores
    brevity: Scores


class Memory(NamedTuple):
    """What recall knows of the messages before the present turn. Immutable, so that branches share it."""

    words: GrowingIndex = GrowingIndex()
    traits: Scores = np.empty((len(Traits._fields), 0))
    """A row for each of `Traits`, and a column for each message."""
    speakers: tuple[str, ...] = ("",)
    vectors: tuple["Vectors", ...] = ()
    """In blocks, so that a new message copies few of them."""
    messages: list[Message] = []  # noqa: RUF012
    corrections: Corrections = Corrections()

    def of(self, messages: list[Message], embedder: "Embedder | None") -> "Memory":
        """The memory of these messages, reusing as much of this one as still holds."""
        known = shared_length(self.messages, messages)
        words = self.words.truncated(known)
        speakers = tuple(dict.fromkeys([*self.speakers, *(message.name for message in messages[known:])]))
        speaker_numbers = {name: number for number, name in enumerate(speakers)}
        rows = [_traits_of(message, speaker_numbers) for message in messages[known:]]
        new_traits = np.array(rows).reshape(-1, len(Traits._fields)).T
        return Memory(
            words=words.extended([message.text for message in messages[words.size :]]),
            traits=np.concatenate([self.traits[:, :known], new_traits], axis=1),
            speakers=speakers,
            vectors=self._vectors_of(messages, known, embedder) if embedder else (),
            messages=messages,
            corrections=self.corrections.of(messages, known=known),
        )

    def _vectors_of(self, messages: list[Message], known: int, embedder: "Embedder") -> tuple["Vectors", ...]:
        blocks = []
        kept = 0
        for block in self.vectors:
            if kept < known:
                blocks.append(block[: known - kept])
                kept += len(blocks[-1])
        new = _embed(embedder, [message.text for message in messages[kept:]])
        if new is None:
            return tuple(blocks)
        if blocks and len(blocks[-1]) < _VECTORS_A_BLOCK:
            new = np.concatenate([blocks.pop(), new])
        return (*blocks, new)


class Found(NamedTuple):
    """How each old message bears on one question."""

    inquiry: Inquiry
    has_subject: bool
    """Whether it, or the turn that it leans on, names a speaker or a date."""
    scores: Scores
    relevance: Scores
    """Each message's own match by words, on a scale that is the same for every question."""
    meaning: Scores
    on_named_date: Scores
    user_asks: Scores
    """Whether each message is the user's, and has a question in it."""

    def reason(self, index: int) -> str:
        """Why this message scores, in words for `explain`."""
        if self.relevance[index]:
            return "shares words with the " + ("last turns" if self.inquiry.leans else "question")
        if self.on_named_date[index]:
            return "is from the date asked about"
        if self.meaning[index] > _CLOSE_IN_MEANING:
            return "is close in meaning"
        return "stands near a match"


def find(memory: Memory, asking: Message, context: str, embedder: "Embedder | None") -> Found:
    """Score the memory's messages. `context` is the previous turn, which a follow-up leans on."""
    speakers = memory.speakers[1:]
    inquiry = read_question(asking.text, speakers)
    corpus = memory.words.corpus()
    corpus = corpus._replace(size=max(corpus.size, _SMALLEST_CORPUS))
    ranked = rank(_RANKING, inquiry.query, corpus)
    relevance = _relevance(ranked)
    match = scaled(ranked.scores)

    subject = inquiry.question  # what names the speakers and the dates
    if inquiry.leans and context:
        previous = read_question(context, speakers)
        subject = previous.question
        ranked = rank(_RANKING, previous.query, corpus)
        ranked.scores[-_TURN:] = 0  # the previous turn matches itself best
        relevance = np.maximum(relevance, _relevance(ranked))
        match = scaled(match + _PREVIOUS_TURN_WEIGHT * scaled(ranked.scores))

    meaning = np.zeros(len(match))
    similarities = _similarities(memory, inquiry, context, embedder) if embedder else None
    if similarities is not None:
        meaning = closeness(similarities)
        match = scaled(fuse(match, similarities, _MEANING_SHARE))

    traits = Traits(*memory.traits)
    features = _match_features(match, traits) | _subject_features(subject, memory, traits, asking)
    has_subject = bool(subject.speakers or subject.periods)
    if inquiry.asks or inquiry.looks_back:
        features["like_best_matches"] = _like_best(match, memory, corpus)
        if not has_subject:  # what someone did, or said on some day, stays true
            features["follows_match"] = _follows_match(match, traits)
    if inquiry.question.wants(Intent.WHEN):
        features["tells_when"] = traits.has_time
    scores = _WEIGHTS.score(
        **features,
        has_time=traits.has_time,
        is_specific=traits.is_specific,
        asks=traits.asks,
        brevity=traits.brevity,
    )
    return Found(
        inquiry=inquiry,
        has_subject=has_subject,
        scores=scores,
        relevance=relevance,
        meaning=meaning,
        on_named_date=features.get("on_named_date", np.zeros(len(match))),
        user_asks=traits.asks * traits.is_users,
    )


def best_of(scores: Scores, count: int, *, above: float = 0.0) -> list[int]:
    """The indices of the highest scores, best first, and of equals the latest first."""
    indices = np.flatnonzero(scores > above)[::-1]
    if len(indices) > count:  # most need no sorting
        least = np.partition(scores[indices], -count)[-count]
        indices = indices[scores[indices] >= least]
    order = np.argsort(-scores[indices], kind="stable")
    return list(indices[order[:count]].tolist())


def day_of(message: Message) -> str:
    """Its date, as `2024-03-09`."""
    return message.at[:_DATE_LENGTH]


def _traits_of(message: Message, speaker_numbers: dict[str, int]) -> list[float]:
    """One message's `Traits`, in their order."""
    text = ends_of(message.text)
    day = date.fromisoformat(day_of(message)).toordinal()
    asks = "?" in text or "？" in text
    is_specific = bool(_NAME_NUMBER_OR_TITLE.search(text))
    is_users = message.role == "user"
    tokens = min(max(message.tokens, _FEWEST_TOKENS), _MOST_TOKENS)
    brevity = (_USUAL_TOKENS / tokens) ** _BREVITY_EXPONENT - 1
    return [day, speaker_numbers[message.name], asks, _has_time(text), is_specific, is_users, brevity]


def _has_time(text: str) -> bool:
    if "day" in text or _TIME.search(text.lower()):
        return True
    return not text.isascii() and bool(_CHINESE_TIME.search(text))


def _relevance(ranked: Ranked) -> Scores:
    return ranked.scores / float(ranked.rarity.sum() ** _LENGTH_EXPONENT or 1)


def _match_features(match: Scores, traits: Traits) -> dict[str, Scores]:
    """Each message's match, its neighbours', and its day's."""
    day_starts = np.flatnonzero(traits.day != _shifted(traits.day, 1))
    day_sizes = np.diff(day_starts, append=len(match))
    is_short_day = day_sizes <= _LONGEST_DAY
    best_of_day = np.maximum.reduceat(match, day_starts) * is_short_day
    total_of_day = scaled(np.add.reduceat(match**2, day_starts) * is_short_day)
    return {
        "match": match,
        "previous_match": _shifted(match, 1),
        "previous_asks_match": _shifted(match * traits.asks, 1),
        "second_previous_match": _shifted(match, 2),
        "next_match": _shifted(match, -1),
        "second_next_match": _shifted(match, -2),
        "match_that_day": (best_of_day + total_of_day).repeat(day_sizes),
    }


def _follows_match(match: Scores, traits: Traits) -> Scores:
    """For each of the user's messages, the best match shortly before it, falling off with distance."""
    follows = np.zeros(len(match))
    users_turns = np.flatnonzero(traits.is_users > 0)
    for index in best_of(match, _MATCHES_FOLLOWED):
        first = users_turns.searchsorted(index, side="right")
        turns = users_turns[first : first + len(_FALL_OFF)]
        follows[turns] = np.maximum(follows[turns], match[index] * _FALL_OFF[: len(turns)])
    return follows


def _like_best(match: Scores, memory: Memory, corpus: Corpus) -> Scores:
    """How each other message matches the words of the best ones, which the question may not have used."""
    best = best_of(match, _MATCHES_EXPANDED)
    words = " ".join(memory.messages[index].text[:_EXPANDED_CHARACTERS] for index in best)
    scores = rank(_RANKING, Query(query_of(words).terms, {}), corpus).scores
    scores[best] = 0
    scores = scaled(scores)
    scores[best] = 1
    return scores


def _shifted(values: Scores, steps: int) -> Scores:
    """Each value so many places later, or earlier if negative."""
    shifted = np.zeros(len(values))
    if steps > 0:
        shifted[steps:] = values[:-steps]
    else:
        shifted[:steps] = values[-steps:]
    return shifted


def _subject_features(
    subject: Question, memory: Memory, traits: Traits, asking: Message
) -> dict[str, Scores]:
    """How each message fits the dates and the speaker that a question names."""
    features = {}
    if subject.periods:
        today = date.fromisoformat(day_of(asking)).toordinal()
        features["on_named_date"] = match_days(subject.periods, traits.day, today)
    if len(subject.speakers) == 1:
        features["by_other_speaker"] = traits.speaker != memory.speakers.index(subject.speakers[0])
    return features


def _similarities(memory: Memory, inquiry: Inquiry, context: str, embedder: "Embedder") -> Scores | None:
    """Each message's closeness in meaning. None while the model cannot be reached."""
    if sum(map(len, memory.vectors)) != len(memory.messages):
        return None
    text = inquiry.question.text
    if inquiry.leans:
        text = f"{context} {text}"
    for name in inquiry.question.speakers:
        text = re.sub(rf"{re.escape(name)}(?:['’]s)?", "", text)
    vectors = _embed(embedder, [text], is_query=True)
    if vectors is None:
        return None
    return np.concatenate([block @ vectors[0] for block in memory.vectors], dtype=np.float64)


def _embed(embedder: "Embedder", texts: list[str], *, is_query: bool = False) -> "Vectors | None":
    if not texts:
        return None
    try:
        return embedder.embed(texts, is_query=is_query)
    except Unavailable as error:
        warn(f"recalling by words alone. {error}")
        return None
