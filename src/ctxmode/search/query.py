"""Answers a question from one index."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ctxmode.ranking import relevance
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.fusion import MEANING_SHARE, fuse
from ctxmode.ranking.postings import filter_term, values_of
from ctxmode.ranking.proximity import proximity
from ctxmode.ranking.scoring import Scores, rank
from ctxmode.search.hits import collect
from ctxmode.search.index import FACETS, Index, facets
from ctxmode.search.passages import LONGEST
from ctxmode.search.settings import SearchSettings
from ctxmode.search.vectors import Vectors
from ctxmode.search.view import View
from ctxmode.text.terms import Query, analyse_question, characters_of, fold, is_word, spellings
from ctxmode.types import Hit, Metadata, as_field

_PHRASE = re.compile(r'"([^"]{1,300})"|“([^”]{1,300})”')
_FILTER = re.compile(r'(?<!\S)([\w.-]{1,64})=(?:"([^"]{1,300})"|([^\s"=]{1,300}))(?!\S)')
_RERANKED = 5
Filters = dict[str, list[str]]


class Asked(NamedTuple):
    text: str
    limit: int
    where: Mapping[str, object]
    ranking: Bm25
    settings: SearchSettings
    may_show: Callable[[Metadata], bool]
    explain: bool


def search(index: Index, vectors: Vectors | None, asked: Asked) -> list[Hit]:
    with index.current() as view:
        text, filters = _parse(view, asked.text, asked.where)
        words, rarity = _scores(view, text, asked.ranking, bool(filters))
        near = vectors.similarities(view, text) if vectors and text.strip() else None
        scores = words if near is None else fuse(words, near)
        for name, values in filters.items():
            scores = scores * view.having(*(filter_term(name, value) for value in values))

        def accepts(hit: Hit, metadata: Metadata) -> bool:
            # A database's row may have changed since it was indexed.
            return asked.may_show(metadata) and (not metadata.is_row or _passes(hit, metadata, filters))

        phrases = [a or b for a, b in _PHRASE.findall(text) if (a or b).strip()]
        wanted = list(map(fold, phrases))

        def has_phrases(hit: Hit, metadata: Metadata) -> bool:
            folded = fold(f"{hit.title}\0{hit.text}")
            return all(phrase in folded for phrase in wanted) and accepts(hit, metadata)

        limit = max(asked.limit, _RERANKED)
        hits = collect(index, view, _holding(view, scores, phrases), limit, has_phrases) if phrases else {}
        # Quotes are often just punctuation, as in a pasted error: when nothing has the phrase, use its words.
        if not hits and not _PHRASE.fullmatch(text.strip()):
            hits = collect(index, view, scores, limit, accepts)
        if asked.explain and hits:
            share = 1 if near is None else (1 - MEANING_SHARE) / (words.max() or 1)
            _explain(view, text, asked.ranking, hits, share)
    scale = relevance.scale(rarity, view.corpus.size)
    for position, hit in hits.items():
        by_meaning = (
            0 if near is None else near[position] / asked.settings.min_similarity * asked.settings.threshold
        )
        hit.relevance = float(max(words[position] / scale, by_meaning))
    ranked = list(hits.values())
    # Pairs of characters already tell what stands together, and fused scores are on another scale.
    if near is None and len(ranked) > 1 and sum(map(is_word, rarity)) > max(1, len(rarity) // 2):
        spelt = spellings(text)
        for hit in ranked[:_RERANKED]:
            bonus = proximity(hit.text[:LONGEST], spelt, rarity)
            hit.score += bonus
            if asked.explain and bonus:
                hit.parts["(words together)"] = bonus
        ranked.sort(key=lambda hit: -hit.score)
    return ranked[: asked.limit]


def _parse(view: View, text: str, where: Mapping[str, object]) -> tuple[str, Filters]:
    """`name=value` is a filter only when the index has such a field; otherwise it is words."""
    filters = {name: values_of(as_field(value)) for name, value in where.items()}
    if "=" not in text:
        return text, filters
    fields = {fold(name) for name in view.state.fields} - {"text", "title"}

    def take(match: re.Match[str]) -> str:
        name, value = match[1], match[2] or match[3]
        # `mode=fast` or `path=/usr/bin` in a question is not about our own facets.
        is_facet = name in FACETS and (value in FACETS[name] or view.having(filter_term(name, value)).any())
        if name == "path" and not value.startswith(("/", "~", "$")):
            is_facet, value = True, value.removeprefix("./").rstrip("/")
        if name in where or not (is_facet or fold(name) in fields):
            return match[0]
        filters.setdefault(name, []).append(value)
        return ""

    return _FILTER.sub(take, text), filters


def _passes(hit: Hit, metadata: Metadata, filters: Filters) -> bool:
    has = {
        filter_term(name, one)
        for name, value in (facets(metadata) | hit.fields).items()
        for one in values_of(value)
    }
    return all(any(filter_term(name, value) in has for value in values) for name, values in filters.items())


def _scores(view: View, text: str, ranking: Bm25, is_filtered: bool) -> tuple[Scores, dict[int, float]]:
    """Each position's score, and each of the question's terms with its idf."""
    query = analyse_question(text)
    if not query.terms:
        return np.full(len(view.ids), float(is_filtered)), {}
    scores, rarity = rank(ranking, query, view.corpus)
    return scores, dict(zip(query.terms, rarity.tolist(), strict=True))


def _explain(view: View, text: str, ranking: Bm25, hits: dict[int, Hit], share: float) -> None:
    """Score each term alone. `share` is what a fused score keeps of a score by words."""
    words, terms = spellings(text), analyse_question(text).terms
    for term in terms:
        name = words.get(term) or "".join(map(chr, characters_of(term)))
        scores = rank(ranking, Query([term], {}), view.corpus).scores
        for position, hit in hits.items():
            if scores[position]:
                hit.parts[name] = hit.parts.get(name, 0) + float(scores[position] * share)
    for hit in hits.values():
        if (rest := hit.score - sum(hit.parts.values())) > 1e-4:
            hit.parts["(filters)" if not terms else "(single characters)" if share == 1 else "(meaning)"] = (
                rest
            )


def _holding(view: View, scores: Scores, phrases: list[str]) -> Scores:
    """The scores of the passages that have the phrases' plain words and pairs of characters."""
    # A compound or a lone character at a phrase's edge may be only part of what the passage has there.
    plain = re.sub(r"[._-]", " ", fold(" ".join(phrases)))
    for term in analyse_question(plain).terms[:20]:
        scores = scores * view.having(term)
    return scores
