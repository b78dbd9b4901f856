from hypothesis import given
from hypothesis import strategies as st

from ctxmode.text.tokens import count_tokens, count_within, fitting_length


@given(st.text(st.characters(), max_size=200), st.integers(0, 60))
def test_counting_agrees_with_itself(text, budget):
    tokens = count_tokens(text)
    assert count_within(text, budget) == (tokens if tokens <= budget else None)
    assert count_tokens(text[: fitting_length(text, budget)]) <= budget
