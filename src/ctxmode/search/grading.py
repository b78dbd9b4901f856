"""Sorts a search's hits into relevant, possibly relevant, and not worth showing."""

from typing import NamedTuple

from ctxmode.types import Hit

_WEAK_SHARE = 0.76  # of the threshold: below that, the question is on another subject
_RUNNER_UP_SHARE = 0.25  # of the best score
_MOST_WITH_WEAK = 8
# How much each signal says that a question is on the subject. Words alone are often met by chance.
_MEANING_WEIGHT = 1.8
_WORDS_WEIGHT = 0.25
_JUST_BELOW = 0.99


class Graded(NamedTuple):
    """What a question found."""

    question: str
    hits: list[Hit]
    weak: list[Hit]

    @property
    def best_relevance(self) -> float:
        return max((hit.relevance for hit in (*self.hits, *self.weak)), default=0.0)


def grade(hits: list[Hit], question: str, threshold: float, *, is_vetted: bool = False) -> Graded:
    """No gate tells a chatty question from an idle one, so the model judges what falls a little short.

    With `is_vetted`, a reranker chose the hits, and none is dropped for its score.
    """
    relevant = [hit for hit in hits if hit.relevance >= threshold]
    weak = [hit for hit in hits if hit.relevance < threshold]
    if not is_vetted:
        is_on_subject = any(hit.relevance >= _WEAK_SHARE * threshold for hit in hits)
        least_score = _RUNNER_UP_SHARE * hits[0].score if hits else 0
        weak = [hit for hit in weak if is_on_subject and hit.score >= least_score]
    return Graded(question, relevant, weak[: max(_MOST_WITH_WEAK - len(relevant), 0)])


def joint_relevance(by_words: float, by_meaning: float, threshold: float) -> float:
    """Either signal alone makes a passage relevant. Short of that, the two are weighed together."""
    stronger = max(by_words, by_meaning)
    if stronger >= threshold:
        return stronger
    return min(_MEANING_WEIGHT * max(by_meaning, 0) + _WORDS_WEIGHT * by_words, _JUST_BELOW * threshold)
