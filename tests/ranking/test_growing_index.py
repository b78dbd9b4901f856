import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode import Bm25, Unit
from ctxmode.ranking.growing_index import GrowingIndex
from ctxmode.ranking.scoring import rank
from ctxmode.text.terms import analyse_question

texts = st.lists(st.sampled_from(["red", "fox", "退货", "运费", "x1", ""]), max_size=5).map(" ".join)


@given(st.lists(st.lists(texts, min_size=1, max_size=12), min_size=1, max_size=12), texts, st.integers(1, 40))
def test_it_scores_as_if_built_at_once(batches, question, size):
    grown, everything = GrowingIndex(), [text for batch in batches for text in batch]
    for batch in batches:
        grown = grown.extended(batch)
    shorter = grown.truncated(size)
    for corpus, held in (
        (grown, everything),
        (shorter.extended(everything[shorter.size : size]), everything[:size]),
    ):
        expected = Bm25().score([Unit(text) for text in held], question)
        assert rank(Bm25(), analyse_question(question), corpus.corpus()).scores == pytest.approx(expected)
