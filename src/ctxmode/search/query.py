"""Answers a question from one index: parse, score, filter, read the best passages, and rerank them."""

import re
from functools import partial

import numpy as np

from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.filters import Filter
from ctxmode.ranking.question import Question, parse
from ctxmode.ranking.scoring import Scores, rank
from ctxmode.ranking.weights import MEANING_SHARE, fuse
from ctxmode.search.code_ranking import project_files
from ctxmode.search.fields import filter_in_question, filters_of, passes, terms_of
from ctxmode.search.grading import joint_relevance
from ctxmode.search.hits import Accepts, collect
from ctxmode.search.index import Index
from ctxmode.search.passages import LONGEST
from ctxmode.search.proximity import proximity
from ctxmode.search.relevance import relevance_scale
from ctxmode.search.request import SearchRequest
from ctxmode.search.settings import SearchSettings
from ctxmode.search.vectors import Vectors
from ctxmode.search.view import View
from ctxmode.text.terms import Query, analyse_question, characters_of, fold, is_word, spellings
from ctxmode.types import Hit, Metadata

_RERANKED = 5
_MOST_PHRASE_TERMS = 20
_GUESS_WEIGHT = 0.6  # of a word of the question
_SMALLEST_PART = 1e-4  # of a score, that is explained

Rarity = dict[int, float]
"""Each of a question's terms, in order, with its idf."""


def search(
    index: Index, request: SearchRequest, *, vectors: Vectors | None, ranking: Bm25, settings: SearchSettings
) -> list[Hit]:
    """The index's best hits, best first."""
    with index.current() as view:
        question = parse(
            request.text, terms=request.terms, filter_of=partial(filter_in_question, view, request.where)
        )
        filters = filters_of(view, request.where) + question.filters
        word_scores, rarity = _score_words(view, question, ranking, has_filters=bool(filters))
        files = project_files(view) if request.as_code else None
        scores = files.score(view, question, word_scores) if files else word_scores
        similarities = None
        if vectors and question.words.strip():
            similarities = vectors.similarities(view, question.words)
        if similarities is not None:
            scores = fuse(scores, similarities)
        for alternatives in filters:
            scores = scores * view.having(*terms_of(alternatives))
        if files:
            scores = files.spread(scores)

        accepts = partial(_is_allowed, request, filters)
        hits = _best_hits(index, view, question, scores, limit=max(request.limit, _RERANKED), accepts=accepts)
        if files:
            files.favour_central(view, list(hits.values()))
        if request.explain and hits:
            words_share = 1 if similarities is None else (1 - MEANING_SHARE) / (word_scores.max() or 1)
            _explain(view, question, ranking, hits, words_share, as_code=bool(files))

    scale = relevance_scale(rarity, view.corpus.size)
    for position, hit in hits.items():
        hit.relevance = float(word_scores[position] / scale)
        if similarities is not None:
            by_meaning = similarities[position] / settings.min_similarity * settings.threshold
            hit.relevance = joint_relevance(hit.relevance, float(by_meaning), settings.threshold)
    ranked = list(hits.values())
    if files:
        ranked.sort(key=lambda hit: -hit.score)
    elif similarities is None:  # fused scores are on another scale than the bonus
        _rerank(ranked, question, rarity, explain=request.explain)
    return ranked[: request.limit]


def _score_words(
    view: View, question: Question, ranking: Bm25, *, has_filters: bool
) -> tuple[Scores, Rarity]:
    """Each position's score. Filters without words match everything alike."""
    if not question.query.terms:
        return np.full(len(view.ids), float(has_filters)), {}
    scores, rarity = rank(ranking, question.query, view.corpus)
    if question.terms and question.guessed.terms:
        scores += _GUESS_WEIGHT * rank(ranking, question.guessed, view.corpus).scores
    return scores, dict(zip(question.query.terms, rarity.tolist(), strict=True))


def _is_allowed(request: SearchRequest, filters: list[Filter], hit: Hit, metadata: Metadata) -> bool:
    if not request.may_show(metadata):
        return False
    # A database's row may have changed since it was indexed.
    return not metadata.is_row or passes(hit, metadata, filters)


def _best_hits(
    index: Index, view: View, question: Question, scores: Scores, *, limit: int, accepts: Accepts
) -> dict[int, Hit]:
    """The best of those with the quoted phrases, if there are any, or else the best of all."""
    phrases = [fold(quote) for quote in question.quotes]

    def has_phrases(hit: Hit, metadata: Metadata) -> bool:
        folded = fold(f"{hit.title}\0{hit.text}")
        return all(phrase in folded for phrase in phrases) and accepts(hit, metadata)

    hits = {}
    if phrases:
        hits = collect(index, view, _with_words_of(phrases, view, scores), limit=limit, accepts=has_phrases)
    if hits or question.is_one_quote:
        return hits
    # Quotes are often just punctuation, as in a pasted error.
    return collect(index, view, scores, limit=limit, accepts=accepts)


def _with_words_of(phrases: list[str], view: View, scores: Scores) -> Scores:
    """The scores of the passages that have the phrases' plain words and pairs of characters."""
    # A compound or a lone character at a phrase's edge may be only part of what the passage has there.
    plain = re.sub(r"[._-]", " ", " ".join(phrases))
    for term in analyse_question(plain).terms[:_MOST_PHRASE_TERMS]:
        scores = scores * view.having(term)
    return scores


def _rerank(hits: list[Hit], question: Question, rarity: Rarity, *, explain: bool) -> None:
    """Favour the best hits that have the words together. Pairs of characters tell that already."""
    is_mostly_words = sum(map(is_word, rarity)) > max(1, len(rarity) // 2)
    if len(hits) <= 1 or not is_mostly_words:
        return
    words = spellings(question.words)
    for hit in hits[:_RERANKED]:
        bonus = proximity(hit.text[:LONGEST], words, rarity)
        hit.score += bonus
        if explain and bonus:
            hit.parts["(words together)"] = bonus
    hits.sort(key=lambda hit: -hit.score)


def _explain(
    view: View, question: Question, ranking: Bm25, hits: dict[int, Hit], words_share: float, *, as_code: bool
) -> None:
    """Score each term alone. `words_share` is what a fused score keeps of a score by words."""
    words = spellings(question.words)
    for term in question.query.terms:
        name = words.get(term) or "".join(map(chr, characters_of(term)))
        scores = rank(ranking, Query([term], {}), view.corpus).scores
        for position, hit in hits.items():
            if scores[position]:
                hit.parts[name] = hit.parts.get(name, 0) + float(scores[position] * words_share)

    if not question.query.terms:
        rest_name = "(filters)"
    elif question.guessed.terms:
        rest_name = "(terms)"
    elif as_code:
        rest_name = "(as code)"
    elif words_share == 1:
        rest_name = "(single characters)"
    else:
        rest_name = "(meaning)"
    for hit in hits.values():
        rest = hit.score - sum(hit.parts.values())
        if abs(rest) > _SMALLEST_PART:
            hit.parts[rest_name] = rest
