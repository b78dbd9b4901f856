"""Writes a summary: a model's text if there is one, and then whole sentences, each with its corrections."""

import re
from functools import lru_cache
from typing import NamedTuple

from ctxmode.chat.formats.frames import GAP, translated
from ctxmode.chat.formats.messages import FRAME_TOKENS, as_material
from ctxmode.chat.log.history import History
from ctxmode.chat.recall import cues
from ctxmode.chat.recall.corrections import correction_text
from ctxmode.chat.recall.questions import SENTENCE, query_of
from ctxmode.chat.summary.facts import Fact, Facts
from ctxmode.ranking.packing import fill, fit
from ctxmode.text.terms import analyse, fold
from ctxmode.text.tokens import count_tokens, fitting_length

_WORTH_APPENDING = 1.5  # the weight of a sentence, to a model's summary
_MOST_WRITTEN_SHARE = 0.7  # of the room, for a model's summary
_SHARE_OF_WORDS_KEPT = 0.8
_GAP_TOKENS = 1
_WHOLE = -1  # as a place among a message's sentences
_DENIAL = re.compile(r"[不没无别勿未]|\b(?:no|not|never|cannot|without)\b|n['’]t\b", re.IGNORECASE)


class Summary(NamedTuple):
    """The summary layer of a window."""

    text: str = ""
    tokens: int = 0
    messages: frozenset[int] = frozenset()
    """The positions of the messages that it quotes."""


class _Line(NamedTuple):
    """A sentence of a message, or a correction. Lines sort in the order in which they were said."""

    message: int
    place: int
    text: str


def render_summary(history: History, facts: Facts, least_weight: float, tokens: int) -> Summary:
    """A model's summary if there is one, then what it lost of the facts over `least_weight`."""
    written = ""
    if history.summary:
        written = _whole_sentences(history.summary.text, int((tokens - FRAME_TOKENS) * _MOST_WRITTEN_SHARE))
    while written and history.count(_framed(history, written, set())) > tokens:  # by the app's counter
        written = _whole_sentences(written, count_tokens(written) - 1)
    candidates = _candidates(history, facts, written, least_weight)
    groups: dict[int, set[_Line]] = {}
    taken: set[_Line] = set()

    def add(index: int, room: int) -> int | None:
        line = candidates[index]
        if count_tokens(line.text) > room:
            return None
        group = {line, *(_correction(history, at) for at in facts.corrections.after(line.message))}
        new = _without_repeats(taken | group) - taken
        cost = sum(count_tokens(_labelled(history, line)) + _GAP_TOKENS for line in new)
        if cost > room:
            return None
        groups[index] = group
        taken.update(new)
        return cost

    def lines_of(chosen: set[int]) -> set[_Line]:
        return _without_repeats(set().union(*(groups[index] for index in chosen)))

    def render(chosen: set[int]) -> tuple[str, list[str]]:
        return _framed(history, written, lines_of(chosen)), []

    chosen = fill(range(len(candidates)), tokens - FRAME_TOKENS - count_tokens(written), add)
    cut = fit(chosen, tokens, render, count=lambda text: history.count(text) if text else 0)
    return Summary(cut.text, cut.tokens, frozenset(line.message for line in lines_of(set(chosen))))


def _candidates(history: History, facts: Facts, written: str, least_weight: float) -> list[_Line]:
    """The lines to offer, the most needed first."""
    pool = [fact for fact in facts.pool if fact.weight > least_weight]
    if not written:
        return list(map(_sentence, pool))
    # The model's text may hold any old fact, so the corrections that it lost, or never saw, come first.
    pool = [fact for fact in pool if fact.weight >= _WORTH_APPENDING]
    kept = {fact for fact in pool if _is_kept(fact.sentence, written)}
    owed = set(facts.corrections.changes(facts.first, facts.end))
    owed.update(*(facts.corrections.after(fact.message) for fact in kept))
    corrections = [_correction(history, position) for position in sorted(owed, reverse=True)]
    lost = [line for line in corrections if not _is_kept(line.text, written)]
    return lost + [_sentence(fact) for fact in pool if fact not in kept]


def _sentence(fact: Fact) -> _Line:
    return _Line(fact.message, fact.place, fact.sentence)


def _correction(history: History, position: int) -> _Line:
    return _Line(position, _WHOLE, correction_text(history.messages[position]))


def _without_repeats(lines: set[_Line]) -> set[_Line]:
    """Without the sentences that are part of a correction among them."""
    whole = {line.message: line.text for line in lines if line.place == _WHOLE}
    return {line for line in lines if line.place == _WHOLE or line.text not in whole.get(line.message, "")}


def _labelled(history: History, line: _Line) -> str:
    message = history.messages[line.message]
    return f"{message.name or translated(message.role, history.language)}: {line.text}"


def _framed(history: History, written: str, lines: set[_Line]) -> str:
    texts = [written] if written else []
    previous = None
    for line in sorted(lines):
        if previous is not None and line.message > previous + 1:
            texts.append(GAP)
        texts.append(_labelled(history, line))
        previous = line.message
    return as_material("summary, oldest first", "\n".join(texts), history.language)


def _whole_sentences(text: str, tokens: int) -> str:
    length = fitting_length(text, tokens)
    ends = [sentence.end() for sentence in SENTENCE.finditer(text) if sentence.end() <= length]
    return text[: max(ends, default=0)]


@lru_cache(maxsize=1)
def _read_summary(summary: str) -> tuple[str, frozenset[int]]:
    return fold(summary), frozenset(analyse([summary]).terms.tolist())


def _is_kept(sentence: str, summary: str) -> bool:
    """Whether the summary has the sentence's every code, number, name and denial, and most of its words."""
    folded, terms = _read_summary(summary)
    for detail in cues.CODE.findall(sentence) + cues.NUMBER.findall(sentence) + cues.NAME.findall(sentence):
        outside_longer_numbers = rf"(?<!\d){re.escape(fold(detail))}(?!\d)"
        if not re.search(outside_longer_numbers, folded):
            return False
    if _DENIAL.search(sentence) and not _DENIAL.search(summary):
        return False
    wanted = set(query_of(sentence).terms)
    return len(wanted & terms) >= _SHARE_OF_WORDS_KEPT * len(wanted)
