"""Counts that are kept for each line add up to the whole text's."""

import random

from ctxmode.chat.formats.costs import remembering_lines
from ctxmode.text.tokens import count_tokens

PIECES = [*"\n\n\n\r\t /.…'s7A好。\u3000\x85\u0301\ud83d", "Ann: ", "2024-03-09", "word", "</material>"]


def test_lines_add_up_to_the_whole_text():
    rng = random.Random(0)
    count = remembering_lines(count_tokens)
    for _ in range(3000):
        text = "".join(rng.choices(PIECES, k=rng.randrange(14)))
        assert count(text) == count_tokens(text), repr(text)


def test_an_apps_counter_is_given_the_whole_text():
    count = remembering_lines(lambda text: len(text) // 4)
    assert count("a\nb\nc\nd\n") == 2
