import random

import pytest

from ctxmode.errors import BadInput, TooLarge
from ctxmode.text.tokens import count_tokens

TEXT = "".join(f"row {number} of the file\n" for number in range(1, 501)).encode()


def test_several_ranges_come_in_order_with_the_gap_marked(workspace):
    cut = workspace.slice(TEXT, lines="166-167, 124-125,125-126")
    head, *rows = cut.text.split("\n")
    assert "lines 124-126,166-167 of 500" in head
    assert [row.split(" of")[0] for row in rows] == [
        "row 124", "row 125", "row 126", "[… 127-165]", "row 166", "row 167",
    ]  # fmt: skip
    assert not cut.omitted


def test_what_does_not_fit_is_named_and_can_be_read_next(workspace):
    chance = random.Random(1)
    for _ in range(30):
        starts = chance.sample(range(1, 490, 10), chance.randint(1, 20))
        lines = ",".join(f"{start}-{start + chance.randrange(8)}" for start in starts)
        wanted = workspace.slice(TEXT, lines=lines, budget=10_000).data["text"]
        parts = []
        while lines:
            cut = workspace.slice(TEXT, lines=lines, budget=200)
            assert count_tokens(cut.text) <= 200
            parts.append(cut.data["text"])
            lines = ",".join(cut.omitted)
        assert "".join(parts).replace("\n", "") == wanted.replace("\n", "")


def test_bad_ranges_are_refused(workspace):
    with pytest.raises(BadInput, match="'x' is not a range"):
        workspace.slice(TEXT, lines="1-2,x")
    with pytest.raises(TooLarge, match="ranges"):
        workspace.slice(TEXT, lines="1," * 2000)
