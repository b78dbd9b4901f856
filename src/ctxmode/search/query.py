"""Answers a question from the index."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.postings import filter_term, values_of
from ctxmode.ranking.scoring import Scores, rank
from ctxmode.search.index import Index
from ctxmode.search.view import View
from ctxmode.text.terms import analyse_question, fold
from ctxmode.types import About, FieldValue, Hit, as_field

_PHRASE = re.compile(r'"([^"]{1,300})"|“([^”]{1,300})”')
_FILTER = re.compile(r'(?<!\S)([\w.-]{1,64})=(?:"([^"]+)"|([^\s"=]+))(?!\S)')
_MOST_CHECKED = 5000  # passages read in search of a phrase


class Question(NamedTuple):
    text: str
    filters: dict[str, list[str]]


def parse(text: str, where: Mapping[str, object] | None, fields: Sequence[str]) -> Question:
    """`name=value` is a filter only when the index has such a field; otherwise it is words."""
    filters = {name: values_of(as_field(value)) for name, value in (where or {}).items()}
    known = {fold(name) for name in fields} - {"text", "title"} | {"kind", "mode", "path"}

    def take(match: re.Match[str]) -> str:
        if fold(match[1]) not in known or match[1] in (where or {}):
            return match[0]
        filters.setdefault(match[1], []).append(match[2] or match[3])
        return ""

    return Question(_FILTER.sub(take, text), filters)


def search(
    index: Index,
    text: str,
    limit: int,
    where: Mapping[str, object] | None,
    ranking: Bm25,
    may_show: Callable[[About], bool],
) -> list[Hit]:
    with index.current() as view:
        question = parse(text, where, view.state.fields)
        if any(name not in (where or {}) and name not in view.state.fields and not _having(view, name, values).any()
               for name, values in question.filters.items()):  # fmt: skip
            # `mode=fast` or `path=/usr/bin` in a question is hardly ever about our own facets.
            question = Question(text, parse("", where, ()).filters)
        scores, scale = _scores(view, question, ranking)
        phrases = [fold(a or b) for a, b in _PHRASE.findall(question.text) if (a or b).strip()]
        hits = (
            _collect(index, view, _holding(view, scores, phrases), limit, phrases, may_show)
            if phrases
            else []
        )
        # Quotes are often just punctuation, as in a pasted error: when nothing has the phrase, use its words.
        if not hits and not _PHRASE.fullmatch(question.text.strip()):
            hits = _collect(index, view, scores, limit, [], may_show)
    for hit in hits:
        hit.relevance = hit.score / scale
    return hits


def _having(view: View, name: str, values: Sequence[str]) -> NDArray[np.bool_]:
    found = np.zeros(len(view.ids), bool)
    found[view.find([filter_term(name, value) for value in values]).units] = True
    return found


def _scores(view: View, question: Question, ranking: Bm25) -> tuple[Scores, float]:
    query = analyse_question(question.text)
    if query.terms:
        scores, rarity = rank(ranking, query, view.corpus)
        scale = relevance_scale(rarity, view.corpus.size)
    else:
        scores, scale = np.full(len(view.ids), float(bool(question.filters))), 1e-9
    for name, values in question.filters.items():
        scores *= _having(view, name, values)
    return scores, scale


def relevance_scale(rarity: Scores, size: int) -> float:
    """What a score is divided by to be comparable across questions and corpora."""
    rarest = np.log1p((size - 0.5) / 1.5) if size else 1.0
    return float(rarest * (np.minimum(rarity, rarest).sum() / rarest) ** 0.6)


def _holding(view: View, scores: Scores, phrases: list[str]) -> Scores:
    """The scores of the passages that have every term of the phrases."""
    held = scores.copy()
    # Folding lost the case that splits an identifier, so these are a subset of the indexed terms.
    for term in {term for phrase in phrases for term in analyse_question(phrase).terms}:
        has = np.zeros(len(scores), bool)
        has[view.find([term]).units] = True
        held *= has
    return held


def _best(scores: Scores, first: int) -> Iterator[NDArray[np.intp]]:
    """The positions of the scores above 0, best first, in growing batches. Ties go to the older."""
    done, wanted = 0, first
    while True:
        # The best of each block bound the scores that matter, at far less cost than sorting them all.
        blocks = np.maximum.reduceat(scores, np.arange(0, len(scores), 128)) if len(scores) else scores
        floor = np.sort(blocks)[-wanted] if len(blocks) >= wanted else 0.0
        positions = np.flatnonzero(scores >= floor if floor > 0 else scores)
        ordered = positions[np.argsort(-scores[positions], kind="stable")[done:wanted]]
        if not len(ordered):
            return
        yield ordered
        done, wanted = wanted, wanted + min(3 * wanted, 1000)


def _collect(
    index: Index,
    view: View,
    scores: Scores,
    limit: int,
    phrases: list[str],
    may_show: Callable[[About], bool],
) -> list[Hit]:
    hits: dict[object, Hit] = {}
    checked = 0
    for positions in _best(scores, limit):
        ids = view.ids[positions].tolist()
        units = index.segments.units(ids)
        abouts = index.sources.abouts(list({entry for entry, _ in units.values()}))
        whole = index.sources.get(
            [abouts[e][0] for e, unit in units.values() if not unit.text and e in abouts]
        )
        for number, score in zip(ids, scores[positions].tolist(), strict=True):
            entry, unit = units[number]
            if entry not in abouts or not may_show((found := abouts[entry])[1]):
                continue
            handle, about = found
            text = unit.text or (whole[handle].text.rstrip("\n") if handle in whole else "")
            title = " > ".join(dict.fromkeys(filter(None, (about.title, unit.title))))
            if phrases and not all(phrase in fold(f"{title}\0{text}") for phrase in phrases):
                continue
            is_text = about.origin.startswith("text:")
            name = about.origin.removeprefix("text:") if is_text else about.name or handle
            fields: dict[str, FieldValue] = about.fields | (unit.fields or {})
            hit = Hit(name, title, text, score, handle, unit.lines, about.name, about.kind, fields)
            hits.setdefault(name if is_text else number, hit)
            if len(hits) == limit:
                return list(hits.values())
        if phrases and (checked := checked + len(ids)) >= _MOST_CHECKED:
            break
    return list(hits.values())
