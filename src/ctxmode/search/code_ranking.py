"""Ranks code as code: definitions before mentions, source before tests and docs, and across many files."""

import math
import re
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.postings import Matches
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Scores, rarity_of
from ctxmode.ranking.weights import Weights, scaled
from ctxmode.search.code_marks import START, Role, mark, name_mark, stem_of, word_starts
from ctxmode.search.view import View
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.terms import word_terms
from ctxmode.types import Hit

WEIGHTS = Weights(
    adds={
        "match": 1.0,
        "title_match": 0.4,
        "file_match": 0.5,
        "file_breadth": 0.6,
        "file_name_is_asked": 0.3,
        "file_name_starts_alike": 0.1,
        "file_name_answers": 0.3,
        "defines_a_word": 0.2,
        "defines_an_identifier": 0.6,
        "is_what_is_asked": 2.0,
    },
    boosts={"file_size": 0.1, Role.TEST: -0.6, Role.EXAMPLE: -0.6, Role.OTHER: -0.75},
)
_CENTRALITY_BOOST = 0.1
_NEXT_OF_FILE = 0.3  # what a passage keeps of its score for each better one in its file
_MOST_STEPS_DOWN = 20

_LEAST_SOURCE_SHARE = 0.05  # of an index's passages, below which it is not a project's
_LONGEST_NAME = 8  # words
_MOST_WORDS = 32
# As BM25's k1 and b, with a whole file as the unit.
_HALF_WEIGHT_MENTIONS = 6
_HALF_WEIGHT_PASSAGES = 1
_LENGTH_SHARE = 0.5

_QUALIFIED_NAME = lazy_regex(r"\w+(?:(?:\.|::|#|->)\w+)+")
_IDENTIFIER = lazy_regex(
    r"""
      \b \w*? (?: [a-z][A-Z] | [A-Z]{2}[a-z] | [^\W_]_+[^\W_] ) \w*    # camelCase or snake_case
    | \b \w+ (?=\()                                                    # a call
    | (?<=[.:`]) \w+                                                   # a member, or in backticks
    """,
    re.VERBOSE,
)
_ASKS_FOR = {
    Role.TEST: lazy_regex(r"(?i)\b(?:tests?|tested|specs?|fixtures?|mocks?)\b|\btest_|测试|用例"),
    Role.EXAMPLE: lazy_regex(r"(?i)\b(?:examples?|samples?|demos?|benchmarks?|scripts?)\b|示例|例子"),
    Role.OTHER: lazy_regex(r"(?i)\b(?:docs?|documentation|readme|guide|tutorial|changelog)\b|文档|说明"),
}

Positions = NDArray[np.intp]
_known: "WeakKeyDictionary[View, ProjectFiles | None]" = WeakKeyDictionary()


def project_files(view: View) -> "ProjectFiles | None":
    """A view's sources, or None unless it holds a project's code."""
    if view not in _known:
        has_source = len(view.find([mark("role", Role.SOURCE)]).units) > 0
        files = ProjectFiles(view) if has_source else None
        _known[view] = files if files and files.source_share > _LEAST_SOURCE_SHARE else None
    return _known[view]


