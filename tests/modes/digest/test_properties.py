import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxmode.errors import TooLarge
from ctxmode.text.ranges import unit_of
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Metadata

WORDS = [
    "ERROR",
    "ok",
    "port 80",
    "\tat a.B(C.java:3)",
    "失败",
    "😀",
    " ",
    "",
    "$ make",
    "___ test_a ___",
    "E   x",
]
WORDS += [
    "\x1b[31m",
    "\r",
    "\0",
    "\u2028",
    "2024-01-01 10:00:00",
    "2 failed, 1 passed",
    "x" * 700,
    "好" * 400,
]
line = st.lists(st.sampled_from(WORDS) | st.text(max_size=8), max_size=5).map(" ".join)
lines = st.lists(line, max_size=40)
named_texts = st.one_of(
    lines.map(lambda own: ("a.log", "\n".join(own))),
    lines.map(lambda own: ("a.md", "# A\n" + "\n\n## ".join(own))),
    lines.map(lambda own: ("a.json", json.dumps([{"text": one} for one in own], ensure_ascii=False))),
    lines.map(lambda own: ("a.json", json.dumps({"rows": own}, indent=1))),
    lines.map(
        lambda own: ("a.xml", "<r>" + "".join(f"<e>\n <name>{one}</name>\n</e>" for one in own) + "</r>")
    ),
    lines.map(lambda own: ("a.yaml", "".join(f"- name: {one!r}\n  at:\n    id: port\n" for one in own))),
    lines.map(lambda own: ("a.py", "".join(f"def f():\n    a = {one!r}\n    b = 1\n\n" for one in own))),
)
questions = st.sampled_from(
    [None, "why did it fail?", "port", "失败", "?", "the", "the first", "最后", "largest"]
) | st.text(max_size=10)


def characters(source, ranges):
    """The places of the characters that the ranges give, blanks aside."""
    places = []
    for wanted in ranges:
        unit = unit_of(source.lines, wanted)
        for number, text in enumerate(unit.text.split("\n"), unit.first):
            start = max(unit.column, 1) if number == unit.first else 1
            places += [(number, at) for at, character in enumerate(text, start) if not character.isspace()]
    return places


@settings(max_examples=250)
@given(named_texts, questions, st.integers(1, 400), st.booleans())
def test_a_digest_fits_and_accounts_for_every_character_once(workspace, named, question, budget, has_stderr):
    name, text = named
    source = workspace.capture(text, Metadata(name, stderr=((1, 2),) * has_stderr), searchable=False)
    try:
        cut = workspace.slice(source, question, "digest", budget)
    except TooLarge:
        assert budget < 50
        return
    assert count_tokens(cut.text) == cut.tokens <= budget
    if "units" not in cut.data or source.is_binary:
        return
    shown = cut.data["units"]
    for unit in shown:
        assert unit["text"] == unit_of(source.lines, unit["lines"]).text
        assert unit["text"].strip() in cut.text
    assert all(f"[… {gap}]" in cut.text for gap in cut.omitted)
    accounted = characters(source, [unit["lines"] for unit in shown] + cut.omitted)
    assert sorted(accounted) == characters(source, ["1-"])


@pytest.mark.parametrize("question", [None, "what failed?", "port"])
@pytest.mark.parametrize(
    "text",
    ["\n" * 99_000, " " * 200_000, "a" * 200_000, "1\n" * 20_000, "_" * 200_000],
    ids=lambda text: repr(text[:2]),
)
def test_monotonous_input_gives_a_slice(workspace, text, question):
    cut = workspace.slice(text.encode(), question, budget=200)
    assert cut.tokens <= 200 and cut.omitted


def test_a_budget_too_small_for_a_header_names_one_that_is_enough(workspace):
    source = workspace.capture("word\n" * 500)
    with pytest.raises(TooLarge, match=r"at least (\d+)") as refusal:
        workspace.slice(source, budget=5)
    assert source.handle in workspace.slice(source, budget=int(str(refusal.value).split()[-1][:-1])).text