class ProjectFiles:
    """An index's sources, numbered in their order. Its tables have a row for each term, and a column each."""

    def __init__(self, view: View) -> None:
        self._file_at: Positions = np.maximum(view.having(START).cumsum() - 1, 0)
        self._sizes = np.bincount(self._file_at, view.live)  # in passages
        roles = self._marked(view, "role", list(Role)) > 0
        self._roles = dict(zip(Role, roles, strict=True))
        lengths = np.arange(1, _LONGEST_NAME + 1)
        name_lengths = lengths @ self._marked(view, "name length", lengths.tolist())
        self._name_lengths = np.where(name_lengths, name_lengths, _LONGEST_NAME)
        self.source_share = self._sizes[self._roles[Role.SOURCE]].sum() / self._sizes.sum()

    def score(self, view: View, question: Question, word_scores: Scores) -> Scores:
        """Each position's score as code, on about the scale of its score by words."""
        positions = np.flatnonzero(word_scores)
        scores = np.zeros(len(word_scores))
        if len(positions) and question.query.terms:
            features = self.features(view, question, positions)
            weighed = WEIGHTS.score(match=scaled(word_scores[positions]), **features)
            scores[positions] = scaled(weighed) * word_scores.max()
            return scores
        return word_scores

    def features(self, view: View, question: Question, positions: Positions) -> dict[str, Scores]:
        """What is known of these positions, beside how well their words match."""
        file = self._file_at[positions]
        terms = question.query.terms[:_MOST_WORDS]
        matches = view.find(terms)
        passages = self._table(matches, len(terms))
        rarity = rarity_of(np.count_nonzero(passages, axis=1), len(self._sizes)) * passages.any(axis=1)
        rarity /= rarity.sum() or 1

        mentions = self._table(matches, len(terms), matches.counts)
        in_name = self._marked(view, "name", terms)
        starts = self._marked(view, "name start", word_starts(question.words)[:_MOST_WORDS])
        by_file = {
            "file_match": scaled(rarity @ self._saturated(mentions, _HALF_WEIGHT_MENTIONS)),
            "file_breadth": scaled(rarity @ self._saturated(passages, _HALF_WEIGHT_PASSAGES)),
            "file_name_is_asked": self._share_of_name(in_name),
            "file_name_starts_alike": self._share_of_name(starts),
            "file_name_answers": rarity @ in_name,
            "file_size": scaled(np.log1p(self._sizes)),
        }
        features = {name: values[file] for name, values in by_file.items()}
        features["title_match"] = _title_match(view, matches, rarity)[positions]
        for name, named in _names_in(question.words).items():
            features[name] = view.having(*map(name_mark, named[:_MOST_WORDS]))[positions].astype(np.float64)

        # A test or a heading that is asked for by its name is no less for being one.
        is_asked_for = features["is_what_is_asked"] > 0
        if len(terms) == 1 or (is_asked_for & self._roles[Role.SOURCE][file]).any():
            is_asked_for[:] = False
        for role, asking in _ASKS_FOR.items():
            if not asking.search(question.words):
                features[role] = (self._roles[role][file] & ~is_asked_for).astype(np.float64)
        return features

    def spread(self, scores: Scores) -> Scores:
        """Lower each passage for every better one of its file."""
        positions = np.flatnonzero(scores)
        positions = positions[np.lexsort((-scores[positions], self._file_at[positions]))]
        file = self._file_at[positions]
        better = np.arange(len(file)) - file.searchsorted(file)
        spread = np.zeros(len(scores))
        spread[positions] = scores[positions] * _NEXT_OF_FILE ** np.minimum(better, _MOST_STEPS_DOWN)
        return spread

    def favour_central(self, view: View, hits: Sequence[Hit]) -> None:
        """Raise the hits in files that much of the source names."""
        stems = [word_terms(stem_of(hit.name) or "_")[0] for hit in hits]
        is_source = self._roles[Role.SOURCE]
        users = np.count_nonzero(self._table(view.find(stems), len(stems))[:, is_source], axis=1)
        for hit, count in zip(hits, users.tolist(), strict=True):
            hit.score *= 1 + _CENTRALITY_BOOST * math.log1p(count) / math.log1p(is_source.sum())

    def _table(self, matches: Matches, term_count: int, weights: NDArray[np.uint8] | None = None) -> Scores:
        """The number of postings, or the sum of their `weights`."""
        file_count = len(self._sizes)
        cells = matches.terms.repeat(matches.sizes) * file_count + self._file_at[matches.units]
        counts = np.bincount(cells, weights, term_count * file_count)
        return counts.reshape(term_count, file_count).astype(np.float64)

    def _marked(self, view: View, kind: str, values: Sequence[object]) -> Scores:
        return self._table(view.find([mark(kind, value) for value in values]), len(values))

    def _saturated(self, counts: Scores, half_weight: float) -> Scores:
        length = 1 - _LENGTH_SHARE + _LENGTH_SHARE * self._sizes / self._sizes.mean()
        return np.asarray(counts / (counts + half_weight * length))

    def _share_of_name(self, table: Scores) -> Scores:
        """Squared, as half a name says much less than half of what a whole one does."""
        return np.asarray(np.minimum(table.sum(axis=0) / self._name_lengths, 1) ** 2)


def _title_match(view: View, matches: Matches, rarity: Scores) -> Scores:
    """How much of the question each position's title has."""
    is_title = np.array([field == "title" for field in view.state.fields])
    in_title = is_title[matches.fields].repeat(matches.sizes)
    weights = rarity[matches.terms.repeat(matches.sizes)] * in_title
    return np.bincount(matches.units, weights, len(view.ids)).astype(np.float64)


def _names_in(question: str) -> dict[str, list[str]]:
    """The names that a definition may have, by the feature that it then has."""
    words = re.findall(r"\w+", question)
    is_qualified = _QUALIFIED_NAME.fullmatch(question.strip())
    return {
        "defines_a_word": words,
        "defines_an_identifier": _IDENTIFIER.findall(question),
        "is_what_is_asked": words[-1:] if is_qualified else [question],
    }
